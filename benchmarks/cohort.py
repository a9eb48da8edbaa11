"""A made-up cohort: operations of 2,400 frames, each frame with 6 objects and 20 edges."""

import random
from functools import cache

from graphkb.cholec import TRIPLETS, Triplet
from graphkb.procedures import default_procedure
from graphkb.records import ALL_FACTS, Phase, Run
from graphkb.scene import SceneGraph, SceneObject
from graphkb.store.writing.update import Update

FRAMES, EDGES = 2400, 20
NAMES = list(default_procedure().boxed)
_ANATOMY = [name for name in NAMES if name in default_procedure().anatomy]
_ACTIONS = [triplet for triplet in TRIPLETS if triplet.target in _ANATOMY]
_HOLDING = [triplet for triplet in _ACTIONS if triplet.instrument == "grasper"]
_WORKING = [triplet for triplet in _ACTIONS if triplet.instrument != "grasper"]
# As in real operations, a few actions take most of the time.
_HOLDING += [Triplet("grasper", "retract", "gallbladder")] * 40
_WORKING += [Triplet("hook", "dissect", "gallbladder")] * 40 + [Triplet("hook", "dissect", "cystic_duct")] * 15


def operation(seed: int) -> list[SceneGraph]:
    chance, scenes = random.Random(seed), []
    holding, working = _HOLDING[0], _WORKING[0]
    for time in range(FRAMES):
        holding = chance.choice(_HOLDING) if chance.random() < 0.05 else holding
        working = chance.choice(_WORKING) if chance.random() < 0.085 else working
        layout = _layout(holding, working, chance.randrange(12))
        scenes.append(SceneGraph(float(time), 1.0, layout.objects, layout.relations))
    return scenes


def add_operation(update: Update, number: int, scenes: list[SceneGraph]) -> None:
    video, step = f"case{number}", FRAMES / len(default_procedure().phases)
    update.add_run(Run(video, "labels", list(ALL_FACTS), NAMES), scenes)
    update.set_phases(
        video, "made-up", [Phase(name, i * step, (i + 1) * step) for i, name in enumerate(default_procedure().phases)]
    )
    update.set_metadata(video, {"level": ("resident", "attending")[number % 2]})


@cache
def _layout(holding: Triplet, working: Triplet, variant: int) -> SceneGraph:
    chance = random.Random(f"{holding} {working} {variant}")
    organs = list(dict.fromkeys(["gallbladder", holding.target, working.target, "liver", "omentum", "gut"]))[:4]
    while True:
        scene = SceneGraph(0.0)
        for name in [holding.instrument, working.instrument, *organs]:
            x, y, size = chance.uniform(0, 0.7), chance.uniform(0, 0.7), chance.uniform(0.1, 0.3)
            box = (x, y, x + size, y + size)
            scene.objects.append(SceneObject(name, default_procedure().kind_of(name), box, chance.uniform(0.3, 1)))
        scene.add_spatial_relations()
        if len(scene.relations) >= EDGES - 2:
            scene.relations = chance.sample(scene.relations, EDGES - 2)
            for position, (_, verb, target) in enumerate((holding, working)):
                scene.add_action(position, verb, target, "anatomy", chance.uniform(0.3, 1))
            return scene
