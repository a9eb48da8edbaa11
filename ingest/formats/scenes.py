"""graphkb's own JSON Lines: one frame's scene graph on each line."""

import json
import math
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median_low
from typing import Any, get_args

from graphkb import cholec, intervals
from graphkb.errors import InputError
from graphkb.ingest.formats.coverage import Coverage
from graphkb.ingest.formats.datasets import cholect45, cholect50, ssg_vqa
from graphkb.ingest.formats.naming import checked_name, kind_meant, note_own_names, source_name
from graphkb.ingest.formats.reading import Request, checked_time, limited, located, number, read_lines, unit_box
from graphkb.ingest.formats.replacing import check_same_labels, replace_run
from graphkb.ingest.tracking import with_tracks
from graphkb.intervals import TOUCHING
from graphkb.names import snake_case, suggestions
from graphkb.procedures import Procedure
from graphkb.records import ALL_FACTS, MODEL, Run, video_key
from graphkb.scene import LOCATIONS, PLACINGS, SPATIAL, Hidden, Relation, SceneGraph, SceneObject
from graphkb.timeline.views import OUT_OF_BODY
from graphkb.times import LATEST_INDEX, LATEST_TIME, TICK

_GENERAL_SOURCES = ("visual-genome", "vrd")
_NO_SOURCE = "scenes"
_FROM_BOXES = "boxes"
Sighting = tuple[str, str]  # a class and its kind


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
    derived = SceneGraph(scene.time, objects=scene.objects)
    derived.add_spatial_relations()
    if set(derived.relations) == {edge for edge in scene.relations if edge.predicate in SPATIAL}:
        record["spatial"] = _FROM_BOXES  # so that an edited box takes its edges along too
    return record | {"hidden": scene.hidden} if scene.hidden else record


def import_scenes(request: Request) -> None:
    ids: dict[str, str] = {}
    groups: dict[tuple[str, str], list[tuple[Path, int, str]]] = {}
    coverages: dict[tuple[str, str], Coverage] = {}
    names_the_default = bool(request.source)
    for path in request.files([".jsonl", ".ndjson"]):
        for line_number, line in read_lines(path):
            with located(path, f"line {line_number}"):
                record = _parse(line)
                video = str(record.get("video") or path.stem)
                group = (video_key(video), request.source or source_name(record.get("source") or _NO_SOURCE))
                names_the_default |= record.get("source") == _NO_SOURCE
                if isinstance(record.get("coverage"), dict):
                    stated = Coverage.from_record(record["coverage"])
                    if coverages.setdefault(group, stated) != stated:
                        raise ValueError("its coverage differs from that of the run's earlier lines")
            ids.setdefault(group[0], video)
            groups.setdefault(group, []).append((path, line_number, line))
    if not groups:
        raise InputError(f"{request.path} has no scenes.")
    chosen = dict(zip(ids, request.ids(ids.values()), strict=True))

    def store(run: Run, scenes: list[SceneGraph], is_export: bool) -> None:
        if run.source == _NO_SOURCE and not names_the_default:
            check_same_labels(request, run, scenes)
        _store(request, run, scenes, is_export)

    # What a source looked for in one video, it looked for in all of this import's.
    seen: dict[tuple[str, str], set[Sighting]] = {}
    unstated: list[tuple[str, str, Procedure, list[SceneGraph]]] = []
    for (key, source), lines in groups.items():
        video, coverage = chosen[key], coverages.get((key, source))
        procedure = request.update.procedure_of(video)
        if coverage:
            coverage = coverage._replace(names=[_own_name(procedure, name) for name in coverage.names])
        scenes = sorted(_read_run(lines, procedure, source, coverage), key=lambda scene: scene.time)
        _fill_durations(scenes, request.fps, source)
        shown = _sightings(scenes)
        if source not in _GENERAL_SOURCES:
            note_own_names(
                request, procedure, "objects", (o.name for s in scenes for o in s.objects if o.kind != "thing")
            )
            note_own_names(request, procedure, "verbs", (edge.predicate for scene in scenes for edge in scene.actions))
        if coverage:
            # Whoever adds a class of their own to an export has looked for it.
            added = {name for name, _ in shown}.difference(coverage.names, procedure.objects)
            store(coverage._replace(names=coverage.names + sorted(added)).run(video, source), scenes, True)
        else:
            seen.setdefault((source, procedure.name), set()).update(shown)
            unstated.append((video, source, procedure, scenes))
    for video, source, procedure, scenes in unstated:
        coverage = _coverage_shown(procedure, source, scenes, seen[source, procedure.name])
        store(coverage.run(video, source), scenes, False)


def _store(request: Request, run: Run, scenes: list[SceneGraph], is_export: bool) -> None:
    has_own_edges = run.stills or (is_export and run.source == ssg_vqa.SOURCE)
    if not has_own_edges and not any(edge.predicate in SPATIAL for scene in scenes for edge in scene.relations):
        for scene in scenes:
            scene.add_spatial_relations()
    stored = request.before.find_video(run.video)
    if stored and (old := stored.recorded_by(run.source)) and any(scene.hidden == OUT_OF_BODY for scene in scenes):
        # An export leaves out what is hidden, and importing it again must not erase that.
        hidden = stored.out_of_body or []
        kept = {
            s.time: s for s in request.before.scenes(old) if intervals.overlaps(hidden, s.time, s.time + s.duration)
        }
        scenes = [kept.get(scene.time, scene) if scene.hidden == OUT_OF_BODY else scene for scene in scenes]
    replace_run(request, run, scenes if is_export or run.stills else with_tracks(scenes))


