"""Scene-graph recall: R@K and mR@K, with and without the graph constraint, zero-shot, and head, body and tail."""

from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

from graphkb.models.evaluation.metrics import iou

_HEAD_SHARE, _BODY_SHARE = 7 / 50, 21 / 50  # of the predicates, commonest first, as in Visual Genome


class Objects(NamedTuple):
    labels: np.ndarray
    boxes: np.ndarray  # all zero for an object with no box
    scores: np.ndarray


class Recalls:
    """Collects pictures. A predicate that no picture has is left out of the means, not scored as zero."""

    def __init__(self, ks: Sequence[int], seen: Container[tuple[int, int, int]]) -> None:
        """seen: the (subject class, predicate, object class) triples of the training data."""
        self.ks, self._seen = ks, seen
        self._rows: list[np.ndarray] = []  # picture, predicate, unseen, and its rank with and without the constraint

    def add(
        self, found: Objects, pairs: np.ndarray, chances: np.ndarray, truth: Objects, relations: np.ndarray
    ) -> None:
        """chances: (pairs, predicates), with no background; relations: rows of subject, predicate from 1, object."""
        if not len(relations):
            return
        same = (truth.labels[:, None] == found.labels) & (
            (iou(truth.boxes[:, None], found.boxes) >= 0.5) | ~truth.boxes.any(1, keepdims=True)
        )
        subjects, predicates, objects = relations.T
        scores = chances * found.scores[pairs].prod(1, keepdims=True)
        best = np.arange(len(pairs)) * scores.shape[1] + scores.argmax(1)
        ranks = []
        for cells in (best, np.arange(scores.size)):
            values, most = -scores.ravel()[cells], max(self.ks)
            top = np.argpartition(values, most)[:most] if len(values) > most else np.arange(len(values))
            pair, predicate = np.divmod(cells[top[values[top].argsort(kind="stable")]], scores.shape[1])
            hits = (
                same[subjects][:, pairs[pair, 0]]
                & same[objects][:, pairs[pair, 1]]
                & (predicates[:, None] == predicate + 1)
            )
            ranks.append(np.where(hits, np.arange(hits.shape[1]), most).min(1, initial=most))
        triples = zip(truth.labels[subjects].tolist(), predicates.tolist(), truth.labels[objects].tolist(), strict=True)
        unseen = [triple not in self._seen for triple in triples]
        self._rows.append(np.column_stack([np.full(len(relations), len(self._rows)), predicates, unseen, *ranks]))

    def by_predicate(self, k: int, constrained: bool = True) -> dict[int, float]:
        rows = np.concatenate(self._rows)
        return {int(p): _recall(rows[rows[:, 1] == p], k, constrained) for p in np.unique(rows[:, 1])}

    def summary(self, commonest_first: Sequence[int], main_k: int) -> dict[str, float | None]:
        """ng is "no graph constraint". Zero-shot recall and the three groups are at main_k."""
        rows, figures = np.concatenate(self._rows), dict[str, float | None]()
        for prefix, constrained in (("", True), ("ng", False)):
            figures |= {f"{prefix}R@{k}": _recall(rows, k, constrained) for k in self.ks}
            figures |= {
                f"{prefix}mR@{k}": float(np.mean([*self.by_predicate(k, constrained).values()])) for k in self.ks
            }
        figures["zero-shot"] = _recall(rows[rows[:, 2] == 1], main_k, True) if rows[:, 2].any() else None
        each = self.by_predicate(main_k)
        cuts = np.ceil(np.round(len(commonest_first) * np.cumsum([_HEAD_SHARE, _BODY_SHARE]), 6)).astype(int)
        for name, group in zip(("head", "body", "tail"), np.split(np.array(commonest_first), cuts), strict=True):
            present = [each[predicate] for predicate in group.tolist() if predicate in each]
            figures[name] = float(np.mean(present)) if present else None
        return figures


def _recall(rows: np.ndarray, k: int, constrained: bool) -> float:
    """The mean over the pictures that these relations are in."""
    pictures = np.unique(rows[:, 0], return_inverse=True)[1]
    return float(np.mean(np.bincount(pictures, rows[:, 3 if constrained else 4] < k) / np.bincount(pictures)))
