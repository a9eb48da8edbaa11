"""SSG-VQA scene graph files (Yuan et al. 2024, CAMMA).

relationships[name][i] lists the objects that are <name> of object i. Two names differ from ours: "within"
lists the objects that contain i, and a verb lists the targets of instrument i.
"""

import json
import re
from collections.abc import Iterable
from functools import reduce
from pathlib import Path
from typing import Any, get_args

from graphkb import cholec
from graphkb.errors import InputError
from graphkb.files import file_name
from graphkb.ingest.formats.coverage import Coverage
from graphkb.ingest.formats.naming import check_default_procedure, checked_name, kind_meant
from graphkb.ingest.formats.reading import Request, checked_time, limited, located, pick, read_json, unit_box
from graphkb.ingest.tracking import with_tracks
from graphkb.names import snake_case
from graphkb.procedures import Kind, default_procedure
from graphkb.qa.generation import ssg_questions
from graphkb.records import ALL_FACTS, Need, Run
from graphkb.scene import LOCATIONS, Hidden, Relation, SceneGraph, SceneObject, centre
from graphkb.times import TICK

SOURCE = ssg_questions.SOURCE
WIDTH, HEIGHT = 430, 240
_DATA = json.loads(Path(__file__).with_suffix(".json").read_bytes())
NAMES: list[str] = _DATA["classes"]
_SPELLINGS: dict[str, str] = _DATA["spellings"]  # theirs, where it is not ours
_OWN_LOCATION = "graphkb_location"  # where it is not their cell, so that generated questions still hold after an import
_OWN_INFO = "graphkb"  # what their format cannot say: the coverage, objects with no box, and why a frame is empty
# Their name: our predicate, and whether our edge runs from i to the listed object.
_LISTS = {
    "left": ("left_of", False),
    "right": ("left_of", True),
    "above": ("above", False),
    "below": ("above", True),
    "within": ("within", True),
    "horizontal": ("horizontal", True),
    "vertical": ("vertical", True),
}


def import_graphs(request: Request) -> None:
    videos: dict[str, dict[int, Path]] = {}
    for path in request.files([".json"], "scene_graph"):
        if not (match := re.fullmatch(r"(.+)_(\d+)", path.stem)):
            raise InputError(f"{path} should be named VIDEO_SECOND.json, such as VID01_262.json.")
        videos.setdefault(match[1], {})[int(match[2])] = path
    for files, video in zip(videos.values(), request.ids(videos), strict=True):
        check_default_procedure(request, video, "SSG-VQA")
        read = [_read_scene(path, second) for second, path in files.items()]
        scenes = {scene.time: scene for scene, _ in read}
        coverages = [coverage for _, coverage in read if coverage]
        # A file is one frame, so importing it adds to the frames that are there.
        stored = None if request.replace else request.before.find_video(video)
        if earlier := stored and stored.run_for(Need(), SOURCE):
            kept = {scene.time: scene for scene in request.before.scenes(earlier) if scene.time not in scenes}
            scenes |= kept
            coverages += [Coverage.of(earlier)] if kept else []
        if not all(coverage for _, coverage in read):
            coverages.append(coverage_shown(list(scenes.values())))
        run = reduce(Coverage.shared_with, coverages).run(video, SOURCE)
        ordered = (scenes[time] for time in sorted(scenes))
        request.update.add_run(run, ordered if run.stills else with_tracks(ordered))


def coverage_shown(scenes: list[SceneGraph]) -> Coverage:
    """Their graphs cover everything. Triplets with never a box are labels of another kind, in their layout."""
    if any(scene.actions for scene in scenes) and not any(item.box for scene in scenes for item in scene.objects):
        return Coverage(["actions"], list(cholec.INSTRUMENTS))
    return Coverage(list(ALL_FACTS), NAMES)


def in_our_spelling(text: str) -> str:
    for ours, theirs in _SPELLINGS.items():
        text = text.replace(theirs, ours)
    return text


