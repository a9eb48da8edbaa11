"""Distillation: a stronger detector labels what each picture's own data set leaves out."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from graphkb.errors import InputError
from graphkb.models.checkpoint import DetectorCard
from graphkb.models.detector.network import Detector
from graphkb.models.training.detector.detecting import detect
from graphkb.models.training.labels.samples import HELD_SIZE, UNLABELLED, Boxes, Sample, mask_names

log = logging.getLogger(__name__)
_DOUBTFUL_PIXEL, _DOUBTFUL_TIP = (0.3, 0.7), (0.2, 0.4)


def taught(teacher: Detector, samples: list[Sample], card: DetectorCard) -> Iterator[Sample]:
    """The samples, more fully labelled. Their own labels stand, and what the teacher doubts stays unlabelled."""
    if not card.has_classes_of(teacher.card):
        raise InputError(f"A teacher must have the data's own classes. This one has {', '.join(teacher.card.classes)}.")
    if not (chosen := [sample for sample in samples if not sample.labelled.issuperset(card.classes)]):
        raise InputError("Every picture labels every class already, so a teacher has nothing to add.")
    log.info("The teacher is labelling %d pictures.", len(chosen))
    yield from (sample for sample in samples if sample.labelled.issuperset(card.classes))
    frames = (
        frame
        for maps, found in detect(teacher, [sample.image for sample in chosen], roughly=True)
        for frame in zip(*(part.cpu().numpy() for part in (maps.masks.float().sigmoid(), *found)), strict=True)
    )
    for sample, (chances, boxes, scores, classes) in zip(chosen, frames, strict=True):
        found = [(card.classes[i], score, box) for i, score, box in zip(classes, scores, boxes, strict=True)]
        tips, instruments = _sure_tips(found, set(card.instruments) - sample.labelled)
        # A teacher has seen too few frames without the small structures to say where they are.
        regions = set(mask_names(card)) - set(card.structures) - sample.labelled
        mask = _filled_mask(sample.mask, chances, [name in regions for name in mask_names(card)])
        labelled = sample.labelled | instruments | regions
        yield replace(sample, labelled=labelled, boxes=sample.boxes + tips, mask=mask)


def _sure_tips(found: list[tuple[str, float, np.ndarray]], names: set[str]) -> tuple[Boxes, set[str]]:
    """The boxes of the named instruments, and the names; or neither, if one is in doubt."""
    seen = [row for row in found if row[0] in names and row[1] >= _DOUBTFUL_TIP[0]]
    if any(score < _DOUBTFUL_TIP[1] for _, score, _ in seen):
        return [], set()
    return [(name, box) for name, _, box in seen], names


def _filled_mask(own: np.ndarray | None, chances: np.ndarray, wanted: list[bool]) -> np.ndarray | None:
    if not any(wanted):
        return own
    chances = np.stack([cv2.resize(chance, HELD_SIZE) for chance in chances], -1)
    likeliest, chance = chances.argmax(-1), chances.max(-1)
    is_sure = (chance >= _DOUBTFUL_PIXEL[1]) & np.take(wanted, likeliest)
    mask = np.select([is_sure, chance < _DOUBTFUL_PIXEL[0]], [likeliest + 1, 0], UNLABELLED).astype(np.uint8)
    return mask if own is None else np.where(own == 0, mask, own)
