"""graphkb train vqa and graphkb eval vqa."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import graphkb
from graphkb.cli.output import AsJson, note, show, show_json, show_rows
from graphkb.errors import InputError
from graphkb.names import check_known

if TYPE_CHECKING:
    from graphkb.store.snapshot import Snapshot

Official = Annotated[
    Path | None,
    Option("--ssg-vqa", exists=True, help="SSG-VQA's folder, for its questions and split. Import it first."),
]
Frames = Annotated[int, Option("--frames", min=1, help="At most this many frames of each run.")]


def train_vqa(
    output: Annotated[Path, Option("--output", "-o", help="The model's folder.")] = Path("runs/vqa"),
    networks: Annotated[
        list[str] | None,
        Option("--network", help="gnn, ssg-vqa-net, ssg-vqa-net-no-sim, question-only, or all. May be repeated."),
    ] = None,
    hold_out: Annotated[
        list[str] | None, Option(help="A video to keep for evaluation. May be repeated. By default, one in nine.")
    ] = None,
    official: Official = None,
    most_frames: Frames = 300,
    wordings: Annotated[int, Option(min=100, help="How many questions to train on.")] = 100_000,
    epochs: Annotated[int, Option(min=1)] = 4,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Train the GNN and matcher, or a baseline, on the store's graphs and on synthetic ones."""
    from graphkb.ingest.formats.datasets.ssg_vqa_split import SPLITS, official_sources
    from graphkb.models.evaluation.vqa.calibration import calibrate
    from graphkb.models.training.vqa import frames, train
    from graphkb.qa.generation.dataset import split_operations
    from graphkb.qa.setting import lexicon_of

    names = train.NETWORKS if "all" in (networks or []) else networks or ["gnn"]

    def read(snapshot: "Snapshot") -> list[frames.Source]:
        if official:
            return official_sources(snapshot, official, most_frames * len(SPLITS["train"]))
        videos = [video.id for video in snapshot.videos]
        kept = [snapshot.video(name).id for name in hold_out] if hold_out else split_operations(videos, seed)["test"]
        note(f"Held out: {', '.join(kept) or 'nothing'}.")
        return frames.sample(
            snapshot, frames.runs_of(snapshot, [name for name in videos if name not in kept]), most_frames
        )

    with graphkb.connect() as kb:
        sources, recipe = kb.store.read(read), train.Recipe(wordings, epochs, calibrate, seed)
        note(f"Read {len(sources)} stored {'questions' if official else 'frames'}.")
        paths = train.train(output, names, sources, lexicon_of(kb.store.snapshot()), recipe, frames.Regions(kb.picture))
    show(f"Wrote {', '.join(map(str, paths))}. Next: graphkb eval vqa --model {output}")


def evaluate_vqa(
    model: Annotated[
        Path | None, Option(help="A folder written by `graphkb train vqa`. By default, the GNN that `ask` uses.")
    ] = None,
    videos: Annotated[
        list[str] | None, Option("--video", help="May be repeated. By default, all that the model did not train on.")
    ] = None,
    official: Official = None,
    split: Annotated[str, Option(help="test or validation: of SSG-VQA, and of the free-form questions.")] = "test",
    most_frames: Frames = 100,
    as_json: AsJson = False,
) -> None:
    """Score the GNN, and any baselines beside it, on generated and on free-form questions."""
    from graphkb.ingest.formats.datasets.ssg_vqa_split import official_questions
    from graphkb.models import checkpoint
    from graphkb.models.evaluation.vqa import evaluate
    from graphkb.models.training.vqa import frames
    from graphkb.models.training.vqa.train import NETWORKS
    from graphkb.models.vqa.engine import GnnEngine
    from graphkb.models.vqa.network import VqaCard
    from graphkb.qa.setting import lexicon_of
    from graphkb.records import video_key

    check_known(split, ("test", "validation"), "split")
    folder = model or checkpoint.vqa_folder()
    paths = [path for name in NETWORKS if (path := folder / f"{name}.safetensors").exists()]
    if not paths:
        raise InputError(f"{folder} holds no model written by `graphkb train vqa`.")
    seen = {video_key(name) for path in paths for name in checkpoint.read_card(path, VqaCard).training_operations}

    def read(snapshot: "Snapshot") -> dict[str, list[evaluate.Asked]]:
        if official:
            return {f"SSG-VQA {split}": official_questions(snapshot, official, split)}
        names = videos or [video.id for video in snapshot.videos if video_key(video.id) not in seen]
        if not names:
            raise InputError(
                "The store has no video that the model did not train on. Add one, or name one with --video."
            )
        return evaluate.generated(snapshot, frames.sample(snapshot, frames.runs_of(snapshot, names), most_frames))

    with graphkb.connect() as kb:
        tests = kb.store.read(read)
        sources = list({id(asked.source): asked.source for asked in next(iter(tests.values()))}.values())
        operations = sorted({source.run.video for source in sources})
        if trained := [name for name in operations if video_key(name) in seen]:
            note(f"{', '.join(trained)} were trained on, so the figures flatter the model.")
        rows = evaluate.score(paths, tests, lexicon_of(kb.store.snapshot()), frames.Regions(kb.picture))
    report: dict[str, Any] = {"operations": operations, "generated": rows, "free_form": []}
    if paths[0].stem == "gnn":
        # Only a graph with every kind of fact can be asked every question.
        whole = [source for source in sources if "anatomy" in source.run.covers]
        report["free_form"] = evaluate.score_written(GnnEngine.load(paths[0]), split, whole) if whole else []
    if as_json:
        return show_json(report)
    note(f"Operations: {', '.join(operations)}.")
    show_rows(rows)
    if report["free_form"]:
        show_rows(report["free_form"])
    if not official and not tests["end to end"]:
        note("There is no end-to-end figure, since no frame has both labels and a model run.")
