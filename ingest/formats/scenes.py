"""graphkb's own JSON Lines: one frame's scene graph on each line."""

import json
import math
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median_low
from typing import Any, get_args

from graphkb import cholec, vocabulary
from graphkb.errors import InputError
from graphkb.ingest.formats.coverage import Coverage
from graphkb.ingest.formats.datasets import cholect45, cholect50, ssg_vqa
from graphkb.ingest.formats.reading import Request, checked_time, limited, located, number, read_lines, unit_box
from graphkb.ingest.formats.replacing import replace_run
from graphkb.ingest.tracking import with_tracks
from graphkb.intervals import TOUCHING
from graphkb.records import ALL_FACTS, MODEL, Run, video_key
from graphkb.scene import LOCATIONS, PLACINGS, SPATIAL, Hidden, Relation, SceneGraph, SceneObject
from graphkb.times import LATEST_TIME, TICK

_GENERAL_SOURCES = ("visual-genome", "vrd")
_LATEST_STILL = 10**10  # unrelated stills are numbered in place of a time


def to_record(run: Run, scene: SceneGraph) -> dict[str, Any]:
    objects = [
        {"id": i, "name": item.name, "kind": item.kind, "box": item.box and list(item.box), "score": item.score}
        | ({} if item.track is None else {"track": item.track})
        # Only where the box does not imply it, so that an edited box takes its location along.
        | ({} if item.location == SceneObject(item.name, item.kind, item.box).location else {"location": item.location})
        for i, item in enumerate(scene.objects)
    ]
    relations = [relation._asdict() for relation in scene.relations]
    record = {"video": run.video, "source": run.source, "time": scene.time, "duration": scene.duration}
    record |= {"objects": objects, "relations": relations, "coverage": Coverage.of(run)._asdict()}
    return record | {"hidden": scene.hidden} if scene.hidden else record


def import_scenes(request: Request) -> None:
    ids: dict[str, str] = {}
    groups: dict[tuple[str, str], list[tuple[Path, int, str]]] = {}
    coverages: dict[tuple[str, str], Coverage] = {}
    for path in request.files([".jsonl", ".ndjson"]):
        for line_number, line in read_lines(path):
            with located(path, f"line {line_number}"):
                record = _parse(line)
                video, source = str(record.get("video") or path.stem), record.get("source") or "scenes"
                if not re.fullmatch(r"[\w.-]{1,60}", source):
                    raise ValueError("a source is up to 60 letters, digits, dots and hyphens")
                group = (video_key(video), source.lower())
                if isinstance(record.get("coverage"), dict):
                    stated = Coverage.from_record(record["coverage"])
                    if coverages.setdefault(group, stated) != stated:
                        raise ValueError("its coverage differs from that of the run's earlier lines")
            ids.setdefault(group[0], video)
            groups.setdefault(group, []).append((path, line_number, line))
    if not groups:
        raise InputError(f"{request.path} has no scenes.")
    chosen = dict(zip(ids, request.ids(ids.values()), strict=True))
    for (key, source), lines in groups.items():
        coverage = coverages.get((key, source))
        scenes = sorted(_read_run(lines, source, coverage), key=lambda scene: scene.time)
        _fill_durations(scenes, request.fps, source)
        run = (_with_new_classes(coverage, scenes) if coverage else _coverage_shown(source, scenes)).run(
            chosen[key], source
        )
        has_own_edges = run.stills or (coverage and source == ssg_vqa.SOURCE)
        if not has_own_edges and not any(edge.predicate in SPATIAL for scene in scenes for edge in scene.relations):
            for scene in scenes:
                scene.add_spatial_relations()
        replace_run(request, run, scenes if coverage or run.stills else with_tracks(scenes))


def _parse(line: str) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"this is not a whole JSON object ({error.msg} at column {error.colno})") from error


def _read_run(lines: list[tuple[Path, int, str]], source: str, coverage: Coverage | None) -> Iterator[SceneGraph]:
    seen: dict[float, int] = {}
    for path, line_number, line in lines:
        with located(path, f"line {line_number}"):
            scene = _scene(_parse(line), source in _GENERAL_SOURCES, coverage)
            if scene.time in seen:
                raise ValueError(f"time {scene.time:g} is also on line {seen[scene.time]}")
        seen[scene.time] = line_number
        yield scene


