"""graphkb's own JSON Lines: one frame's scene graph on each line."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median_low
from typing import Any, get_args

from graphkb import cholec, vocabulary
from graphkb.errors import InputError
from graphkb.ingest.formats import cholect45, cholect50, ssg_vqa
from graphkb.ingest.formats.reading import LATEST_TIME, Request, limited, located, number, read_lines, unit_box
from graphkb.ingest.tracking import with_tracks
from graphkb.records import ALL_FACTS, MODEL, Run, video_key
from graphkb.scene import PLACINGS, SPATIAL, Hidden, Relation, SceneGraph, SceneObject

_GENERAL_SOURCES = ("visual-genome", "vrd")


def to_record(run: Run, scene: SceneGraph) -> dict[str, Any]:
    objects = [
        {"id": i, "name": item.name, "box": item.box and list(item.box), "score": item.score}
        for i, item in enumerate(scene.objects)
    ]
    relations = [relation._asdict() for relation in scene.relations]
    record = {"video": run.video, "source": run.source, "time": scene.time, "objects": objects, "relations": relations}
    return record | {"hidden": scene.hidden} if scene.hidden else record


def import_scenes(request: Request) -> None:
    ids: dict[str, str] = {}
    groups: dict[tuple[str, str], list[tuple[Path, int, str]]] = {}
    for path in request.files([".jsonl", ".ndjson"]):
        for line_number, line in read_lines(path):
            with located(path, f"line {line_number}"):
                record = _parse(line)
                video, source = str(record.get("video") or path.stem), record.get("source") or "scenes"
                if not re.fullmatch(r"[\w.-]{1,60}", source):
                    raise ValueError("a source is up to 60 letters, digits, dots and hyphens")
            ids.setdefault(video_key(video), video)
            groups.setdefault((video_key(video), source.lower()), []).append((path, line_number, line))
    if not groups:
        raise InputError(f"{request.path} has no scenes.")
    chosen = dict(zip(ids, request.ids(ids.values()), strict=True))
    for (key, source), lines in groups.items():
        scenes = sorted(_read_run(lines, source), key=lambda scene: scene.time)
        _fill_durations(scenes, request.fps, source)
        run = _describe(chosen[key], source, scenes)
        if not run.stills and not any(edge.predicate in SPATIAL for scene in scenes for edge in scene.relations):
            for scene in scenes:
                scene.add_spatial_relations()
        request.update.add_run(run, scenes if run.stills else with_tracks(scenes))


def _parse(line: str) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"this is not a whole JSON object ({error.msg} at column {error.colno})") from error


def _read_run(lines: list[tuple[Path, int, str]], source: str) -> Iterator[SceneGraph]:
    seen: dict[float, int] = {}
    for path, line_number, line in lines:
        with located(path, f"line {line_number}"):
            scene = _scene(_parse(line), source in _GENERAL_SOURCES)
            if scene.time in seen:
                raise ValueError(f"time {scene.time:g} is also on line {seen[scene.time]}")
        seen[scene.time] = line_number
        yield scene


def _scene(record: dict[str, Any], general: bool) -> SceneGraph:
    time = round(number(record["time"], "time", 0, LATEST_TIME), 6)
    scene = SceneGraph(time, number(record["duration"], "duration", 0.001, 3600) if "duration" in record else 0.0)
    scene.hidden = record.get("hidden")
    if scene.hidden is not None and (scene.hidden not in get_args(Hidden) or record["objects"]):
        raise ValueError("hidden is black or out_of_body, on a frame with no objects")
    places: dict[Any, int] = {}
    for i, item in enumerate(limited(record["objects"])):
        if places.setdefault(item.get("id", i), i) != i:
            raise ValueError(f"two objects have the id {item['id']}")
        name = _checked(vocabulary.snake_case(item["name"]) if general else vocabulary.object_name(item["name"]))
        kind = "thing" if general else item.get("kind") or vocabulary.kind_of(name)
        if not general and kind not in ("instrument", "anatomy"):
            hint = "".join(f" Did you mean {near}?" for near in vocabulary.suggestions(name, vocabulary.OBJECTS)[:1])
            raise ValueError(
                f"'{name}' is not in the vocabulary.{hint} A new class needs a kind: instrument or anatomy"
            )
        box = None if item.get("box") is None else unit_box(item["box"])
        scene.objects.append(SceneObject(name, kind, box, _score(item)))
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
    for scene, gap in zip(scenes, [*gaps, float("inf")], strict=True):
        scene.duration = min(scene.duration, gap) if scene.duration else gap if gap < 1.5 * step else step


def _describe(video: str, source: str, scenes: list[SceneGraph]) -> Run:
    """What the run covers: known for our own sources, and otherwise what the file ever shows."""
    if source in _GENERAL_SOURCES:
        return Run(video, source, ["boxes"], [], stills=True)
    seen = {(o.name, o.kind) for s in scenes for i, o in enumerate(s.objects) if o.box or i not in s.implied()}
    boxes = any(item.box for scene in scenes for item in scene.objects)
    if source in (cholect45.SOURCE, cholect50.SOURCE):
        return Run(video, source, cholect45.COVERS + ["counts", "boxes"] * boxes, cholec.INSTRUMENTS)
    if source == ssg_vqa.SOURCE:
        return Run(video, source, list(ALL_FACTS), ssg_vqa.NAMES)
    kinds = {kind for _, kind in seen} | ({"instrument", "anatomy"} if source == MODEL else set())
    shown = {
        "instruments": "instrument" in kinds,
        "counts": True,
        "anatomy": "anatomy" in kinds,
        "boxes": boxes or source == MODEL,
        "actions": any(scene.actions for scene in scenes) or source == MODEL,
    }
    names = {name for name in vocabulary.COLOURS if vocabulary.kind_of(name) in kinds} | {name for name, _ in seen}
    return Run(video, source, [fact for fact in ALL_FACTS if shown[fact]], sorted(names))
