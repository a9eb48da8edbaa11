"""Average precision of boxes at IoU 0.5 and of whole frames, and calibration."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from graphkb.models.ultralytics_parts import ap_per_class

THRESHOLDS = np.arange(0.1, 0.95, 0.05).round(2)
_GROUP_WEIGHT = 30  # labels


class ClassScore(NamedTuple):
    labels: int
    average_precision: float


class Matches:
    """Collects frames of predictions and truths."""

    def __init__(self) -> None:
        self._predictions: list[tuple[Hashable, float, bool]] = []
        self._truths: list[Hashable] = []

    def add(
        self, predictions: Iterable[tuple[Hashable, float, np.ndarray]], truths: Iterable[tuple[Hashable, np.ndarray]]
    ) -> None:
        """In score order, each (class, score, box) takes the best unmatched (class, box) that it overlaps."""
        unmatched = list(truths)
        self._truths += [name for name, _ in unmatched]
        for name, score, box in sorted(predictions, key=lambda prediction: -prediction[1]):
            overlaps = [
                (float(iou(box, true_box)), i) for i, (other, true_box) in enumerate(unmatched) if other == name
            ]
            overlap, position = max(overlaps, default=(0, 0))
            if overlap >= 0.5:
                del unmatched[position]
            self._predictions.append((name, score, overlap >= 0.5))

    def scores(self) -> dict[Hashable, ClassScore]:
        """For each class that has a label."""
        ids = {name: i for i, name in enumerate(dict.fromkeys(self._truths))}
        rows = np.array([(ids[name], score, hit) for name, score, hit in self._predictions if name in ids])
        classes, scores, hits = rows.reshape(-1, 3).T
        truths = np.array([ids[name] for name in self._truths])
        precisions = ap_per_class(hits[:, None] > 0, scores, classes, truths)[5][:, 0]
        return {name: ClassScore(self._truths.count(name), float(precisions[i])) for name, i in ids.items()}

    def f1_curve(self, names: Iterable[Hashable]) -> list[float]:
        """Of these classes together, at each of THRESHOLDS."""
        group = set(names)
        scores, hits = np.array([row[1:] for row in self._predictions if row[0] in group]).reshape(-1, 2).T
        labels = sum(name in group for name in self._truths)
        return [float(2 * hits[scores >= cut].sum() / max(1, labels + (scores >= cut).sum())) for cut in THRESHOLDS]

    def best_threshold(self, name: Hashable, group: Iterable[Hashable], lowest: float, highest: float) -> float:
        weights = [self._truths.count(name), _GROUP_WEIGHT]
        curve = np.average([self.f1_curve([name]), self.f1_curve(group)], 0, weights)
        allowed = (lowest <= THRESHOLDS) & (highest >= THRESHOLDS)
        return float(THRESHOLDS[allowed][curve[allowed].argmax()])


def recognition_precisions(truths: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Uninterpolated AP of each column of (frames, classes). A class that never occurs gets NaN, not 0."""
    from sklearn.metrics import average_precision_score

    columns = zip(truths.T, scores.T, strict=True)
    return np.array([average_precision_score(truth, score) if truth.any() else np.nan for truth, score in columns])


def calibration_error(confidences: np.ndarray, right: np.ndarray) -> float:
    """How far confidence is from accuracy, on average, in ten bins."""
    return float(
        np.abs(np.bincount((confidences * 10).astype(int).clip(max=9), confidences - right)).sum() / len(right)
    )


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of xyxy boxes, in shapes that broadcast."""
    shared = (
        (np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])).clip(0).prod(-1)
    )
    areas = [(box[..., 2:] - box[..., :2]).prod(-1) for box in (first, second)]
    return shared / (areas[0] + areas[1] - shared + 1e-12)
