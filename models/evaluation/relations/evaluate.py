"""Comparing methods on surgery, training afresh with one operation left out at a time."""

import logging
from collections import Counter
from collections.abc import Sequence
from statistics import mean
from typing import Any

import numpy as np
import torch

from graphkb.cholec import Triplet
from graphkb.errors import InputError
from graphkb.models.checkpoint import RelationCard
from graphkb.models.detector.decode import Detections, overlaps
from graphkb.models.detector.network import Detector
from graphkb.models.evaluation.detector import LOWEST_SCORE
from graphkb.models.evaluation.metrics import Matches, calibration_error, recognition_precisions
from graphkb.models.evaluation.relations.recall import Objects, Recalls
from graphkb.models.relations.features import frame_graphs, instruments_of
from graphkb.models.relations.graphs import Graphs
from graphkb.models.relations.methods import FREQUENCY, Method
from graphkb.models.relations.network import RelationModel
from graphkb.models.relations.outcomes import Neighbours, Tools, action_of, outcome_of
from graphkb.models.training.detector.detecting import detect
from graphkb.models.training.relations.examples import Example
from graphkb.models.training.relations.surgical import Material, SurgicalLessons

log = logging.getLogger(__name__)
# A frame has about two instruments, so the usual 20, 50 and 100 would all be near 1.
KS, MAIN_K = (2, 5, 20), 2
TASKS = ("PredCls", "SGCls", "SGDet")
_LEAST_LABELS = 5


def compare(
    detector: Detector, material: Material, methods: list[Method], held_out: Sequence[str]
) -> list[dict[str, Any]]:
    """A row for each operation and method. "model" is triplet detection mAP@0.5, on stills."""
    rows = []
    for operation in held_out:
        fold = Fold(detector, material, operation)
        if not fold.classes:
            log.warning(
                "%s is not scored: no triplet has %d labels both in it and elsewhere.", operation, _LEAST_LABELS
            )
            continue
        baseline = fold.score(fold.lessons.prior_only(), None)
        about = {
            "operation": operation,
            "detector_saw_it": operation in detector.card.training_operations,
            "classes": len(fold.classes),
            "prior_only": baseline["model"],
        }
        rows.append({"method": FREQUENCY, **about, **baseline})
        for method in methods:
            rows.append({"method": str(method), **about, **fold.score(fold.lessons.model(method), method.effect)})
            log.info("%s without %s: mAP %.3f", method, operation, rows[-1]["model"])
    if not rows:
        raise InputError("Nothing could be scored. That takes two or more operations with pictures and actions.")
    return rows


