"""Chooses the smoothing of predicted events, by corrupting CholecT45's labels at the models' error rates.

The rates come from the validation operation, with a relation model that has not seen it. The setting is chosen on
half of the operations, and reported on the other half.
"""

import itertools
from collections import Counter
from typing import NamedTuple

import numpy as np
import torch

from graphkb import cholec
from graphkb.cholec import Triplet
from graphkb.ingest.formats.datasets.cholect45 import read_triplets
from graphkb.ingest.training_data import public_labels
from graphkb.models import checkpoint
from graphkb.models.detector.network import Detector
from graphkb.models.evaluation.relations.evaluate import Fold
from graphkb.models.relations.methods import DEFAULT, Method
from graphkb.models.relations.outcomes import action_of
from graphkb.models.training import splits
from graphkb.models.training.relations.surgical import Material
from graphkb.timeline.sightings import PREDICTIONS, Clock, Smoothing

from harness import data_folder

# A cut can take only 3 s, so no choice may lose an episode of that length that was detected throughout.
CHOICES = [
    Smoothing(window, share, shortest)
    for window, share, shortest in itertools.product((3, 5, 7, 9), (0.3, 0.4, 0.5, 0.6), (2, 3))
    if window * share <= 3
]
BURSTS = (1, 2)  # mean seconds that an error lasts: neighbouring frames look alike, and so fail alike
REPEATS = 3


class Rates(NamedTuple):
    miss: float
    false_alarm: float  # for presence, in any frame; for an action, in a frame that shows its instrument


def measure_rates() -> dict[str, Rates]:
    detector, labels = Detector.load(checkpoint.model_folder("fast")), public_labels(data_folder())
    (operation,) = (name for name in labels.scored if splits.split_of(name) == "validation")
    fold, card = Fold(detector, Material(detector, labels, views=1), operation), detector.card
    relations, predicted = fold.lessons.model(Method.parse(DEFAULT), calibrated=False), []
    for (_, scores, classes), graphs in fold.given["SGDet"]:
        with torch.no_grad():
            outcomes = relations(graphs, None).argmax(-1)
        for frame in zip(scores.tolist(), classes.tolist(), outcomes.tolist(), strict=True):
            predicted.append(
                {
                    Triplet(card.classes[index], *(action_of(relations.card, outcome) if outcome else ()))
                    for score, index, outcome in zip(*frame, strict=True)
                    if score >= card.thresholds[card.classes[index]]
                }
            )
    presence, action = Counter[tuple[bool, bool]](), Counter[tuple[bool, bool]]()
    for example, ours in zip(fold.examples, predicted, strict=True):
        theirs = {triplet for triplet, _ in example.rows}
        shown, seen = ({triplet.instrument for triplet in side} for side in (theirs, ours))
        presence.update((name in shown, name in seen) for name in cholec.INSTRUMENTS)
        action.update((t in theirs, t in ours) for t in cholec.TRIPLETS if t.verb and t.instrument in shown)
    return {
        kind: Rates(
            *(counts[truth, not truth] / (counts[truth, True] + counts[truth, False]) for truth in (True, False))
        )
        for kind, counts in (("presence", presence), ("action", action))
    }


def corrupt(
    random: np.random.Generator, truth: np.ndarray, possible: np.ndarray, rates: Rates, burst: int
) -> np.ndarray:
    blocks = np.cumsum(random.random(len(truth)) < 1 / burst)
    draws = random.random(len(truth) + 1)[blocks]
    return np.where(truth, draws >= rates.miss, possible & (draws < rates.false_alarm))


def errors(cases: list[tuple[np.ndarray, np.ndarray]], smoothing: Smoothing | None) -> dict[str, float]:
    first, duration, lost, invented = [], [], [], []
    for truth, noisy in cases:
        starts = np.arange(len(truth), dtype=float)
        clock = Clock(starts, starts + 1)
        found = clock.smooth(noisy, smoothing) if smoothing else noisy
        if not truth.any():
            invented.append(found.any())
            continue
        lost += [not found[first : last + 1].any() for first, last in zip(*clock.episodes(truth), strict=True)]
        duration.append(abs(found.sum() / truth.sum() - 1))
        first.append(abs(found.argmax() - truth.argmax()) if found.any() else np.inf)
    return {
        "first appearance, median error (s)": np.median(first),
        "first appearance, share off by over 5 s": np.mean(np.greater(first, 5)),
        "duration, median relative error": np.median(duration),
        "share of episodes lost": np.mean(lost),
        "share of absent ones invented": np.mean(invented) if invented else 0,
    }


def main() -> None:
    rates, random = measure_rates(), np.random.default_rng(0)
    print(rates)
    halves: list[dict[str, list]] = [{"presence": [], "action": []} for _ in range(2)]
    for number, path in enumerate(sorted((data_folder() / "cholect45/triplet").glob("*.txt"))):
        rows = [triplets for _, triplets in read_triplets(path)]
        shown = {
            name: np.array([any(t.instrument == name for t in row) for row in rows]) for name in cholec.INSTRUMENTS
        }
        facts = [("presence", truth, np.ones_like(truth)) for truth in shown.values()]
        facts += [
            ("action", np.array([t in row for row in rows]), shown[t.instrument]) for t in cholec.TRIPLETS if t.verb
        ]
        for (kind, truth, possible), burst, _ in itertools.product(facts, BURSTS, range(REPEATS)):
            halves[number % 2][kind].append((truth, corrupt(random, truth, possible, rates[kind], burst)))

    def cost(smoothing: Smoothing) -> float:
        """The sum of the shares, for presence and for actions."""
        return sum(sum(list(errors(cases, smoothing).values())[1:]) for cases in halves[0].values())

    print(f"the best is {min(CHOICES, key=cost)}, and graphkb uses {PREDICTIONS}")
    for kind, (name, smoothing) in itertools.product(rates, (("unsmoothed", None), ("smoothed", PREDICTIONS))):
        figures = {what: round(float(value), 3) for what, value in errors(halves[1][kind], smoothing).items()}
        print(f"{kind}, {name}: {figures}")


if __name__ == "__main__":
    main()
