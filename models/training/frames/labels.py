"""Frame labels: for each operation, which instruments are in view and which are not, and the way to its pictures."""

import logging
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np

from graphkb import intervals
from graphkb.errors import InputError
from graphkb.intervals import Interval
from graphkb.models.checkpoint import DetectorCard
from graphkb.models.training import splits
from graphkb.procedures import Procedure

log = logging.getLogger(__name__)
Item = TypeVar("Item")
_NEARBY = 2.0  # seconds
_shared = cache(frozenset[str])  # many thousands of frames have a few dozen sets between them


class Frame(NamedTuple):
    time: float
    present: frozenset[str]
    absent: frozenset[str]
    nearby: frozenset[str] = frozenset()  # absent, but present a moment before or after


@dataclass
class Footage:
    operation: str
    frames: list[Frame]  # in time order
    pictures: Callable[[Iterable[float]], Iterator[tuple[float, np.ndarray]]]  # leaves out the times that have none


def frames_at(
    times: Iterable[float], present: Mapping[str, list[Interval]], absent: Mapping[str, list[Interval]]
) -> list[Frame]:
    """Those of the times at which the labels say anything."""
    frames = []
    for time in times:
        shown, lacking = ([name for name in side if intervals.holds(side[name], time)] for side in (present, absent))
        near = [
            name for name in lacking if intervals.overlaps(present.get(name, []), time - _NEARBY, time + _NEARBY + 1)
        ]
        if shown or lacking:
            frames.append(Frame(time, *(_shared(tuple(names)) for names in (shown, lacking, near))))
    return frames


def varied(items: Sequence[Item], kind: Callable[[Item], Hashable], most: int) -> list[Item]:
    """So many of the items, in their order. Each kind gives one in turn, so rare kinds are kept whole."""
    taken, turns = Counter[Hashable](), list[tuple[int, int, int]]()
    for position in np.random.default_rng(0).permutation(len(items)).tolist():
        taken[own := kind(items[position])] += 1
        turns.append((taken[own], len(turns), position))
    return [items[position] for position in sorted(position for *_, position in sorted(turns)[:most])]


class FrameLabels:
    def __init__(self, footage: list[Footage], procedure: Procedure | None, held_out: frozenset[str]) -> None:
        self.held_out, self._procedure = held_out, procedure
        self._footage = [each for each in footage if each.frames and each.operation not in held_out]
        self._sides = {each.operation: splits.split_of(each.operation) for each in self._footage}
        if tests := [name for name, side in self._sides.items() if side == "test"]:
            log.info("Never trained on: %s.", ", ".join(tests))

    def stand_alone(self) -> None:
        """With no boxed sets beside them, these labels must supply the validation operations too."""
        if "validation" not in self._sides.values():
            if len(training := [name for name, side in self._sides.items() if side == "train"]) < 2:
                raise InputError(
                    "Training needs two operations that have both frame labels and pictures, since one is kept for "
                    f"validation. There is {f'only {training[0]}' if training else 'none'}."
                )
            self._sides |= dict.fromkeys(splits.for_validation(training), "validation")

    def new_card(self, backbone: str) -> DetectorCard:
        seconds = Counter(name for each in self._of("train") for frame in each.frames for name in frame.present)
        if not seconds:
            raise InputError("The labels show no instrument in any picture of the training operations.")
        order = list(self._procedure.instruments) if self._procedure else []
        names = [name for name in dict.fromkeys([*order, *sorted(seconds)]) if name in seconds]
        log.info("Instruments: %s.", ", ".join(f"{name} ({seconds[name]})" for name in names))
        licence = "That of the data that it was trained on."
        card = DetectorCard(backbone=backbone, instruments=names, structures=[], organs=[], licence=licence)
        card.procedure = self._procedure.to_record() if self._procedure else None
        return card

    def sample(self, split: splits.Split, most: int) -> list[Footage]:
        """At most so many frames, spread over the operations and over what they show."""
        footage = self._of(split)
        frames = [(i, frame) for i, each in enumerate(footage) for frame in each.frames]
        chosen = [replace(each, frames=[]) for each in footage]
        for i, frame in varied(frames, lambda row: (row[0], row[1].present), most):
            chosen[i].frames.append(frame)
        return [each for each in chosen if each.frames]

    def _of(self, split: splits.Split) -> list[Footage]:
        return [each for each in self._footage if self._sides[each.operation] == split]


def pictured(footage: Footage) -> Iterator[tuple[Frame, np.ndarray]]:
    frames = {frame.time: frame for frame in footage.frames}
    return ((frames[time], image) for time, image in footage.pictures(frames))
