"""graphkb train relations and graphkb eval relations."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import graphkb
from graphkb.cli.hold_out import HoldOut
from graphkb.cli.output import AsJson, note, show, show_json, show_rows
from graphkb.errors import InputError
from graphkb.names import check_known

if TYPE_CHECKING:
    from graphkb.ingest.training_data import Labels

SETS = ("cholect50", "visual-genome", "vrd")
Data = Annotated[
    Path | None, Argument(envvar="GRAPHKB_DATA", help="A folder of the public sets. Without one, the store is read.")
]
FromStore = Annotated[bool, Option("--store", help="Read the store's labels, even if GRAPHKB_DATA is set.")]
Videos = Annotated[list[str] | None, Option("--video", help="Read only this stored video. May be repeated.")]
Source = Annotated[str | None, Option(help="Read only stored runs from this source.")]
Methods = Annotated[
    list[str] | None, Option("--method", help="Parts joined by +, such as bgnn+branched+tde; or all. May be repeated.")
]
Views = Annotated[int, Option(min=1, help="Augmented views of each picture.")]
WithFrameLabels = Annotated[
    bool, Option("--frame-labels", help="Beside the public sets' boxes, use Cholec80's and CholecT50's unboxed labels.")
]
_SURGICAL_COLUMNS = ("model", "with_neighbours", "recognition", "PredCls mR@2", "SGCls mR@2", "SGDet mR@2")
_GENERAL_COLUMNS = ("R@50", "mR@50", "ngR@50", "ngmR@50", "zero-shot", "head", "body", "tail")


def train_relations(
    data: Data = None,
    output: Annotated[Path, Option("--output", "-o", help="The model's folder.")] = Path("runs/model"),
    methods: Methods = None,
    model: Annotated[str | None, Option(help="Whose detector to copy if the output has none. By default fast.")] = None,
    store: FromStore = False,
    videos: Videos = None,
    source: Source = None,
    views: Views = 4,
    frame_labels: WithFrameLabels = False,
    pictures: Annotated[
        int, Option(min=1, help="About the most pictures to take from the store or frame labels.")
    ] = 4000,
    hold_out: HoldOut = None,
) -> None:
    """Train a relation model, on the store's labels or on the public sets."""
    from graphkb.models.relations.methods import methods_named
    from graphkb.models.training.relations import train
    from graphkb.models.training.relations.examples import SurgicalLabels

    chosen = methods_named(methods or [])
    data = None if store or videos or source else data
    labels = _labels(data, "cholect50", videos, source, frame_labels, hold_out=hold_out or [], pictures=pictures)
    if isinstance(labels, SurgicalLabels):
        paths = train.train_surgical(output, labels, chosen, views, model)
        advice = f"Use it with: graphkb ingest VIDEO --model {output}" + (f" --relations {chosen[0]}" if chosen else "")
    else:
        paths = train.train_general(output, [scene for part in labels.values() for scene in part], chosen)
        advice = "It reads labels and boxes, not video."
    show(f"Wrote {', '.join(map(str, paths))}. {advice}")


def evaluate_relations(
    data: Data = None,
    model: Annotated[
        str, Option(help="Whose detector to use: fast, accurate or a folder of `graphkb train`.")
    ] = "fast",
    methods: Methods = None,
    sets: Annotated[
        list[str] | None, Option("--set", help="cholect50, visual-genome, vrd or all. May be repeated.")
    ] = None,
    split: Annotated[str, Option(help="For general scene graphs: test or validation.")] = "test",
    output: Annotated[Path | None, Option("--output", "-o", help="A folder for the full tables and the plots.")] = None,
    store: FromStore = False,
    videos: Videos = None,
    source: Source = None,
    views: Views = 4,
    as_json: AsJson = False,
) -> None:
    """Train relation methods afresh and score them beside the frequency baseline."""
    from graphkb.models import checkpoint
    from graphkb.models.detector.network import Detector
    from graphkb.models.evaluation.relations import evaluate, evaluate_general, report
    from graphkb.models.relations.methods import DEFAULT, FREQUENCY, methods_named
    from graphkb.models.training.relations.examples import SurgicalLabels
    from graphkb.models.training.relations.surgical import Material

    chosen, folder = methods_named(methods or [DEFAULT]), checkpoint.model_folder(model)
    check_known(split, ("test", "validation"), "split")
    data = None if store or videos or source else data
    if sets and not data:
        raise InputError("--set picks from a folder of the public sets. For the store, use --source or --video.")
    names = [check_known(name, [*SETS, "all"], "set") for name in sets or SETS[:1]] if data else ["store"]
    results: list[dict[str, Any]] = []
    for name in SETS if "all" in names else names:
        labels, columns = _labels(data, name, videos, source), list[str]()
        if isinstance(labels, SurgicalLabels):
            detector = Detector.load(folder)
            rows = evaluate.compare(detector, Material(detector, labels, views), chosen, labels.scored)
            columns += ["operation", "detector_saw_it", "classes", *_SURGICAL_COLUMNS]
            note(f"{name}: each operation is left out in turn. 'model' is triplet detection mAP@0.5.")
        else:
            rows = evaluate_general.compare(labels["train"], labels[split], chosen)  # type: ignore[index]
            columns += _GENERAL_COLUMNS
            note(f"{name}: PredCls from labels and boxes, with no pixels.")
        if output:
            report.write(output, name, rows)
        # A surgical row holds its baseline too, as prior_only.
        results += [{"set": name} | row for row in rows if "operation" not in row or row["method"] != FREQUENCY]
        if not as_json:
            show_rows([{column: row.get(column) for column in ("method", *columns)} for row in rows])
    if as_json:
        show_json(results)


def _labels(
    data: Path | None,
    name: str,
    videos: list[str] | None,
    source: str | None,
    frame_labels: bool = False,
    **choices: Any,
) -> Labels:
    from graphkb.ingest import training_data

    if data and name == "cholect50":
        return training_data.public_labels(data, frame_labels=frame_labels, **choices)
    if data:
        return training_data.public_graphs(data, name)
    with graphkb.connect() as kb:
        return training_data.stored_labels(kb.store, videos or [], source, kb.picture, **choices)
