"""Tables and plots of a comparison of relation methods."""

import json
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from graphkb import tables
from graphkb.models.relations.methods import FREQUENCY

Rows = list[dict[str, Any]]


def write(folder: Path, name: str, rows: Rows) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.json").write_text(json.dumps(rows, indent=1))
    (folder / f"{name}.csv").write_text(tables.to_csv([without_predicates(row) for row in rows]), "utf-8", newline="")
    k = "PredCls {}R@2" if "operation" in rows[0] else "{}R@50"
    k = k if k.format("") in rows[0] else k.replace("PredCls", "SGDet")
    methods = by_method(rows)
    _trade_off(methods, k.format(""), k.format("m"), name).savefig(folder / f"{name}-trade-off.png", dpi=110)
    _by_predicate(methods, k.format(""), k.format("m"), name).savefig(folder / f"{name}-predicates.png", dpi=110)


def without_predicates(row: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in row.items() if name != "predicates"}


def by_method(rows: Rows) -> Rows:
    """Each figure's mean over the operations."""

    def means(group: Rows) -> dict[str, Any]:
        names = dict.fromkeys(name for row in group for name, value in row.items() if isinstance(value, float))
        return {name: mean(row[name] for row in group if row.get(name) is not None) for name in names}

    groups: dict[str, Rows] = {}
    for row in rows:
        groups.setdefault(row["method"], []).append(row)
    return [
        {"method": method, **means(group), "predicates": means([row["predicates"] for row in group])}
        for method, group in groups.items()
    ]


def _trade_off(rows: Rows, recall: str, mean_recall: str, title: str) -> Figure:
    figure = Figure((9, 5.5), layout="constrained")
    axes = figure.add_subplot(xlabel=recall, ylabel=mean_recall, title=title)
    baselines = [row for row in rows if row["method"].startswith(FREQUENCY)]
    label = "frequency, ever more balanced" if len(baselines) > 1 else FREQUENCY
    axes.plot(*([row[name] for row in baselines] for name in (recall, mean_recall)), "k.--", label=label)
    families: dict[str, Rows] = {}
    for row in rows[len(baselines) :]:
        families.setdefault(row["method"].removesuffix("+soft-tde").removesuffix("+tde"), []).append(row)
    for i, (family, members) in enumerate(families.items()):
        for row in members:
            marker = "s" if row["method"].endswith("soft-tde") else "x" if row["method"].endswith("tde") else "o"
            axes.plot(row[recall], row[mean_recall], marker, color=f"C{i}", label=family if row is members[0] else None)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), title="square: soft TDE; cross: TDE", fontsize="small")
    axes.grid(alpha=0.3)
    return figure


def _by_predicate(rows: Rows, recall: str, mean_recall: str, title: str) -> Figure:
    names = list(rows[0]["predicates"])
    figure = Figure((4 + 0.2 * len(names) + 1, 2.2 + 0.22 * len(rows)), layout="constrained")
    axes = figure.add_subplot(title=f"{title}: {recall} by predicate")
    table = np.array([[row["predicates"].get(name, np.nan) for name in names] for row in rows])
    figure.colorbar(axes.imshow(table, vmin=0, vmax=1, aspect="auto"), shrink=0.6)
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize="small", parse_math=False)
    axes.set_yticks(range(len(rows)), [f"{row['method']} ({row[mean_recall]:.2f})" for row in rows], fontsize="small")
    return figure