class Fold:
    def __init__(self, detector: Detector, material: Material, operation: str) -> None:
        self.card, self.lessons = material.card, SurgicalLessons(material, {operation})
        names, examples = detector.card.instruments, material.labels.examples
        self.examples = [
            example._replace(rows=[row for row in example.rows if row[0].instrument in names])
            for example in examples
            if example.operation == operation
        ]
        self.is_boxed = any(box for example in self.examples for _, box in example.rows)
        if self.is_boxed:  # the few instruments without a box cannot be matched
            self.examples = [e._replace(rows=[row for row in e.rows if row[1]]) for e in self.examples]
        trained = Counter(
            t for e in examples if e.operation != operation for t, box in e.rows if box or not self.is_boxed
        )
        tested = Counter(triplet for example in self.examples for triplet, _ in example.rows)
        self.classes = [t for t in tested if t.verb and min(trained[t], tested[t]) >= _LEAST_LABELS]
        self.given = self._given(detector) if self.classes else {}

    @torch.no_grad()
    def score(self, model: RelationModel, effect: str | None) -> dict[str, Any]:
        frames = {
            task: [
                Tools(*(part[i].numpy() for part in (*tools, chances)))
                for tools, graphs in batches
                for chances in [model(graphs, effect)]
                for i in range(len(chances))
            ]
            for task, batches in self.given.items()
        }
        found, neighbours = frames["SGDet"], Neighbours(model.card)
        blended = []
        for i, example in enumerate(self.examples):
            beside = [(self.examples[j].time - example.time, found[j]) for j in (i - 1, i + 1) if 0 <= j < len(found)]
            blended.append(found[i]._replace(chances=neighbours.blend(found[i], beside)))
        figures: dict[str, Any] = dict.fromkeys(("model", "with_neighbours", "calibration_error"))
        figures["recognition"] = self._recognition(found)
        if self.is_boxed:
            figures |= {"model": self._detection(found), "with_neighbours": self._detection(blended)}
            figures["calibration_error"] = self._calibration_error(frames["PredCls"])
        for task, tools in frames.items():
            recalls = self._recalls(tools)
            verbs = Counter(t.verb for t in self.lessons.pictured.elements())
            order = sorted(range(1, len(self.card.predicates) + 1), key=lambda p: -verbs[self.card.predicates[p - 1]])
            figures |= {f"{task} {name}": value for name, value in recalls.summary(order, MAIN_K).items()}
            figures.setdefault(
                "predicates", {self.card.predicates[p - 1]: r for p, r in recalls.by_predicate(MAIN_K).items()}
            )
        return figures

    @torch.no_grad()
    def _given(self, detector: Detector) -> dict[str, list[tuple[Detections, Graphs]]]:
        """For each task, batches of the instruments that it supplies, and their graphs."""
        given: dict[str, list[tuple[Detections, Graphs]]] = {task: [] for task in TASKS[0 if self.is_boxed else 2 :]}
        examples, most = iter(self.examples), max(len(example.rows) for example in self.examples)
        for maps, found in detect(detector, [example.image for example in self.examples]):
            tools = instruments_of(found)
            true = Detections(
                torch.zeros(len(tools.boxes), most, 4),
                *(torch.zeros(len(tools.boxes), most, dtype=kind) for kind in (torch.float32, torch.long)),
            )
            for i in range(len(tools.boxes)):
                for slot, (triplet, box) in enumerate(next(examples).rows):
                    true.boxes[i, slot], true.scores[i, slot] = torch.tensor(box or (0.0,) * 4), 1
                    true.classes[i, slot] = self.card.classes.index(triplet.instrument)
            nearest = (overlaps(true.boxes, tools.boxes)[0] * tools.scores[:, None]).argmax(-1)
            named = Detections(
                true.boxes, tools.scores.gather(1, nearest) * true.scores, tools.classes.gather(1, nearest)
            )
            for task, supplied in zip(TASKS, (true, named, tools), strict=True):
                if task in given:
                    given[task].append((supplied, frame_graphs(detector.card, self.card, maps, found, supplied)))
        return given

    def _scores(self, tools: Tools) -> np.ndarray:
        """(instruments, scored triplets)."""
        outcomes = [outcome_of(self.card, triplet) for triplet in self.classes]
        owners = [self.card.classes.index(triplet.instrument) for triplet in self.classes]
        return tools.chances[:, outcomes] * tools.scores[:, None] * (tools.classes[:, None] == owners)

    def _detection(self, frames: list[Tools]) -> float:
        matches = Matches()
        for example, tools in zip(self.examples, frames, strict=True):
            scores = self._scores(tools)
            found = (
                (self.classes[c], scores[slot, c], tools.boxes[slot]) for slot, c in np.argwhere(scores > LOWEST_SCORE)
            )
            matches.add(found, ((triplet, np.array(box)) for triplet, box in example.rows))
        precisions = matches.scores()
        return mean(precisions[triplet].average_precision for triplet in self.classes)

    def _recognition(self, frames: list[Tools]) -> float:
        truths = [[triplet in dict(example.rows) for triplet in self.classes] for example in self.examples]
        return float(
            np.nanmean(recognition_precisions(np.array(truths), np.array([self._scores(t).max(0) for t in frames])))
        )

    def _calibration_error(self, frames: list[Tools]) -> float:
        best = [
            (chances.max(), chances.argmax() == outcome_of(self.card, triplet))
            for example, tools in zip(self.examples, frames, strict=True)
            for (triplet, _), chances in zip(example.rows, tools.chances, strict=False)
        ]
        return calibration_error(*np.array(best).T)

    def _recalls(self, frames: list[Tools]) -> Recalls:
        """Targets have no true boxes, so they match by name."""
        card, count = self.card, len(self.card.targets)
        recalls = Recalls(KS, {_numbered(card, triplet) for triplet in self.lessons.pictured if triplet.verb})
        targets = Objects(
            np.array([card.classes.index(name) for name in card.targets]), np.zeros((count, 4)), np.ones(count)
        )
        for example, tools in zip(self.examples, frames, strict=True):
            found = Objects(*map(np.concatenate, zip(targets, (tools.classes, tools.boxes, tools.scores), strict=True)))
            pairs = np.argwhere(np.ones((len(tools.boxes), count))) + np.array([count, 0])
            recalls.add(found, pairs, tools.chances[:, 1:].reshape(len(pairs), -1), *_truth(card, targets, example))
        return recalls


def _numbered(card: RelationCard, triplet: Triplet) -> tuple[int, int, int]:
    verb, target = action_of(card, outcome_of(card, triplet))
    return card.classes.index(triplet.instrument), card.predicates.index(verb) + 1, card.classes.index(target)


def _truth(card: RelationCard, targets: Objects, example: Example) -> tuple[Objects, np.ndarray]:
    rows = [(_numbered(card, triplet), box or (0, 0, 0, 0)) for triplet, box in example.rows if triplet.verb]
    labels = [*targets.labels.tolist(), *(tool for (tool, _, _), _ in rows)]
    relations = [(len(targets.labels) + i, verb, labels.index(target)) for i, ((_, verb, target), _) in enumerate(rows)]
    boxes = np.array([*targets.boxes, *(box for _, box in rows)])
    return Objects(np.array(labels), boxes, np.ones(len(labels))), np.array(relations)