def _scene(record: dict[str, Any], general: bool, coverage: Coverage | None) -> SceneGraph:
    time = round(number(record["time"], "time", 0, _LATEST_STILL), 6)
    if not (general or (coverage and coverage.stills)):
        checked_time(time)
    duration = number(record["duration"], "duration", TICK, LATEST_TIME) if "duration" in record else 0.0
    if duration > 1:
        checked_time(time + duration)
    scene = SceneGraph(time, duration)
    scene.hidden = record.get("hidden")
    if scene.hidden is not None and (scene.hidden not in get_args(Hidden) or record["objects"]):
        raise ValueError("hidden is black or out_of_body, on a frame with no objects")
    places: dict[Any, int] = {}
    for i, item in enumerate(limited(record["objects"])):
        if places.setdefault(item.get("id", i), i) != i:
            raise ValueError(f"two objects have the id {item['id']}")
        scene.objects.append(_object(item, general, coverage))
    relations = {}
    for row in record.get("relations") or []:
        for end in (row["subject"], row["object"]):
            if end not in places:
                raise ValueError(f"a relation names object {end!r}, which is not in the frame")
        a, b = places[row["subject"]], places[row["object"]]
        predicate = _checked(vocabulary.snake_case(row["predicate"]))
        if not general:
            predicate, forward, _ = PLACINGS.get(predicate, (vocabulary.verb_name(predicate), True, False))
            a, b = (a, b) if forward else (b, a)
        if predicate != "null_verb":
            relations[a, predicate, b] = Relation(a, predicate, b, _score(row))
    scene.relations = list(relations.values())
    return scene


def _object(item: dict[str, Any], general: bool, coverage: Coverage | None) -> SceneObject:
    """A run that states its coverage is an export, whose classes, locations and tracks are taken as they are."""
    is_verbatim = general or (coverage and item["name"] in coverage.names)
    name = _checked(vocabulary.snake_case(item["name"]) if is_verbatim else vocabulary.object_name(item["name"]))
    kind = "thing" if general else item.get("kind") or vocabulary.kind_of(name)
    if kind not in ("instrument", "anatomy") and not (general or (coverage and item.get("kind") == "thing")):
        hint = "".join(f" Did you mean {near}?" for near in vocabulary.suggestions(name, vocabulary.OBJECTS)[:1])
        raise ValueError(f"'{name}' is not in the vocabulary.{hint} A new class needs a kind: instrument or anatomy")
    location, track = (item.get("location"), item.get("track")) if coverage else (None, None)
    if location not in (None, *LOCATIONS):
        raise ValueError(f"'{str(location)[:40]}' is not a location")
    box = None if item.get("box") is None else unit_box(item["box"])
    track = None if track is None else int(number(track, "track", 0, 2**31 - 1))
    return SceneObject(name, kind, box, _score(item), location, track)


def _checked(name: str) -> str:
    if not 0 < len(name) <= 100:
        raise ValueError("a name or predicate has 1 to 100 letters")
    return name


def _score(row: dict[str, Any]) -> float:
    return 1.0 if row.get("score") is None else number(row["score"], "score", 0, 1)


def _fill_durations(scenes: list[SceneGraph], fps: float | None, source: str) -> None:
    gaps = [round(after.time - before.time, 6) for before, after in pairwise(scenes)]
    step = median_low(gaps) if gaps else 1.0
    # Far-apart labels are sparse, and say nothing of the time between. Only a model samples slowly and evenly.
    if step > 1 and not (source == MODEL and len(gaps) > 1 and max(gaps) < 1.5 * min(gaps)):
        step = 1.0
    step = 1 / fps if fps else step
    for scene, gap in zip(scenes, [*gaps, math.inf], strict=True):
        if not scene.duration:
            scene.duration = gap if gap < 1.5 * step else step
        elif scene.duration > gap + TOUCHING:
            scene.duration = gap


def _with_new_classes(coverage: Coverage, scenes: list[SceneGraph]) -> Coverage:
    """Whoever adds a class of their own to an export has looked for it."""
    known = {*coverage.names, *vocabulary.OBJECTS}
    added = {o.name for s in scenes for i, o in enumerate(s.objects) if o.name not in known and _is_sighting(s, i)}
    return coverage._replace(names=coverage.names + sorted(added))


def _is_sighting(scene: SceneGraph, position: int) -> bool:
    item = scene.objects[position]
    return item.kind != "thing" and bool(item.box or position not in scene.implied())


def _coverage_shown(source: str, scenes: list[SceneGraph]) -> Coverage:
    """For a file that states none: it is known for our own sources, and otherwise what the file ever shows."""
    if source in _GENERAL_SOURCES:
        return Coverage(["boxes"], [], stills=True)
    seen = {(o.name, o.kind) for s in scenes for i, o in enumerate(s.objects) if _is_sighting(s, i)}
    boxes = any(item.box for scene in scenes for item in scene.objects)
    if source in (cholect45.SOURCE, cholect50.SOURCE):
        return Coverage(cholect45.COVERS + ["counts", "boxes"] * boxes, cholec.INSTRUMENTS)
    if source == ssg_vqa.SOURCE:
        return ssg_vqa.coverage_shown(scenes)
    kinds = {kind for _, kind in seen} | ({"instrument", "anatomy"} if source == MODEL else set())
    shown = {
        "instruments": "instrument" in kinds,
        "counts": True,
        "anatomy": "anatomy" in kinds,
        "boxes": boxes or source == MODEL,
        "actions": any(scene.actions for scene in scenes) or source == MODEL,
    }
    names = {name for name in vocabulary.COLOURS if vocabulary.kind_of(name) in kinds} | {name for name, _ in seen}
    return Coverage([fact for fact in ALL_FACTS if shown[fact]], sorted(names))
