"""Pictures in, scene graphs out."""

import copy
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from graphkb.errors import InputError
from graphkb.models import checkpoint
from graphkb.models.backends import Backend, OpenVinoBackend, TorchBackend
from graphkb.models.checkpoint import DetectorCard, RelationCard
from graphkb.models.devices import choose_device, fit_torch_threads
from graphkb.models.foreign_detector import UltralyticsBackend
from graphkb.models.relations import files
from graphkb.models.relations.outcomes import Neighbours, Tools, action_of
from graphkb.procedures import Kind, Procedure, default_procedure
from graphkb.records import ALL_FACTS
from graphkb.scene import SPATIAL, SceneGraph, SceneObject

log = logging.getLogger(__name__)
_DEFAULT_THRESHOLD = 0.2


@dataclass(slots=True)
class Prediction(SceneGraph):
    """Keeps its instruments' chances, so that the frames beside it can revise its actions."""

    tools: Tools | None = None
    action_threshold: float = 0.0


class WrongProcedure(InputError):
    """The model can say nothing about the video's procedure."""


class Predictor:
    def __init__(self, model: str | Path = "auto", device: str = "auto", relations: str | None = None) -> None:
        """model: a shipped model's name, a folder of `graphkb train`, or an ultralytics .pt file."""
        self.device, file = choose_device(device), None
        self.backend: Backend
        if (path := Path(model)).suffix.lower() == ".pt":
            if not path.is_file() or relations:
                raise InputError(
                    "An ultralytics detector has no relation model." if relations else f"{path} does not exist."
                )
            self.name, self.backend = "ultralytics", (foreign := UltralyticsBackend(path, self.device))
            self.card = foreign.card
        else:
            folder = checkpoint.model_folder(model, self.device)
            self.name, path = folder.name, folder / checkpoint.DETECTOR_FILE
            self.card = checkpoint.read_card(path, DetectorCard)
            file = files.find(folder, relations) if relations or files.paths_in(folder) else None
            on_cpu = self.device == "cpu"
            self.backend = (
                OpenVinoBackend(folder, file, self.card) if on_cpu else TorchBackend(folder, file, self.device)
            )
        if not isinstance(self.backend, OpenVinoBackend):
            fit_torch_threads()
        self.relations = file.card if file else RelationCard(classes=[], predicates=[])
        self._neighbours = Neighbours(self.relations)
        self.provenance: dict[str, Any] = {
            "model": self.name,
            "detector": checkpoint.digest(path),
            "device": self.device,
        }
        if file:
            self.provenance |= {"relations": checkpoint.digest(file.path), "relation_method": str(file.method)}
        else:
            log.info("This detector has no relation model, so its runs say nothing of actions.")
        self._has_actions = file is not None
        # None for a model that does not say, and so takes each video's.
        self.procedure = default_procedure() if checkpoint.is_shipped(path) else self.card.own_procedure
        self._look_for(self.card.classes, self.procedure or default_procedure())

    def for_procedure(self, procedure: Procedure) -> "Predictor":
        """In a procedure other than its own, a model reports only the classes that both have, and no actions."""
        fitted, classes = copy.copy(self), self.card.classes
        if self.procedure and self.procedure.name != procedure.name:
            classes, fitted._has_actions = [name for name in classes if name in procedure.objects], False
            if not classes:
                raise WrongProcedure(
                    f"The {self.name} model is for {self.procedure.name}, and knows no class of {procedure.name}. List "
                    "the classes in the procedure's file, use another model, or only attach the video as media."
                )
            log.warning("The model is for %s, so it looks only for %s.", self.procedure.name, ", ".join(classes))
        fitted._look_for(classes, procedure)
        return fitted

    def _look_for(self, classes: list[str], procedure: Procedure) -> None:
        self.classes, self._vocabulary = classes, procedure.with_names(instruments=self.card.instruments)
        kinds = set(map(self._kind_of, classes))
        has = {"instruments": "instrument" in kinds, "anatomy": "anatomy" in kinds, "actions": self._has_actions}
        self.covers: list[str] = [fact for fact in ALL_FACTS if has.get(fact, True)]

    def _kind_of(self, name: str) -> Kind:
        is_instrument = name in self._vocabulary.instruments and name not in self.card.anatomy
        return "instrument" if is_instrument else "anatomy"

    def predict(self, images: Sequence[np.ndarray], min_score: float | None = None) -> list[SceneGraph]:
        """At most one batch of RGB pictures at the card's size, each on its own. The caller sets each graph's time."""
        names = self.card.classes
        stored = [self.card.thresholds.get(name, _DEFAULT_THRESHOLD) for name in names]
        thresholds = stored if min_score is None else [min_score] * len(names)
        action_threshold = self.relations.threshold if min_score is None else min_score
        boxes, scores, classes, *related = self.backend(np.stack(images))
        chances = related[0] if related else np.zeros((len(images), 0, 1))
        boxes, scores = (part.astype(float).round(4) for part in (boxes, scores))
        kept = (scores >= np.take(thresholds, classes)) & (scores > 0) & (boxes[..., 2:] > boxes[..., :2]).all(-1)
        kept &= np.take([name in self.classes for name in names], classes)
        scenes: list[SceneGraph] = []
        for frame in range(len(images)):
            slots = np.flatnonzero(kept[frame])
            tools = Tools(*(part[frame, slots[slots < chances.shape[1]]] for part in (boxes, scores, classes, chances)))
            scene = Prediction(0.0, tools=tools, action_threshold=action_threshold)
            found = (part[frame, slots].tolist() for part in (classes, boxes, scores))
            for index, box, score in zip(*found, strict=True):
                scene.objects.append(SceneObject(names[index], self._kind_of(names[index]), tuple(box), score))
            scene.add_spatial_relations()
            self._add_actions(scene, tools.chances)
            scenes.append(scene)
        return scenes

    def with_neighbours(self, scenes: Iterable[SceneGraph]) -> Iterator[SceneGraph]:
        """Consecutive frames of one video, each with its actions revised by the frame before and the frame after."""
        before = scene = None
        for after in chain(scenes, [None]):
            if scene is not None:
                if tools := _tools_of(scene):
                    assert isinstance(scene, Prediction)
                    beside = [(s.time - scene.time, found) for s in (before, after) if s and (found := _tools_of(s))]
                    scene.objects = [item for item in scene.objects if item.box]
                    scene.relations = [edge for edge in scene.relations if edge.predicate in SPATIAL]
                    self._add_actions(scene, self._neighbours.blend(tools, beside))
                yield scene
            before, scene = scene, after

    def _add_actions(self, scene: Prediction, chances: np.ndarray) -> None:
        for position, outcome in enumerate(chances.argmax(1).tolist() if self._has_actions else ()):
            if outcome and (chance := round(float(chances[position, outcome]), 4)) >= scene.action_threshold:
                verb, target = action_of(self.relations, outcome)
                scene.add_action(position, verb, target, self._kind_of(target), chance)


def _tools_of(scene: SceneGraph) -> Tools | None:
    """None too for a frame that has been emptied since."""
    return scene.tools if isinstance(scene, Prediction) and scene.objects else None
