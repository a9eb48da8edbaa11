"""CholecT50 JSON: for each labelled second, rows of 15 numbers, in which -1 means unknown."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from graphkb.cholec import Triplet
from graphkb.ingest.formats.datasets.cholec80 import merge_phases
from graphkb.ingest.formats.media import attach
from graphkb.ingest.formats.naming import check_default_procedure
from graphkb.ingest.formats.reading import Request, checked_time, limited, located, number, read_json, unit_box
from graphkb.ingest.formats.replacing import replace_phases, replace_run
from graphkb.ingest.media import images
from graphkb.ingest.tracking import with_tracks
from graphkb.procedures import default_procedure
from graphkb.records import Run
from graphkb.scene import Box, SceneGraph, SceneObject

SOURCE = "cholect50"
_ROW_LENGTH = 15
_meaning = default_procedure().meaning


@dataclass
class LabelledFrame:
    index: int
    rows: list[tuple[Triplet, Box | None]] = field(default_factory=list)
    phase: str | None = None


@dataclass
class Labels:
    rate: float
    instruments: list[str]
    frames: list[LabelledFrame]


def import_labels(request: Request) -> None:
    files = request.files([".json"], "labels")
    for path, video in zip(files, request.ids(path.stem for path in files), strict=True):
        check_default_procedure(request, video, "CholecT50")
        labels = read_labels(path, request.fps)
        rate = labels.rate
        covers = ["instruments", "actions"]
        if any(box for frame in labels.frames for _, box in frame.rows):
            covers += ["counts", "boxes"]
        scenes = with_tracks(_scene(frame, rate) for frame in labels.frames)
        replace_run(request, Run(video, SOURCE, covers, labels.instruments), scenes)
        pieces = ((frame.phase, frame.index / rate, (frame.index + 1) / rate) for frame in labels.frames if frame.phase)
        replace_phases(request, video, SOURCE, merge_phases(pieces))
        stored, folder = request.before.find_video(video), frames_folder(path)
        if not (stored and stored.parts) and folder.is_dir() and images.files_in(folder, images.SUFFIXES):
            attach(request, video, folder, rate)


def frames_folder(label_file: Path) -> Path:
    return label_file.resolve().parent.parent / "videos" / label_file.stem


def read_labels(path: Path, fps: float | None = None) -> Labels:
    document = read_json(path)
    with located(path):
        categories, annotations = document["categories"], document["annotations"].items()
        rate = fps or number(document.get("fps", 1), "fps", 0.001, 1000)
        instruments = [_meaning("objects", name) for name in categories["instrument"].values()]
    frames: dict[int, LabelledFrame] = {}
    for key, rows in annotations:
        with located(path, f"frame {key}"):
            index = int(number(int(key), "a frame index", 0, math.inf))
            checked_time(index / rate)
            frame = frames.setdefault(index, LabelledFrame(index))
            rows = limited(rows)
        for position, row in enumerate(rows, 1):
            with located(path, f"frame {key}, row {position}"):
                _add_row(frame, row, categories)
    return Labels(rate, instruments, [frames[index] for index in sorted(frames)])


def _add_row(frame: LabelledFrame, row: list[Any], categories: dict[str, dict[str, str]]) -> None:
    def name(category: str, column: int) -> str | None:
        if (value := number(row[column], f"the {category} id", -1, 10**6)) == -1:
            return None
        if f"{value:g}" not in categories[category]:
            raise ValueError(f"there is no {category} {value:g} in the file's categories")
        return categories[category][f"{value:g}"]

    if len(row) != _ROW_LENGTH:
        raise ValueError(f"a row has {_ROW_LENGTH} numbers, not {len(row)}")
    if phase := name("phase", 14):
        frame.phase = _meaning("phases", phase)
    parts, triplet = [name("instrument", 1), name("verb", 7), name("target", 8)], name("triplet", 0)
    instrument, verb, target = triplet.split(",") if triplet else parts
    if instrument:
        x, y, width, height = (number(value, "a box's edge", -1, 2) for value in row[3:7])
        box = None if -1 in (x, y, width, height) else unit_box((x, y, x + width, y + height))
        idle = Triplet(_meaning("objects", instrument))
        if verb and target and not verb.startswith("null") and not target.startswith("null"):
            frame.rows.append((Triplet(idle.instrument, _meaning("verbs", verb), _meaning("objects", target)), box))
        else:
            frame.rows.append((idle, box))


def _scene(frame: LabelledFrame, rate: float) -> SceneGraph:
    scene, positions = SceneGraph(round(frame.index / rate, 6), 1 / rate), []
    for triplet, box in frame.rows:
        item = SceneObject(triplet.instrument, "instrument", box)
        # Rows with the same box are one instrument doing two things.
        if box is None or item not in scene.objects:
            scene.objects.append(item)
        positions.append(scene.objects.index(item) if box else len(scene.objects) - 1)
    scene.add_spatial_relations()
    for position, ((_, verb, target), _) in zip(positions, frame.rows, strict=True):
        if verb and target:
            scene.add_action(position, verb, target, default_procedure().kind_of(target))
    return scene
