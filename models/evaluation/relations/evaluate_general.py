"""Comparing methods on general scene graphs, by PredCls: the true boxes and labels are given, and all pairs ranked."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from graphkb.errors import InputError
from graphkb.models.evaluation.relations.recall import Objects, Recalls
from graphkb.models.relations.methods import FREQUENCY, Method
from graphkb.models.training.relations import general
from graphkb.models.training.relations.fitting import Trainer
from graphkb.scene import SceneGraph

log = logging.getLogger(__name__)
KS, MAIN_K = (20, 50, 100), 50
_BALANCES = (0.2, 0.4, 0.6, 0.8, 1.0, 1.25)


def compare(
    training: Sequence[SceneGraph], held_out: Sequence[SceneGraph], methods: list[Method]
) -> list[dict[str, Any]]:
    """A row for the frequency baseline, for its class-balanced forms, and for each method."""
    lessons = general.GeneralLessons(training)
    pictures = sorted(lessons.encode(held_out), key=lambda picture: len(picture.labels))
    if not pictures:
        raise InputError("The held-out pictures have no relations between classes that training saw.")
    names, counts = lessons.card.predicates, lessons.counts.numpy()
    seen = {(s, p + 1, o) for s, o, p in np.argwhere(counts[..., 1:] > 0).tolist()}

    def row(method: str, predictions: Iterable[np.ndarray]) -> dict[str, Any]:
        recalls = Recalls(KS, seen)
        for picture, chances in zip(pictures, predictions, strict=True):
            objects = Objects(picture.labels, picture.boxes, np.ones(len(picture.labels)))
            recalls.add(objects, picture.pairs, chances[:, 1:], objects, picture.relations)
        each = {names[predicate - 1]: value for predicate, value in recalls.by_predicate(MAIN_K).items()}
        result = {"method": method, **recalls.summary(range(1, len(names) + 1), MAIN_K), "predicates": each}
        log.info("%s: R@50 %.3f, mR@50 %.3f", method, result["R@50"], result["mR@50"])
        return result

    rows = []
    for power in (0, *_BALANCES):
        table = _balanced(counts, power)
        lookups = (table[tuple(picture.labels[picture.pairs].T)] for picture in pictures)
        rows.append(row(f"{FREQUENCY}, balanced {power:g}" if power else FREQUENCY, lookups))
    trainer = Trainer(lessons)
    return rows + [row(str(m), general.predict(trainer.model(m), pictures, m.effect)) for m in methods]


def _balanced(counts: np.ndarray, power: float) -> np.ndarray:
    """Predicates divided by their frequency to a power. Each pair keeps its chance of being related at all."""
    shares = counts / counts.sum(-1, keepdims=True)
    related = shares[..., 1:] / counts[..., 1:].sum((0, 1)).clip(min=1) ** power
    related *= (1 - shares[..., :1]) / related.sum(-1, keepdims=True).clip(min=1e-20)
    return np.concatenate([shares[..., :1], related], -1) + 0.001
