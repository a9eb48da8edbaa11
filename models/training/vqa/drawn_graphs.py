"""Varied synthetic scene graphs, and small changes to real ones."""

import random
from dataclasses import replace

from graphkb import cholec
from graphkb.qa.language.terms import DEFAULT
from graphkb.scene import Box, SceneGraph, SceneObject

_BOXED_ANATOMY = [name for name in DEFAULT.boxed if name in DEFAULT.anatomy]
_STAYING = [name for name, term in DEFAULT.instruments.items() if term.stays]
_SMALL = DEFAULT.members("clipped_structure")
# The boxed anatomy that most kinds of action are done to.
_COMMON_TARGETS = sorted(_BOXED_ANATOMY, key=lambda name: -sum(t.target == name for t in cholec.TRIPLETS))[:3]
_ACTIONS = {name: [t for t in cholec.TRIPLETS if t.instrument == name and t.verb] for name in cholec.INSTRUMENTS}
Action = tuple[SceneObject, str, str]


def drawn_graph(chance: random.Random) -> SceneGraph:
    tools = chance.choices([*DEFAULT.instruments, *_STAYING * 2], k=chance.choice((0, 1, 2, 2, 3, 3, 4, 5)))
    anatomy = chance.sample(_BOXED_ANATOMY, chance.randint(0, len(_BOXED_ANATOMY)))
    objects = [SceneObject(name, DEFAULT.kind_of(name), _box(chance, name)) for name in tools + anatomy]
    return _joined(objects, [action for item in objects for action in _new_actions(chance, item)])


def changed(graph: SceneGraph, chance: random.Random) -> SceneGraph:
    """The same names, mostly, so that a question still applies but its answer may differ."""
    implied, objects, actions = graph.implied(), [], []
    for position, item in enumerate(graph.objects):
        if position in implied or chance.random() < 0.07:
            continue
        if item.box and chance.random() < 0.45:
            item = replace(item, box=_box(chance, item.name), location=None)
        objects.append(item)
        own = [
            (item, edge.predicate, graph.objects[edge.object].name)
            for edge in graph.actions
            if edge.subject == position
        ]
        actions += own if chance.random() < 0.6 else _new_actions(chance, item)
    if chance.random() < 0.4:
        name = chance.choice([*DEFAULT.instruments, *_BOXED_ANATOMY])
        if name in DEFAULT.instruments or all(item.name != name for item in objects):
            objects.append(SceneObject(name, DEFAULT.kind_of(name), _box(chance, name)))
            actions += _new_actions(chance, objects[-1])
    return _joined(objects, actions)


def _box(chance: random.Random, name: str) -> Box:
    reach = 0.5 if name in DEFAULT.anatomy and name not in _SMALL else 0.15
    (x, width), (y, height) = ((chance.uniform(0.08, 0.92), chance.uniform(0.04, reach)) for _ in range(2))
    return max(0, x - width), max(0, y - height), min(1, x + width), min(1, y + height)


def _new_actions(chance: random.Random, item: SceneObject) -> list[Action]:
    count = chance.choice((0, 0, 1, 1, 1, 1, 1, 1, 1, 2)) if item.name in _ACTIONS else 0
    triplets = chance.sample(_ACTIONS[item.name], count) if count else []
    return [
        (item, str(t.verb), chance.choice(_COMMON_TARGETS) if chance.random() < 0.35 else str(t.target))
        for t in triplets
    ]


def _joined(objects: list[SceneObject], actions: list[Action]) -> SceneGraph:
    graph, places = SceneGraph(0.0, 1.0, list(objects)), {id(item): i for i, item in enumerate(objects)}
    graph.add_spatial_relations()
    for item, verb, target in actions:
        graph.add_action(places[id(item)], verb, target, DEFAULT.kind_of(target))
    return graph
