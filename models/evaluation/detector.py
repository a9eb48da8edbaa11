"""Scoring a detector on held-out operations, and choosing its thresholds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy as np

from graphkb.errors import InputError
from graphkb.models import checkpoint
from graphkb.models.checkpoint import DetectorCard
from graphkb.models.detector.network import Detector
from graphkb.models.evaluation.metrics import ClassScore, Matches, iou
from graphkb.models.training.detector.detecting import detect
from graphkb.models.training.frames.labels import FrameLabels, pictured
from graphkb.models.training.labels.own_data import OwnData
from graphkb.models.training.labels.public_sets import PublicSets
from graphkb.models.training.labels.samples import Boxes, Sample, mask_boxes
from graphkb.models.training.splits import Split

_LOWEST_THRESHOLD, _HIGHEST_THRESHOLD = 0.3, 0.6
_ORGANS, _ORGAN_THRESHOLDS = "large organs", (0.5, 0.75)
LOWEST_SCORE = 0.001
_VALIDATION_PICTURES, _PICTURES_AT_ONCE = 1000, 64
_WHOLE_PICTURE = np.array([0.0, 0.0, 1.0, 1.0])


@dataclass
class Report:
    operations: list[str]
    seen_in_training: list[str]
    classes: dict[str, ClassScore]
    groups: dict[str, float]  # mAP@0.5, over the classes that have labels
    f1: dict[str, list[float]]  # at each of THRESHOLDS
    confusion: list[list[int]]  # at the card's thresholds: by label and then detection, with "nothing" last


class _Frame(NamedTuple):
    found: list[tuple[str, float, np.ndarray]]
    truths: Boxes


def evaluate(folder: Path, data: PublicSets | OwnData, split: Split) -> Report:
    detector = Detector.load(folder)
    card, samples = detector.card, data.load(split, detector.card)
    frames = list(_frames(detector, samples))
    if not any(frame.truths for frame in frames):
        raise InputError(f"The {split} pictures label none of the detector's classes: {', '.join(card.classes)}.")
    scores = (matches := _match(frames)).scores()
    classes = {name: scores[name] for name in card.classes if name in scores}
    groups = {
        group: mean(classes[name].average_precision for name in names if name in classes)
        for group, names in _groups(card).items()
        if classes.keys() & names
    }
    operations = sorted({sample.operation for sample in samples})
    seen, f1 = (
        [name for name in operations if name in card.training_operations],
        {n: matches.f1_curve([n]) for n in classes},
    )
    return Report(operations, seen, classes, groups, f1, _confusion(card, frames).tolist())


def choose_thresholds(folder: Path, data: PublicSets | OwnData | FrameLabels) -> None:
    """Each class's, by F1. A class with few labels leans on its group's curve.

    Validation data has hardly a frame without its anatomy, so it cannot show false sightings: hence the floors.
    """
    detector = Detector.load(folder)
    card = detector.card
    if isinstance(data, FrameLabels):
        matches = _match(_presences(detector, data))
    else:
        matches = _match(_frames(detector, data.load("validation", card)))
    for group, names in _groups(card).items():
        lowest, highest = _ORGAN_THRESHOLDS if group == _ORGANS else (_LOWEST_THRESHOLD, _HIGHEST_THRESHOLD)
        card.thresholds |= {name: matches.best_threshold(name, names, lowest, highest) for name in names}
    checkpoint.save(detector, card, folder / checkpoint.DETECTOR_FILE)


def _groups(card: DetectorCard) -> dict[str, list[str]]:
    return {"instruments": card.instruments, _ORGANS: card.organs, "small structures": card.structures}


def _frames(detector: Detector, samples: list[Sample]) -> Iterator[_Frame]:
    """A class is scored on the frames whose data set labels it."""
    card, batches = detector.card, detect(detector, [sample.image for sample in samples])
    frames = (frame for _, found in batches for frame in zip(*(part.numpy() for part in found), strict=True))
    for sample, (boxes, scores, classes) in zip(samples, frames, strict=True):
        truths = [row for row in sample.boxes if row[0] in card.classes]
        if sample.mask is not None:
            truths += mask_boxes(sample.mask, card, [name for name in card.anatomy if name in sample.labelled])
        found = zip((card.classes[i] for i in classes), scores.tolist(), boxes, strict=True)
        yield _Frame([row for row in found if row[0] in sample.labelled and row[1] > LOWEST_SCORE], truths)


def _presences(detector: Detector, labels: FrameLabels) -> Iterator[_Frame]:
    """With no boxes to match, a class counts as found wherever in the picture it is."""
    rows = (row for footage in labels.sample("validation", _VALIDATION_PICTURES) for row in pictured(footage))
    while part := list(islice(rows, _PICTURES_AT_ONCE)):
        samples = [Sample("", "", image, frame.present | frame.absent) for frame, image in part]
        for (frame, _), (found, _) in zip(part, _frames(detector, samples), strict=True):
            best = {name: score for name, score, _ in sorted(found, key=lambda row: row[1])}
            found = [(name, score, _WHOLE_PICTURE) for name, score in best.items()]
            yield _Frame(found, [(name, _WHOLE_PICTURE) for name in frame.present])


def _match(frames: Iterable[_Frame]) -> Matches:
    matches = Matches()
    for frame in frames:
        matches.add(*frame)
    return matches


def _confusion(card: DetectorCard, frames: Iterable[_Frame]) -> np.ndarray:
    """Detections of the right class choose their labels first."""
    counts, place = np.zeros((len(card.classes) + 1,) * 2, int), card.classes.index
    for frame in frames:
        found = [
            (name, box) for name, score, box in frame.found if score >= card.thresholds.get(name, _LOWEST_THRESHOLD)
        ]
        pairs = [
            (name == other, float(overlap), i, j)
            for i, (name, box) in enumerate(frame.truths)
            for j, (other, seen) in enumerate(found)
            if (overlap := iou(box, seen)) >= 0.5
        ]
        labels, detections = (
            dict(enumerate(name for name, _ in frame.truths)),
            dict(enumerate(name for name, _ in found)),
        )
        for *_, i, j in sorted(pairs, reverse=True):
            if i in labels and j in detections:
                counts[place(labels.pop(i)), place(detections.pop(j))] += 1
        np.add.at(counts[:, -1], [*map(place, labels.values())], 1)
        np.add.at(counts[-1], [*map(place, detections.values())], 1)
    return counts
