"""Labels for the relation models, from the store or from a folder of the public sets."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from io import BytesIO
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image

from graphkb.cholec import Triplet
from graphkb.errors import InputError, NotFoundError
from graphkb.ingest.formats.datasets import cholect45, cholect50, visual_genome
from graphkb.ingest.media.images import ImageFolder
from graphkb.ingest.training_folder import CholecFolder
from graphkb.ingest.training_footage import stored_hold_out
from graphkb.models.training import splits
from graphkb.models.training.frames.labels import varied
from graphkb.models.training.labels import public_sets, samples
from graphkb.models.training.relations.examples import Example, Row, SurgicalLabels, Timeline, rows_of
from graphkb.records import Need, PictureReader, Run
from graphkb.scene import SceneGraph
from graphkb.store.snapshot import Snapshot
from graphkb.store.store import Store

log = logging.getLogger(__name__)
MOST_PICTURES = 4000
Labels = SurgicalLabels | dict[splits.Split, list[SceneGraph]]


def stored_labels(
    store: Store,
    videos: Sequence[str],
    source: str | None,
    picture: PictureReader,
    hold_out: Sequence[str] = (),
    pictures: int = MOST_PICTURES,
) -> Labels:
    """Surgical labels if there are any, and otherwise general scene graphs."""

    def read(snapshot: Snapshot) -> Labels:
        held_out = stored_hold_out(snapshot, hold_out)
        runs = _labelled_runs(snapshot, videos, source, held_out)
        if surgical := [run for run in runs if "actions" in run.covers and run.instruments]:
            return replace(_surgical_labels(snapshot, surgical, picture, pictures), held_out=held_out)
        return split_pictures([scene for run in runs for scene in snapshot.scenes(run)])

    return store.read(read)


def _labelled_runs(
    snapshot: Snapshot, videos: Sequence[str], source: str | None, held_out: frozenset[str]
) -> list[Run]:
    """For each video, its longest run of labelled relations."""
    snapshot.check_source(source)
    runs = []
    for video in map(snapshot.video, videos) if videos else snapshot.videos:
        fitting = [
            run
            for run in video.runs
            if (run.source == source if source else not run.is_model) and ("actions" in run.covers or not run.names)
        ]
        if splits.operation_of(video.id) in held_out:
            continue
        if fitting:
            runs.append(max(fitting, key=lambda run: ("boxes" in run.covers, run.frames)))
        elif videos:
            raise InputError(f"{video.id} has no labelled actions or relations{f' from {source}' if source else ''}.")
    if not runs:
        raise InputError("The store has no labelled actions or relations. Import some, or name a folder of data sets.")
    return runs


def _surgical_labels(snapshot: Snapshot, runs: Sequence[Run], picture: PictureReader, most: int) -> SurgicalLabels:
    """Every frame informs the prior. Pictures are taken evenly, from the videos that have media."""
    labels = SurgicalLabels()
    pictured = [run for run in runs if snapshot.video(run.video).parts]
    for run in runs:
        operation = splits.operation_of(run.video)
        frames = [(scene.time, _labelled_rows(run, scene)) for scene in snapshot.scenes(run)]
        labels.timelines[operation] = Timeline.of((time, [triplet for triplet, _ in rows]) for time, rows in frames)
        if run.stills:
            labels.timelines[operation].transitions.clear()
        frames = [frame for frame in frames if frame[1]] if run in pictured else []
        before, problem = len(labels.examples), None
        for time, rows in frames[:: 1 + len(frames) * len(pictured) // most]:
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


def _labelled_rows(run: Run, scene: SceneGraph) -> list[Row]:
    """An instrument is idle only where the labels looked for its actions."""
    return [row for row in rows_of(scene) if row[0].verb or run.meets(Need.of("actions", names=[row[0].instrument]))]


def public_labels(
    root: Path, hold_out: Sequence[str] = (), frame_labels: bool = False, pictures: int = MOST_PICTURES
) -> SurgicalLabels:
    """frame_labels: CholecT50's triplets with no boxes too, which are also taken when there is nothing else."""
    held_out, folder = splits.held_out(hold_out, splits.PUBLIC), CholecFolder(root)
    unused = held_out | {splits.DEMONSTRATION}

    def used(pattern: str) -> list[Path]:
        return [path for path in sorted(root.glob(pattern)) if _operation(path) not in unused]

    labels = SurgicalLabels(list(_cholect50(used("cholect50/labels/*.json"))), held_out=held_out)
    labels.scored = sorted({example.operation for example in labels.examples})
    unboxed = {}
    if frame_labels or not labels.examples:
        unboxed = {
            name: folder.triplets(name) for name in folder.with_triplets if name not in {*unused, *labels.scored}
        }
    if not labels.examples and not unboxed:
        raise InputError(f"{root} has no CholecT50 labels to use, such as cholect50/labels/VID01.json.")
    seconds = {_operation(path): dict(cholect45.read_triplets(path)) for path in used("cholect45/triplet/*.txt")}
    for operation, frames in unboxed.items():
        seconds[operation] = {second: [triplet for triplet, _ in rows] for second, rows in frames.items()}
    labels.timelines = {operation: Timeline.of(rows.items()) for operation, rows in seconds.items()}
    labels.examples += _joined_tips(root / "cholec80-tips/images", seconds)
    joined = list(_joined_footage(folder, unboxed, labels.examples, pictures))
    labels.examples += joined
    labels.scored = labels.scored or sorted({example.operation for example in joined})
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


def _cholect50(labels: Sequence[Path]) -> Iterator[Example]:
    for path in labels:
        boxed = [frame for frame in cholect50.read_labels(path).frames if any(box for _, box in frame.rows)]
        if not boxed:
            continue
        folder = ImageFolder(cholect50.frames_folder(path))
        files = dict(zip(folder.times, folder.files, strict=True))
        for frame in boxed:
            if frame.index in files:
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


def _joined_footage(
    folder: CholecFolder, triplets: dict[str, dict[int, list[Row]]], taken: Sequence[Example], most: int
) -> Iterator[Example]:
    """Pictures from any set, for seconds that have triplets and no example yet."""
    done = {(example.operation, example.time) for example in taken}
    recordings = {
        name: found for name, own in triplets.items() if own and (found := folder.recording(name, max(own) + 1))
    }
    moments = [
        (name, time, rows)
        for name, recording in recordings.items()
        for time in recording.times()
        if (rows := triplets[name].get(int(time))) and (name, int(time)) not in done
    ]
    chosen = varied(moments, lambda moment: (moment[0], frozenset(triplet for triplet, _ in moment[2])), most)
    for name, own in groupby(chosen, key=lambda moment: moment[0]):
        for time, image in recordings[name].pictures([time for _, time, _ in own]):
            yield Example(name, time, image, triplets[name][int(time)])
