"""Labels for the relation models, from the store or from a folder of the public sets."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from graphkb.cholec import Triplet
from graphkb.errors import InputError, NotFoundError
from graphkb.ingest.formats.datasets import cholect45, cholect50, visual_genome
from graphkb.ingest.media.images import ImageFolder
from graphkb.models.training import splits
from graphkb.models.training.labels import public_sets, samples
from graphkb.models.training.relations.examples import Example, Row, SurgicalLabels, Timeline, rows_of
from graphkb.records import PictureReader, Run, video_key
from graphkb.scene import SceneGraph
from graphkb.store.snapshot import Snapshot
from graphkb.store.store import Store

log = logging.getLogger(__name__)
MOST_PICTURES = 4000
Labels = SurgicalLabels | dict[splits.Split, list[SceneGraph]]


def stored_labels(store: Store, videos: Sequence[str], source: str | None, picture: PictureReader) -> Labels:
    """Surgical labels if there are any, and otherwise general scene graphs."""

    def read(snapshot: Snapshot) -> Labels:
        runs = _labelled_runs(snapshot, videos, source)
        if surgical := [run for run in runs if "actions" in run.covers and run.instruments]:
            return _surgical_labels(snapshot, surgical, picture)
        return split_pictures([scene for run in runs for scene in snapshot.scenes(run)])

    return store.read(read)


def _labelled_runs(snapshot: Snapshot, videos: Sequence[str], source: str | None) -> list[Run]:
    """For each video, its longest run of labelled relations."""
    snapshot.check_source(source)
    runs = []
    for video in map(snapshot.video, videos) if videos else snapshot.videos:
        fitting = [
            run
            for run in video.runs
            if (run.source == source if source else not run.is_model) and ("actions" in run.covers or not run.names)
        ]
        if fitting:
            runs.append(max(fitting, key=lambda run: ("boxes" in run.covers, run.frames)))
        elif videos:
            raise InputError(f"{video.id} has no labelled actions or relations{f' from {source}' if source else ''}.")
    if not runs:
        raise InputError("The store has no labelled actions or relations. Import some, or name a folder of data sets.")
    return runs


def _surgical_labels(snapshot: Snapshot, runs: Sequence[Run], picture: PictureReader) -> SurgicalLabels:
    """Every frame informs the prior. Pictures are taken evenly, from the videos that have media."""
    labels = SurgicalLabels()
    pictured = [run for run in runs if snapshot.video(run.video).parts]
    for run in runs:
        operation = operation_name(run.video)
        frames = [(scene.time, rows_of(scene)) for scene in snapshot.scenes(run)]
        labels.timelines[operation] = Timeline.of((time, [triplet for triplet, _ in rows]) for time, rows in frames)
        if run.stills:
            labels.timelines[operation].transitions.clear()
        frames = [frame for frame in frames if frame[1]] if run in pictured else []
        before, problem = len(labels.examples), None
        for time, rows in frames[:: 1 + len(frames) * len(pictured) // MOST_PICTURES]:
            try:
                image = Image.open(BytesIO(picture(run.video, time, False)))
                labels.examples.append(Example(operation, time, samples.held(np.asarray(image)), rows))
            except NotFoundError as error:
                problem = error
        if len(labels.examples) > before:
            labels.scored.append(operation)
        elif problem:
            log.warning("%s Its labels only inform the prior.", problem)
    return labels


def operation_name(video: str) -> str:
    """As the detector's card names it, so that evaluation can tell what the detector trained on."""
    number = re.fullmatch(r"vid(\d+)", video_key(video))
    return splits.cholec80(int(number[1])) if number else video


def public_labels(root: Path) -> SurgicalLabels:
    labels = SurgicalLabels(list(_cholect50(root / "cholect50/labels")))
    if not labels.examples:
        raise InputError(f"{root} has no cholect50 folder with boxed labels and their frames.")
    labels.scored = sorted({example.operation for example in labels.examples})
    seconds = {
        _operation(path): dict(cholect45.read_triplets(path)) for path in sorted(root.glob("cholect45/triplet/*.txt"))
    }
    labels.timelines = {operation: Timeline.of(rows.items()) for operation, rows in seconds.items()}
    labels.examples += _joined_tips(root / "cholec80-tips/images", seconds)
    return labels


def public_graphs(root: Path, name: str) -> dict[splits.Split, list[SceneGraph]]:
    """VRD keeps its own test set. Visual Genome comes with no split."""
    if name == "vrd":
        rest, test = (list(visual_genome.read_vrd(root / f"vrd/annotations_{part}.json")) for part in ("train", "test"))
        return {"train": [s for i, s in enumerate(rest) if i % 10], "validation": rest[::10], "test": test}
    files = visual_genome.graph_files(sorted((root / name).glob("*.json")))
    if not files:
        raise InputError(f"{root} has no {name} folder with scene graphs.")
    return split_pictures([scene for path in files for scene in visual_genome.read_visual_genome(path)])


def split_pictures(scenes: Sequence[SceneGraph]) -> dict[splits.Split, list[SceneGraph]]:
    """Unrelated pictures: seven, one and two of every ten."""
    places: dict[splits.Split, Sequence[int]] = {"train": range(7), "validation": [7], "test": [8, 9]}
    return {split: [scene for i, scene in enumerate(scenes) if i % 10 in own] for split, own in places.items()}


def _operation(path: Path) -> str:
    return splits.cholec80(int(re.findall(r"\d+", path.stem)[0]))


def _cholect50(labels: Path) -> Iterator[Example]:
    for path in sorted(labels.glob("*.json")):
        folder = ImageFolder(cholect50.frames_folder(path))
        files = dict(zip(folder.times, folder.files, strict=True))
        for frame in cholect50.read_labels(path).frames:
            if any(box for _, box in frame.rows) and frame.index in files:
                yield Example(_operation(path), frame.index, samples.read_image(files[frame.index]), frame.rows)


def _joined_tips(images: Path, seconds: dict[str, dict[int, list[Triplet]]]) -> Iterator[Example]:
    """Boxes from one set and triplets from another, wherever an instrument has just one triplet that second."""
    for path in sorted(images.glob("*.jpg")):
        second = int(path.stem.rpartition("_")[2])
        triplets = seconds.get(_operation(path), {}).get(second, [])
        tips = public_sets.yolo_tips(path) if triplets else []
        boxed, named = Counter(name for name, _ in tips), Counter(triplet.instrument for triplet in triplets)
        rows: list[Row] = [
            (t, tuple(box))
            for name, box in tips
            for t in triplets
            if t.instrument == name and boxed[name] == named[name] == 1
        ]
        if rows:
            yield Example(_operation(path), second, samples.read_image(path), rows)
