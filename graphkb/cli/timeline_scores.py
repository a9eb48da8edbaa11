"""graphkb eval timeline."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import graphkb
from graphkb.cli.output import AsJson, note, show, show_json, show_rows

if TYPE_CHECKING:
    from graphkb.analysis.accuracy import ClassScore, Score


def evaluate_timeline(
    videos: Annotated[list[str] | None, Argument(help="By default, all that have the model's run and labels.")] = None,
    source: Annotated[str | None, Option(metavar="LABELS", help="Only these labels. By default, each source.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="A folder for a plot of each video.")] = None,
    models: Annotated[
        list[Path] | None,
        Option("--model", help="Your model's folder, which says what it trained on. May be repeated."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score the model's timeline against stored labels, second by second."""
    with graphkb.connect() as kb:
        report = kb.eval_timeline(videos or [], source, output, models or [])
    if as_json:
        show_json(report.to_record())
    else:
        for score in [*report.videos, *(score for score in report.pooled if len(score.videos) > 1)]:
            _show(score)
    for video, reason in report.excluded[:8]:
        note(f"Left out {video}: {reason}.")
    if more := report.excluded[8:]:
        note(f"Left out {len(more)} more, which --json lists.")
    for remark in report.notes:
        note(remark)


def _show(score: Score) -> None:
    is_pooled = len(score.videos) > 1
    what = f"{len(score.videos)} videos pooled, with mean absolute errors" if is_pooled else score.videos[0]
    seen = f" (trained on {len(score.trained_on) if is_pooled else 'it'})" if score.trained_on else ""
    compared = f", over {score.seconds:.10g} s" if score.seconds else ""
    show(f"{what}: {', '.join(score.models)}{seen} against {score.labels}{compared}")
    show_rows([_row(each, is_pooled) for each in score.classes])
    means = ", ".join(f"{kind} {f1:.3f}" for kind, f1 in score.mean_f1.items())
    summary = f"Mean F1: {means}." if means else "Neither has any class there."
    if score.phase_accuracy is not None:
        summary += f" Phase accuracy: {score.phase_accuracy:.3f}, over {score.phase_seconds:.10g} s."
    show(f"{summary}\n")


def _row(score: ClassScore, is_pooled: bool) -> dict[str, Any]:
    faults = {"missed": score.missed, "invented": score.invented}
    return {
        "kind": score.kind,
        "class": score.key,
        "labels s": score.labelled,
        "model s": score.predicted,
        "precision": score.precision,
        "recall": score.recall,
        "F1": score.f1,
        "first error s": score.first_error,
        "duration error s": score.duration_error,
        "": ", ".join(word + f" in {len(videos)}" * is_pooled for word, videos in faults.items() if videos),
    }
