"""A detector's confusion matrix, and its F1 against threshold."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from graphkb.models.evaluation.metrics import THRESHOLDS


def f1_curves(path: Path, curves: dict[str, list[float]]) -> None:
    figure = Figure((8, 4.5), layout="constrained")
    axes = figure.add_subplot(xlabel="threshold", ylabel="F1", ylim=(0, 1))
    for i, (name, values) in enumerate(curves.items()):
        axes.plot(THRESHOLDS, values, ("-", "--", ":")[i // 10 % 3], label=name)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
    figure.savefig(path, dpi=100)


def confusion(path: Path, names: Sequence[str], counts: Sequence[Sequence[int]]) -> None:
    """counts: by label and then by detection, with "nothing" last."""
    table, labels = np.array(counts), [*names, "nothing"]
    figure = Figure((3 + 0.35 * len(labels), 2.5 + 0.35 * len(labels)), layout="constrained")
    axes = figure.add_subplot(xlabel="detected", ylabel="labelled")
    shares = table / table.sum(1, keepdims=True).clip(min=1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(table):
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, table[row, column], ha="center", va="center", fontsize=7, color=colour)
    axes.set_xticks(range(len(labels)), labels, rotation=90)
    axes.set_yticks(range(len(labels)), labels)
    figure.savefig(path, dpi=100)
