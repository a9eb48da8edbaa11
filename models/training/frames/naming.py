"""A teacher says where instruments are, and a frame's labels say which they are."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from math import log
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from graphkb.models.training.frames.labels import Frame
from graphkb.models.training.labels.samples import Boxes

# A box needs more of a score to be given another name than to keep its own.
_PLAUSIBLE, _LIKELY, _SURE = 0.1, 0.25, 0.4
_HINT, _FAINT = 0.015, 0.001  # of a second name, whose score the detector has lowered
_SAME_OBJECT_COVER = 0.6  # of the smaller box
_EDGE = 0.02  # of the picture
Sighting = tuple[str, float, np.ndarray]  # a class, its score and its box


class Verdict(NamedTuple):
    boxes: Boxes
    labelled: frozenset[str]  # the classes that are background wherever they have no box
    renamed: list[str]  # the classes whose box the teacher called something else
    vetoed: Boxes  # under the teacher's names


@dataclass(eq=False)
class _Object:
    name: str
    score: float
    box: np.ndarray
    scores: dict[str, float]  # under every name that the teacher has for it


def judge(frame: Frame, sightings: Iterable[Sighting], containers: Collection[str] = ()) -> Verdict:
    """containers: the classes, such as a bag, that look nothing like the rest and never swap boxes with them."""
    objects = _objects(sightings)
    # Cholec80 marks an instrument only once half of its tip shows, so the teacher may be right about one that is
    # coming or going.
    glimpsed = [
        each
        for each in objects
        if each.name in frame.absent and each.score >= _LIKELY and (each.name in frame.nearby or _is_cut_off(each.box))
    ]
    named = _assigned(
        frame, [each for each in objects if each not in glimpsed or each.name not in frame.nearby], containers
    )
    unclaimed = [each for each in objects if each not in named.values() and each.score >= _LIKELY]
    repeats = [each for each in unclaimed if each.name in frame.present]
    # A second grasper may really be a class that is present and has found no box.
    has_all = frame.present <= {*named, *containers}
    doubted = {each.name for each in repeats if each.score < _SURE or not has_all}
    doubted |= {each.name for each in unclaimed if each in glimpsed}
    labelled = (frame.absent | named.keys()) - doubted
    boxes = [*((name, each.box) for name, each in named.items()), *((each.name, each.box) for each in repeats)]
    return Verdict(
        [row for row in boxes if row[0] in labelled],
        frozenset(labelled),
        [name for name, each in named.items() if name != each.name and name in labelled],
        [(each.name, each.box) for each in unclaimed if each.name in frame.absent and each.name in labelled],
    )


def _objects(sightings: Iterable[Sighting]) -> list[_Object]:
    """The best first. A second name for an instrument is no second instrument."""
    objects: list[_Object] = []
    for name, score, box in sorted(sightings, key=lambda sighting: -sighting[1]):
        same = next((each for each in objects if _cover(each.box, box) > _SAME_OBJECT_COVER), None)
        if same and score < _LIKELY:
            same.scores.setdefault(name, score)
        elif score >= _PLAUSIBLE and (box[2:] > box[:2]).all():
            objects.append(_Object(name, score, box, {name: score}))
    return objects


def _assigned(frame: Frame, objects: list[_Object], containers: Collection[str]) -> dict[str, _Object]:
    """An object for each class that is present, where there is a plausible one and no doubt about which."""
    names, spoken_of = sorted(frame.present), frame.present | frame.absent

    def fit(name: str, each: _Object) -> float:
        is_free = each.name not in frame.present or each.scores.get(name, 0) >= _HINT
        is_alike = (name in containers) == (each.name in containers)
        is_plausible = name == each.name or (each.score >= _LIKELY and is_free and is_alike)
        return log(each.score * max(each.scores.get(name, 0), _FAINT) / _FAINT**3) if is_plausible else 0.0

    fits = np.array([[fit(name, each) for each in objects] for name in names]).reshape(len(names), len(objects))
    pairs = zip(*linear_sum_assignment(fits, maximize=True), strict=True)
    named = {names[i]: objects[j] for i, j in pairs if fits[i, j]}
    kept = {name: each for name, each in named.items() if name == each.name}
    free = [each for each in objects if each not in kept.values() and each.score >= _LIKELY]
    # A name that the teacher gives no hint of is found by elimination. That takes one such name, and no rival object
    # that the labels are silent on.
    hinted = {name: each for name, each in named.items() if each.scores.get(name, 0) >= _HINT}
    is_clear = len(names) - len(hinted) == 1 and (len(free) == 1 or all(each.name in spoken_of for each in free))
    return named if is_clear else hinted


def _is_cut_off(box: np.ndarray) -> bool:
    return bool(box.min() < _EDGE or box.max() > 1 - _EDGE)


def _cover(first: np.ndarray, second: np.ndarray) -> float:
    shared = (np.minimum(first[2:], second[2:]) - np.maximum(first[:2], second[:2])).clip(0).prod()
    return float(shared / (min((box[2:] - box[:2]).prod() for box in (first, second)) + 1e-9))


def tally(frame: Frame, verdict: Verdict) -> Counter[str]:
    return Counter(
        boxes=len(verdict.boxes),
        renamed=len(verdict.renamed),
        vetoed=len(verdict.vetoed),
        unlabelled=len((frame.present | frame.absent) - verdict.labelled),
    )
