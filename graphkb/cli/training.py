"""graphkb train and graphkb eval."""

from __future__ import annotations

import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import graphkb
from graphkb.cli import relations, timeline_scores, vqa
from graphkb.cli.hold_out import HoldingOut, HoldOut
from graphkb.cli.output import AsJson, note, show, show_json, show_rows
from graphkb.errors import InputError

if TYPE_CHECKING:
    from graphkb.models.training.frames.labels import FrameLabels
    from graphkb.models.training.labels.own_data import OwnData
    from graphkb.models.training.labels.public_sets import PublicSets
    from graphkb.procedures import Procedure

train = typer.Typer(help="Train the detector, a relation model, or the question models.", no_args_is_help=True)
evaluate = typer.Typer(
    help="Score the models on held-out operations or stored labels, or the templates on SSG-VQA.", no_args_is_help=True
)
Data = Annotated[
    Path, Argument(envvar="GRAPHKB_DATA", help="The public sets' folder, or yours: YOLO, COCO, VOC or masks.")
]
Output = Annotated[Path, Option("--output", "-o", help="The model's folder.")]
Model = Annotated[str, Option(help="fast, accurate, or a folder written by `graphkb train`.")]
train.command("relations", cls=HoldingOut)(relations.train_relations)
evaluate.command("relations")(relations.evaluate_relations)
evaluate.command("timeline")(timeline_scores.evaluate_timeline)
train.command("vqa")(vqa.train_vqa)
evaluate.command("vqa")(vqa.evaluate_vqa)


@train.command("detector", cls=HoldingOut)
def train_detector(
    data: Annotated[
        Path | None,
        Argument(
            envvar="GRAPHKB_DATA", help="The public sets, Cholec80, CholecT50, or yours: YOLO, COCO, VOC or masks."
        ),
    ] = None,
    output: Output = Path("runs/model"),
    backbone: Annotated[str, Option(help="mobilenetv4, mobilenetv3 or dinov2.")] = "mobilenetv4",
    images: Annotated[int, Option(min=1, help="How many augmented images to train on.")] = 120_000,
    batch: Annotated[int, Option(min=2)] = 24,
    seed: Annotated[int, Option(min=0)] = 0,
    pretrained: Annotated[bool, Option(help="Start from the backbone's published weights.")] = True,
    start_from: Annotated[str | None, Option(help="Go on from a model: fast, accurate or a folder.")] = None,
    teacher: Annotated[
        str | None, Option(help="A model to distil, and whose boxes frame labels name: accurate, or a folder.")
    ] = None,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    instrument: Annotated[
        list[str] | None, Option(help="A class of yours that is an instrument. May be repeated.")
    ] = None,
    anatomy: Annotated[list[str] | None, Option(help="A class of yours that is anatomy. May be repeated.")] = None,
    procedure: Annotated[
        str | None, Option(metavar="NAME|FILE", help="The kind of operation, which the model then gives its videos.")
    ] = None,
    minutes: Annotated[float | None, Option(min=0, help="Save and stop after training for this long.")] = None,
    store: relations.FromStore = False,
    videos: relations.Videos = None,
    source: relations.Source = None,
    frame_labels: relations.WithFrameLabels = False,
    pictures: Annotated[int, Option(min=1, help="The most pictures to take from frame labels.")] = 30_000,
    hold_out: HoldOut = None,
) -> None:
    """Train a detector, or resume the training in the output folder."""
    from graphkb.models.evaluation.detector import choose_thresholds
    from graphkb.models.training.detector import train
    from graphkb.models.training.frames.labels import FrameLabels
    from graphkb.procedures import find_procedure

    kind, beside = find_procedure(procedure) if procedure else None, None
    opened: PublicSets | OwnData | FrameLabels
    if store or videos or source:
        opened = _stored_labels(videos or [], source, hold_out or [], kind)
    elif data:
        opened, beside = _folder_labels(data, instrument or [], anatomy or [], kind, hold_out or [], frame_labels)
    else:
        raise InputError("Name a folder of labelled pictures, or give --store to learn from the store's labels.")
    if isinstance(opened, FrameLabels):
        if instrument or anatomy:
            raise InputError("--instrument and --anatomy are for boxes and masks. Frame labels teach only instruments.")
        opened.stand_alone()
    most = pictures if beside or isinstance(opened, FrameLabels) else 0
    recipe = train.Recipe(
        backbone, images, batch, seed, pretrained, start_from, teacher, most, tuple(sorted(opened.held_out))
    )
    if not train.train(opened, output, recipe, device, math.inf if minutes is None else 60 * minutes, beside):
        return show(f"The time is spent, and {output} is not finished. The same command resumes it.")
    choose_thresholds(output, opened)
    show(f"Wrote the detector to {output}. For actions too: graphkb train relations --output {output}")


