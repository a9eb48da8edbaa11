"""Labelled frames, as the relation models learn from them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from graphkb.cholec import Triplet
from graphkb.models import synthetic
from graphkb.scene import Box, SceneGraph

SYNTHETIC = "synthetic"
_DRAWN_FRAMES = 60
Row = tuple[Triplet, Box | None]


class Example(NamedTuple):
    """One picture, with what each of its instruments does."""

    operation: str
    time: float
    image: np.ndarray
    rows: list[Row]


@dataclass
class Timeline:
    """What one operation's labels say without their pictures."""

    triplets: Counter[Triplet] = field(default_factory=Counter)
    transitions: Counter[tuple[Triplet, Triplet]] = field(default_factory=Counter)  # a second apart

    @classmethod
    def of(cls, frames: Iterable[tuple[float, list[Triplet]]]) -> "Timeline":
        timeline, seconds = cls(), {int(time): triplets for time, triplets in frames}
        for triplets in seconds.values():
            timeline.triplets.update(triplets)
        for (second, before), (later, after) in pairwise(sorted(seconds.items())):
            if later == second + 1:
                # An action that goes on is taken to be the same instrument's.
                timeline.transitions.update(
                    (one, other)
                    for one in before
                    for other in ([one] if one in after else after)
                    if one.instrument == other.instrument
                )
        return timeline


@dataclass
class SurgicalLabels:
    examples: list[Example] = field(default_factory=list)
    timelines: dict[str, Timeline] = field(default_factory=dict)
    scored: list[str] = field(default_factory=list)  # the operations whose labels are good enough to score against
    held_out: frozenset[str] = frozenset()  # the operations that the user left out


def rows_of(scene: SceneGraph) -> list[Row]:
    rows: list[Row] = []
    for position, item in enumerate(scene.objects):
        done = [
            Triplet(item.name, verb, scene.objects[target].name)
            for subject, verb, target, _ in scene.actions
            if subject == position
        ]
        if item.kind == "instrument" and (done or position not in scene.implied()):
            rows += [(triplet, item.box) for triplet in done or [Triplet(item.name)]]
    return rows


def drawn_examples() -> Iterator[Example]:
    for seed in range(1, _DRAWN_FRAMES + 1):
        drawing = synthetic.draw(2 + 27 * seed / _DRAWN_FRAMES, seed)
        rows: list[Row] = [(Triplet(step.instrument, step.verb, step.target), tuple(box)) for step, box in drawing.tips]
        yield Example(SYNTHETIC, 0.0, drawing.image, rows)