def _read_scene(path: Path, second: int) -> tuple[SceneGraph, Coverage | None]:
    document, scene = read_json(path), SceneGraph(float(second))
    with located(path):
        (theirs,) = document["scenes"]
        objects = limited(theirs["objects"])
        own = document.get("info", {}).get(_OWN_INFO)
    procedure = default_procedure()
    name_of = procedure.label if own else procedure.meaning  # our exports hold users' own names
    for position, item in enumerate(objects):
        with located(path, f"object {position}"):
            name, location = (
                checked_name(name_of("objects", item["component"])),
                item.get(_OWN_LOCATION, item.get("location")),
            )
            if location not in (None, *LOCATIONS):
                raise ValueError(f"'{location}' is not a location")
            kind = procedure.kind_of(name)
            if kind == "thing":
                kind = "instrument" if item["type"] == "instrument" else "anatomy"
            scene.objects.append(SceneObject(name, kind, unit_box(item["bbox"], WIDTH, HEIGHT), location=location))
    with located(path, "relationships"):
        relations = set()
        for name, lists in theirs.get("relationships", {}).items():
            predicate, forward = _LISTS.get(name, (name_of("verbs", name), True))
            if name not in _LISTS and not own and predicate not in (*procedure.verbs, "null_verb"):
                raise ValueError(f"'{name}' is not a spatial relation or a verb")
            for i, listed in enumerate(lists if predicate != "null_verb" else []):
                for j in listed:
                    ends = [pick(range(len(objects)), end, "object") for end in ((i, j) if forward else (j, i))]
                    relations.add(Relation(ends[0], predicate, ends[1]))
        scene.relations = sorted(relations)
    with located(path):
        coverage = _read_own_info(scene, own) if own else None
        if not (coverage and coverage.stills):
            checked_time(second)
    with located(path, "info.triplet"):
        for triplet in document.get("info", {}).get("triplet", []):
            if triplet.count(",") != 2:
                raise ValueError(f"'{triplet}' is not instrument,verb,target")
            if "null" not in triplet:
                instrument, verb, target = triplet.split(",")
                _add_triplet(
                    scene,
                    name_of("objects", instrument),
                    name_of("verbs", verb),
                    name_of("objects", target),
                )
    return scene, coverage


def _read_own_info(scene: SceneGraph, own: dict[str, Any]) -> Coverage:
    for name, kind in limited(own["unboxed"]):
        if kind not in get_args(Kind):
            raise ValueError(f"'{kind}' is not a kind of object")
        scene.objects.append(SceneObject(snake_case(name), kind))
    if own["hidden"] not in (None, *get_args(Hidden)):
        raise ValueError("hidden is black or out_of_body")
    scene.hidden = own["hidden"]
    return Coverage.from_record(own["coverage"])


def write_scenes(folder: Path, run: Run, scenes: Iterable[SceneGraph]) -> int:
    """One file for each second that has a frame. Returns how many."""
    folder.mkdir(parents=True, exist_ok=True)
    written: set[int] = set()
    for scene in scenes:
        if (second := int(scene.time + TICK)) not in written:
            written.add(second)
            name = f"{file_name(run.video)}_{second}"
            (folder / f"{name}.json").write_text(json.dumps(_document(name, run, scene)))
    return len(written)


def _add_triplet(scene: SceneGraph, instrument: str, verb: str, target: str) -> None:
    """The triplets also name actions that have no edge, because an end has no box."""
    names = [item.name for item in scene.objects]
    if any((names[a], predicate, names[b]) == (instrument, verb, target) for a, predicate, b, _ in scene.relations):
        return
    if instrument not in names:
        scene.objects.append(SceneObject(instrument, "instrument"))
        names.append(instrument)
    busy = {action.subject for action in scene.actions}
    position = min((i for i, name in enumerate(names) if name == instrument), key=lambda i: i in busy)
    scene.add_action(position, verb, target, kind_meant(default_procedure(), target))


def _document(name: str, run: Run, scene: SceneGraph) -> dict[str, Any]:
    objects: list[dict[str, Any]] = []
    positions = {}
    for i, item in sorted(enumerate(scene.objects), key=lambda pair: pair[1].kind == "instrument"):
        if item.box:
            positions[i] = len(objects)
            box = [round(edge * side) for edge, side in zip(item.box, (WIDTH, HEIGHT) * 2, strict=True)]
            x, y = centre((box[0], box[1], box[2], box[3]))
            # Their grid has two rows.
            cell = f"{'top' if y < HEIGHT / 2 else 'bottom'}-{('left', 'mid', 'right')[min(2, int(3 * x / WIDTH))]}"
            component = _SPELLINGS.get(item.name, item.name)
            objects.append({"bbox": box, "component": component, "type": item.kind, "center": [x, y], "location": cell})
            if item.location != cell:
                objects[-1][_OWN_LOCATION] = item.location
    lists: dict[str, list[list[int]]] = {}
    for subject, predicate, other, _ in scene.relations:
        if subject in positions and other in positions:
            theirs = [(key, forward) for key, (ours, forward) in _LISTS.items() if ours == predicate]
            for key, forward in theirs or [(predicate, True)]:
                i, j = (subject, other) if forward else (other, subject)
                lists.setdefault(key, [[] for _ in objects])[positions[i]].append(positions[j])
    relationships = {key: [sorted(listed) for listed in lists[key]] for key in sorted(lists)}
    triplets = [f"{scene.objects[a].name},{verb},{scene.objects[b].name}" for a, verb, b, _ in scene.actions]
    described = positions.keys() | scene.implied()
    unboxed = [[item.name, item.kind] for i, item in enumerate(scene.objects) if i not in described]
    own = {"coverage": Coverage.of(run)._asdict(), "unboxed": unboxed, "hidden": scene.hidden}
    return {
        "scenes": [{"objects": objects, "image_filename": name, "relationships": relationships}],
        "info": {"split": "new", "image_index": 0, "image_filename": [name], "triplet": triplets, _OWN_INFO: own},
    }
