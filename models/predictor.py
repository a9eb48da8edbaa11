"""Pictures in, scene graphs out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from graphkb import vocabulary
from graphkb.models import checkpoint
from graphkb.models.backends import Backend, OpenVinoBackend, TorchBackend
from graphkb.models.checkpoint import DetectorCard, RelationCard
from graphkb.models.devices import choose_device
from graphkb.scene import SceneGraph, SceneObject

_DEFAULT_THRESHOLD = 0.2


class Predictor:
    def __init__(self, model: str | Path = "auto", device: str = "auto", relations: str | None = None) -> None:
        folder = checkpoint.model_folder(model)
        self.name, self.device = folder.name, choose_device(device)
        self.card = checkpoint.read_card(folder / checkpoint.DETECTOR_FILE, DetectorCard)
        self.relations = checkpoint.read_card(folder / checkpoint.RELATIONS_FILE, RelationCard)
        self.backend: Backend = (
            OpenVinoBackend(folder, self.card) if self.device == "cpu" else TorchBackend(folder, self.device)
        )
        self.provenance: dict[str, Any] = {
            "model": self.name,
            "detector": checkpoint.digest(folder / checkpoint.DETECTOR_FILE),
            "relations": checkpoint.digest(folder / checkpoint.RELATIONS_FILE),
            "device": self.device,
        }

    def predict(self, images: Sequence[np.ndarray], min_score: float | None = None) -> list[SceneGraph]:
        """At most one batch of RGB pictures at the card's size. The caller sets each graph's time."""
        names, instruments = self.card.classes, len(self.card.instruments)
        stored = [self.card.thresholds.get(name, _DEFAULT_THRESHOLD) for name in names]
        thresholds = stored if min_score is None else [min_score] * len(names)
        action_threshold = self.relations.threshold if min_score is None else min_score
        boxes, scores, classes, outcomes, chances = self.backend(np.stack(images))
        boxes, scores, chances = (part.astype(float).round(4) for part in (boxes, scores, chances))
        kept = (scores >= np.take(thresholds, classes)) & (scores > 0) & (boxes[..., 2:] > boxes[..., :2]).all(-1)
        scenes = []
        for frame in range(len(images)):
            scene, slots = SceneGraph(0.0), np.flatnonzero(kept[frame])
            found = (part[frame, slots].tolist() for part in (classes, boxes, scores))
            for index, box, score in zip(*found, strict=True):
                scene.objects.append(
                    SceneObject(names[index], "instrument" if index < instruments else "anatomy", tuple(box), score)
                )
            scene.add_spatial_relations()
            for position, slot in enumerate(slots[slots < outcomes.shape[1]]):
                if outcomes[frame, slot] and (chance := float(chances[frame, slot])) >= action_threshold:
                    _, verb, target = self.relations.triplets[outcomes[frame, slot] - 1]
                    scene.add_action(position, verb, target, vocabulary.kind_of(target), chance)
            scenes.append(scene)
        return scenes
