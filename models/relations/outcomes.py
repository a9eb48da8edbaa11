"""An instrument's outcomes, and what its neighbouring frames say about them. Needs no torch."""

from typing import NamedTuple

import numpy as np

from graphkb.cholec import Triplet
from graphkb.models.checkpoint import RelationCard

LONGEST_STEP = 2.0  # seconds between frames that still inform each other
_REACH = 0.3  # of the picture: how far a tip may move and be the same instrument
_NEIGHBOUR_WEIGHT = 0.7
SURE = 0.25  # the score from which a detection informs the others


def outcome_of(card: RelationCard, triplet: Triplet) -> int:
    if triplet.verb is None or triplet.target is None:
        return 0
    return 1 + card.targets.index(triplet.target) * len(card.predicates) + card.predicates.index(triplet.verb)


def action_of(card: RelationCard, outcome: int) -> tuple[str, str]:
    target, verb = divmod(outcome - 1, len(card.predicates))
    return card.predicates[verb], card.targets[target]


class Tools(NamedTuple):
    """One frame's instruments."""

    boxes: np.ndarray
    scores: np.ndarray
    classes: np.ndarray
    chances: np.ndarray  # (instruments, outcomes)


class Neighbours:
    """Mixes an instrument's chances with those of the frames beside it, carried over by the transitions."""

    def __init__(self, card: RelationCard) -> None:
        outcomes = 1 + len(card.targets) * len(card.predicates)
        self._steps: dict[int, list[np.ndarray]] = {}
        for name in {row[0] for row in card.transitions}:
            counts = np.eye(outcomes, dtype=np.float32)
            for _, before, after, count in (row for row in card.transitions if row[0] == name):
                counts[before, after] += count
            self._steps[card.classes.index(name)] = [way / way.sum(1, keepdims=True) for way in (counts, counts.T)]

    def blend(self, tools: Tools, others: list[tuple[float, Tools]]) -> np.ndarray:
        """others: each frame with its time from this one, negative for an earlier one."""
        total, weights = tools.chances.copy(), np.ones((len(tools.chances), 1))
        for gap, other in others:
            if abs(gap) > LONGEST_STEP or not len(other.boxes):
                continue
            shift = tools.boxes[:, None] - other.boxes
            distance = np.hypot(shift[..., 0] + shift[..., 2], shift[..., 1] + shift[..., 3]) / 2
            distance[(tools.classes[:, None] != other.classes) | (other.scores < SURE)] = np.inf
            for tool in np.flatnonzero(distance.min(1) < _REACH):
                chances = other.chances[distance[tool].argmin()]
                if steps := self._steps.get(int(tools.classes[tool])):
                    chances = chances + min(abs(gap), 1) * (chances @ steps[gap > 0] - chances)
                total[tool] += _NEIGHBOUR_WEIGHT * chances
                weights[tool] += _NEIGHBOUR_WEIGHT
        return total / weights
