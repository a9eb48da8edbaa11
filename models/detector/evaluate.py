"""Scoring a detector on held-out operations, and choosing its thresholds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import cv2
import numpy as np
import torch

from graphkb.models import checkpoint
from graphkb.models.checkpoint import DetectorCard
from graphkb.models.detector import datasets
from graphkb.models.detector.decode import Detections, decode
from graphkb.models.detector.network import Detector, Maps
from graphkb.models.metrics import ClassScore, Matches
from graphkb.models.splits import Split

_BATCH = 16
_ORGAN_THRESHOLD, _LOWEST_THRESHOLD = 0.5, 0.25
LOWEST_SCORE = 0.001


@dataclass
class Report:
    operations: list[str]
    seen_in_training: list[str]
    classes: dict[str, ClassScore]
    groups: dict[str, float]  # mAP@0.5, over the classes that have labels


def evaluate(folder: Path, data: Path, split: Split) -> Report:
    detector, samples = Detector.load(folder), datasets.load(data, split)
    card, scores = detector.card, _match(detector, samples).scores()
    classes = {name: scores[name] for name in card.classes if name in scores}
    groups = {
        group: mean(classes[name].average_precision for name in names if name in classes)
        for group, names in _groups(card).items()
        if classes.keys() & names
    }
    operations = sorted({sample.operation for sample in samples})
    return Report(operations, [name for name in operations if name in card.training_operations], classes, groups)


def choose_thresholds(folder: Path, data: Path) -> None:
    """One threshold for each group, since the validation data is too small to choose one for each class.

    It has hardly a frame without its anatomy, so it cannot show false sightings: hence the two constants.
    """
    detector = Detector.load(folder)
    matches, card = _match(detector, datasets.load(data, "validation")), detector.card
    card.thresholds = dict.fromkeys(card.organs, _ORGAN_THRESHOLD)
    for names in (card.instruments, card.structures):
        card.thresholds |= dict.fromkeys(names, max(matches.best_threshold(names), _LOWEST_THRESHOLD))
    checkpoint.save(detector, card, folder / checkpoint.DETECTOR_FILE)


@torch.no_grad()
def detect(detector: Detector, images: Sequence[np.ndarray]) -> Iterator[tuple[Maps, Detections]]:
    """A batch at a time."""
    size = (detector.card.width, detector.card.height)
    for first in range(0, len(images), _BATCH):
        batch = [cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in images[first : first + _BATCH]]
        maps = detector(torch.from_numpy(np.stack(batch)))
        yield maps, decode(detector, maps)


def _groups(card: DetectorCard) -> dict[str, list[str]]:
    return {"instruments": card.instruments, "large organs": card.organs, "small structures": card.structures}


def _match(detector: Detector, samples: list[datasets.Sample]) -> Matches:
    """A class is scored on the frames whose data set labels it."""
    card, matches = detector.card, Matches()
    batches = detect(detector, [sample.image for sample in samples])
    frames = (frame for _, found in batches for frame in zip(*(part.numpy() for part in found), strict=True))
    for sample, (boxes, scores, classes) in zip(samples, frames, strict=True):
        truths = list(sample.tips)
        if sample.mask is not None:
            truths += datasets.mask_boxes(sample.mask, [name for name in card.anatomy if name in sample.labelled])
        found = zip((card.classes[i] for i in classes), scores.tolist(), boxes, strict=True)
        matches.add((row for row in found if row[0] in sample.labelled and row[1] > LOWEST_SCORE), truths)
    return matches
