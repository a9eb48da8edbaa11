"""For scoring a timeline: what its model trained on, and its picture beside the labels'."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from graphkb import files, intervals
from graphkb.analysis.accuracy import Score, TimelineReport, TrainedOn
from graphkb.models import checkpoint
from graphkb.models.checkpoint import Card
from graphkb.models.relations.files import paths_in
from graphkb.models.training import splits
from graphkb.records import Run

_LABELS, _MODEL, _LEFT_OUT = "#0072B2", "#E69F00", "#E4E4E4"  # blue and orange from Okabe and Ito's palette
_MOST_ROWS = 150


def training_record(models: Sequence[str | Path] = ()) -> TrainedOn:
    """A run names its weights by digest. They are sought among the shipped ones and in these folders."""
    folders = [*map(checkpoint.model_folder, models), *(path for path in checkpoint.SHIPPED.iterdir() if path.is_dir())]
    paths = (path for folder in folders for path in (folder / checkpoint.DETECTOR_FILE, *paths_in(folder)))
    weights = {checkpoint.digest(path): path for path in paths}

    def trained_on(run: Run) -> bool | None:
        digests = [run.provenance[part] for part in ("detector", "relations") if part in run.provenance]
        cards = [checkpoint.read_card(weights[digest], Card) for digest in digests if digest in weights]
        if any(splits.has_seen(card, run.video) for card in cards):
            return True
        return False if cards and len(cards) == len(digests) else None

    return trained_on


def write_plots(report: TimelineReport, folder: Path) -> None:
    """A folder for each label source, with a plot for each video."""
    with files.filling(folder) as scratch:
        for score in report.videos:
            files.make_folder(own := scratch / files.file_name(score.labels))
            _ribbons(score).savefig(own / f"{files.file_name(score.videos[0])}.png", dpi=110)


def _ribbons(score: Score) -> Figure:
    rows = list(zip(score.ribbons, score.classes, strict=True))[:_MOST_ROWS]
    figure = Figure((12, 1.6 + 0.3 * len(rows)), layout="constrained")
    axes = figure.add_subplot(xlabel="minutes", ylim=(max(1, len(rows)) - 0.5, -0.5))
    edges = [edge for ribbon, _ in rows for edge in (ribbon.compared[0][0], ribbon.compared[-1][1])] or [0, 60]
    axes.set_xlim(min(edges) / 60, max(edges) / 60)
    for row, (ribbon, _) in enumerate(rows):
        left_out = intervals.subtract([(min(edges), max(edges))], ribbon.compared)
        for time, top, height, colour in (
            (left_out, -0.5, 1, _LEFT_OUT),
            (ribbon.labelled, -0.36, 0.35, _LABELS),
            (ribbon.predicted, 0.01, 0.35, _MODEL),
        ):
            bars = [(start / 60, (end - start) / 60) for start, end in time]
            axes.broken_barh(bars, (row + top, height), color=colour, linewidth=0.3)
        if row:
            is_new_kind = ribbon.kind != rows[row - 1][0].kind
            axes.axhline(row - 0.5, color="black" if is_new_kind else "#BBBBBB", linewidth=0.8 if is_new_kind else 0.3)
    # With parse_math, a name between dollar signs would be read as a formula.
    axes.set_yticks(range(len(rows)), [ribbon.key.replace(",", " ") for ribbon, _ in rows], parse_math=False)
    marks = ["missed" if each.missed else "invented" if each.invented else f"F1 {each.f1:.2f}" for _, each in rows]
    axes.secondary_yaxis("right").set_yticks(range(len(rows)), marks)
    title = f"{score.videos[0]}: {score.models[0]} against {score.labels}"
    title += ". The model trained on this video" * bool(score.trained_on)
    title += f" (the first {_MOST_ROWS} rows)" * (len(score.ribbons) > _MOST_ROWS)
    axes.set_title(title, loc="left", parse_math=False)
    keys = (("labels (upper)", _LABELS), ("model (lower)", _MODEL), ("hidden, or not covered by both", _LEFT_OUT))
    handles = [Patch(color=colour, label=label) for label, colour in keys]
    figure.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False)
    return figure