def _parse(line: str) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"this is not a whole JSON object ({error.msg} at column {error.colno})") from error


def _read_run(
    lines: list[tuple[Path, int, str]], procedure: Procedure, source: str, coverage: Coverage | None
) -> Iterator[SceneGraph]:
    seen: dict[float, int] = {}
    for path, line_number, line in lines:
        with located(path, f"line {line_number}"):
            scene = _scene(_parse(line), procedure, source in _GENERAL_SOURCES, coverage)
            if scene.time in seen:
                raise ValueError(f"time {scene.time:g} is also on line {seen[scene.time]}")
        seen[scene.time] = line_number
        yield scene


def _scene(record: dict[str, Any], procedure: Procedure, general: bool, coverage: Coverage | None) -> SceneGraph:
    time = round(number(record["time"], "time", 0, LATEST_INDEX), 6)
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
        if "id" in item and places.setdefault(item["id"], i) != i:
            raise ValueError(f"two objects have the id {item['id']}")
        scene.objects.append(_object(item, procedure, general, coverage))
    from_boxes = record.get("spatial") == _FROM_BOXES
    if not (places and from_boxes):  # an object added to an export must not inherit the edges of one that was deleted
        places = {i: i for i, item in enumerate(record["objects"]) if "id" not in item} | places
    relations = {}
    for row in record.get("relations") or []:
        predicate, ends = checked_name(snake_case(row["predicate"])), (row["subject"], row["object"])
        if not general:
            predicate, forward, _ = PLACINGS.get(predicate, (procedure.label("verbs", predicate), True, False))
            ends = ends if forward else ends[::-1]
        missing = [end for end in ends if end not in places]
        # An instrument that is deleted from an export takes its actions along.
        if from_boxes and (predicate in SPATIAL or ends[0] in missing):
            continue
        if missing:
            raise ValueError(f"a relation names object {missing[0]!r}, which is not in the frame")
        if predicate != "null_verb":
            a, b = (places[end] for end in ends)
            relations[a, predicate, b] = Relation(a, predicate, b, _score(row))
    scene.relations = list(relations.values())
    if from_boxes:
        scene.add_spatial_relations()
    return scene


def _own_name(procedure: Procedure, text: str) -> str:
    """A name that is in snake case already is an export's, and stays as it is."""
    return text if text == snake_case(text) else procedure.label("objects", text)


def _object(item: dict[str, Any], procedure: Procedure, general: bool, coverage: Coverage | None) -> SceneObject:
    """A run that states its coverage is an export, whose classes, locations and tracks are taken as they are."""
    is_verbatim = general or (coverage and item["name"] in coverage.names)
    name = checked_name(snake_case(item["name"]) if is_verbatim else procedure.label("objects", item["name"]))
    kind = "thing" if general else item.get("kind") or kind_meant(procedure, name)
    if kind not in ("instrument", "anatomy") and not (general or (coverage and item.get("kind") == "thing")):
        hint = "".join(f" Did you mean {near}?" for near in suggestions(name, procedure.objects)[:1])
        problem = (
            f"'{str(kind)[:40]}' is not a kind."
            if item.get("kind")
            else f"{procedure.name} has no class '{name}'.{hint}"
        )
        raise ValueError(f"{problem} A new class needs a kind: instrument or anatomy")
    location, track = (item.get("location"), item.get("track")) if coverage else (None, None)
    if location not in (None, *LOCATIONS):
        raise ValueError(f"'{str(location)[:40]}' is not a location")
    box = None if item.get("box") is None else unit_box(item["box"])
    track = None if track is None else int(number(track, "track", 0, 2**31 - 1))
    return SceneObject(name, kind, box, _score(item), location, track)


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


def _sightings(scenes: list[SceneGraph]) -> set[Sighting]:
    return {
        (item.name, item.kind)
        for scene in scenes
        for i, item in enumerate(scene.objects)
        if item.kind != "thing" and (item.box or i not in scene.implied())
    }


def _coverage_shown(procedure: Procedure, source: str, scenes: list[SceneGraph], seen: set[Sighting]) -> Coverage:
    """For a file that states none: it is known for our own sources, and otherwise what the file ever shows."""
    if source in _GENERAL_SOURCES:
        return Coverage(["boxes"], [], stills=True)
    boxes = any(item.box for scene in scenes for item in scene.objects)
    if source in (cholect45.SOURCE, cholect50.SOURCE):
        return Coverage(cholect45.COVERS + ["counts", "boxes"] * boxes, cholec.INSTRUMENTS)
    if source == ssg_vqa.SOURCE:
        return ssg_vqa.coverage_shown(scenes)
    names, kinds = {name for name, _ in seen}, {kind for _, kind in seen}
    shown = {
        "instruments": "instrument" in kinds,
        "counts": True,
        "anatomy": "anatomy" in kinds,
        "boxes": boxes,
        "actions": any(scene.actions for scene in scenes),
    }
    # Whoever labels one instrument labels them all, but people box only the organs that they study.
    implied = procedure.boxed if source == MODEL else procedure.instruments if shown["instruments"] else ()
    # Labels that call a class by another of its words do not say that it is absent.
    names |= set(implied) - {procedure.meaning("objects", name) for name in names}
    return Coverage([fact for fact in ALL_FACTS if shown[fact] or source == MODEL], sorted(names))
