"""Scoring answers as SSG-VQA does: macro figures are over the answers that occur in the truth."""

from collections.abc import Sequence
from typing import Any


def figures(truths: Sequence[str], answers: Sequence[str]) -> dict[str, Any]:
    from sklearn.metrics import accuracy_score, precision_recall_fscore_support

    macro = precision_recall_fscore_support(
        truths, answers, labels=sorted(set(truths)), average="macro", zero_division=0
    )
    named = dict(zip(("precision", "recall", "F1"), map(float, macro[:3]), strict=True))
    return {"questions": len(truths), "accuracy": float(accuracy_score(truths, answers)), **named}