def _stored_labels(
    videos: list[str], source: str | None, hold_out: list[str], procedure: Procedure | None
) -> FrameLabels:
    from graphkb.ingest.training_footage import stored_frame_labels

    with graphkb.connect() as kb:
        return stored_frame_labels(kb.store, videos, source, hold_out, procedure)


def _folder_labels(
    root: Path,
    instruments: list[str],
    anatomy: list[str],
    procedure: Procedure | None,
    hold_out: list[str],
    with_frames: bool,
) -> tuple[PublicSets | OwnData | FrameLabels, FrameLabels | None]:
    """What to train on, and any frame labels beside it. A folder that holds only frame labels needs no asking."""
    from graphkb.ingest.training_folder import CholecFolder
    from graphkb.models.training.labels.own_data import open_data
    from graphkb.models.training.labels.public_sets import PublicSets, check_procedure

    folder = CholecFolder(root)
    if not PublicSets.are_in(root) and (with_frames or folder.pictured):
        check_procedure(root, procedure)
        return folder.frame_labels(hold_out), None
    boxed = open_data(root, instruments, anatomy, procedure, hold_out)
    return boxed, folder.frame_labels(hold_out) if with_frames else None


@train.command("ensemble")
def train_ensemble(
    first: Annotated[str, Argument(help="A trained detector's folder, or fast.")],
    second: Annotated[str, Argument(help="Another, with the same classes.")],
    data: Data,
    output: Output = Path("runs/model"),
) -> None:
    """Join two detectors into one that averages them, and choose its thresholds on the data."""
    from graphkb.models.checkpoint import model_folder
    from graphkb.models.evaluation.detector import choose_thresholds
    from graphkb.models.training.detector import ensemble
    from graphkb.models.training.labels.own_data import open_data

    opened = open_data(data)
    ensemble.join(model_folder(first), model_folder(second), output)
    choose_thresholds(output, opened)
    show(f"Wrote the ensemble to {output}. For actions too: graphkb train relations --output {output}")


@evaluate.command("detector")
def evaluate_detector(
    data: Data,
    model: Model = "fast",
    split: Annotated[str, Option(help="test, validation or train.")] = "test",
    output: Annotated[Path | None, Option("--output", "-o", help="A folder for the confusion and F1 plots.")] = None,
    as_json: AsJson = False,
) -> None:
    """Average precision at IoU 0.5, for each class and group."""
    from graphkb.models import checkpoint
    from graphkb.models.evaluation import plots
    from graphkb.models.evaluation.detector import evaluate as score
    from graphkb.models.training.labels.own_data import open_data

    if split not in ("test", "validation", "train"):
        raise InputError(f"There is no split '{split}'. Choose test, validation or train.")
    folder = checkpoint.model_folder(model)
    report = score(folder, open_data(data), split)  # type: ignore[arg-type]
    if output:
        output.mkdir(parents=True, exist_ok=True)
        card = checkpoint.read_card(folder / checkpoint.DETECTOR_FILE, checkpoint.DetectorCard)
        plots.confusion(output / "confusion.png", card.classes, report.confusion)
        plots.f1_curves(output / "f1.png", report.f1)
    if report.seen_in_training:
        note(f"{len(report.seen_in_training)} of these operations were trained on, so the figures flatter the model.")
    if as_json:
        return show_json(asdict(report) | {"classes": {name: row._asdict() for name, row in report.classes.items()}})
    rows = [
        {"class": name, "labels": row.labels, "AP@0.5": row.average_precision} for name, row in report.classes.items()
    ]
    show_rows(rows + [{"class": f"mAP, {group}", "AP@0.5": value} for group, value in report.groups.items()])


@evaluate.command("templates")
def evaluate_templates(
    path: Annotated[Path, Argument(exists=True, help="A file or folder under SSG-VQA's qa_txt.")],
    as_json: AsJson = False,
) -> None:
    """Ask SSG-VQA's own questions of its imported graphs, and count the answers that agree."""
    from graphkb.ingest.formats.datasets.ssg_vqa_replay import replay

    with graphkb.connect() as kb:
        rows = kb.store.read(lambda snapshot: replay(snapshot, path))
    show_rows(rows, as_json=as_json)
