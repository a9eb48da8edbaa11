"""General scene graphs, from Visual Genome and VRD. A file is one video of stills: its nth image is at n s."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from graphkb.ingest.formats.reading import Request, limited, located, number, pick, read_json, unit_box
from graphkb.ingest.formats.replacing import replace_run
from graphkb.names import snake_case
from graphkb.records import Run
from graphkb.scene import Relation, SceneGraph, SceneObject

log = logging.getLogger(__name__)
Named = tuple[str, Sequence[float]]  # a class and its xyxy box in pixels
Edge = tuple[int | None, str, int | None]  # an end is None if the image does not list it
Image = tuple[list[Named], list[Edge], tuple[float, float] | None]
_LISTS = ("objects.json", "predicates.json", "image_data.json")


def import_visual_genome(request: Request) -> None:
    """The released scene_graphs.json, or the indexed form that has objects.json and predicates.json beside it."""
    files = graph_files(request.files([".json"]))
    for path, video in zip(files, request.ids(path.stem for path in files), strict=True):
        replace_run(request, Run(video, "visual-genome", ["boxes"], [], True), read_visual_genome(path))


def import_vrd(request: Request) -> None:
    files = [path for path in request.files([".json"]) if path == request.path or path.name.startswith("annotations")]
    for path, video in zip(files, request.ids(path.stem for path in files), strict=True):
        replace_run(request, Run(video, "vrd", ["boxes"], [], True), read_vrd(path))


def graph_files(paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if path.name not in _LISTS]


def read_visual_genome(path: Path) -> Iterator[SceneGraph]:
    entries = read_json(path)
    with located(path):
        return _scenes(path, entries, _released(path) if isinstance(entries[0], dict) else _indexed(path))


def read_vrd(path: Path) -> Iterator[SceneGraph]:
    with located(path):
        entries = read_json(path).items()
    return _scenes(path, entries, _vrd(path))


def _scenes(path: Path, entries: Iterable[Any], read: Callable[[Any], Image]) -> Iterator[SceneGraph]:
    skipped = clipped = 0
    for position, entry in enumerate(entries):
        with located(path, f"image {position + 1}"):
            given, relations, size = read(entry)
            objects = [(name, _clipped(box)) for name, box in given]
            clipped += sum(list(old) != new for (_, old), (_, new) in zip(given, objects, strict=True))
            # The picture is at least as large as its boxes reach, which is all that some files tell.
            width, height = (
                max([size[axis] if size else 1, *(box[axis + 2] for _, box in objects)]) for axis in (0, 1)
            )
            things = [SceneObject(_name(name), "thing", unit_box(box, width, height)) for name, box in limited(objects)]
            whole = [
                Relation(a, _name(predicate), b) for a, predicate, b in relations if a is not None and b is not None
            ]
            skipped += len(relations) - len(whole)
        yield SceneGraph(float(position), 1.0, things, sorted(set(whole)))
    if skipped or clipped:
        log.warning("%s: skipped %d relations with a missing end, and clipped %d boxes.", path, skipped, clipped)


def _clipped(box: Sequence[Any]) -> list[float]:
    """With no negative edge, width or height."""
    left, top, right, bottom = (max(0.0, number(edge, "a box's edge", -math.inf, math.inf)) for edge in box)
    return [left, top, max(left, right), max(top, bottom)]


def _name(text: str) -> str:
    return snake_case(text)[:100] or "unnamed"


def _lists(path: Path) -> list[list[str]]:
    return [read_json(path.with_name(name)) for name in _LISTS[:2]]


def _indexed(path: Path) -> Callable[[Any], Image]:
    names, predicates = _lists(path)

    def read(entry: Any) -> Image:
        graph = entry[1] or {}
        objects = [(pick(names, item["cls"], "class"), item["bbox"]) for item in graph.get("objs", [])]
        places = {i: i for i in range(len(objects))}
        relations = [
            (places.get(row.get("sub")), pick(predicates, index, "predicate"), places.get(row.get("obj")))
            for row in graph.get("rels", [])
            for index in row["pred"]
        ]
        return objects, relations, None

    return read


def _released(path: Path) -> Callable[[Any], Image]:
    listing = path.with_name("image_data.json")
    sizes = {row["image_id"]: (row["width"], row["height"]) for row in read_json(listing)} if listing.exists() else {}

    def read(entry: Any) -> Image:
        items = entry["objects"]
        places = {item["object_id"]: i for i, item in enumerate(items)}
        objects: list[Named] = [
            ((o["names"] or [""])[0], (o["x"], o["y"], o["x"] + o["w"], o["y"] + o["h"])) for o in items
        ]
        rows = entry["relationships"]
        relations = [
            (places.get(row.get("subject_id")), row["predicate"], places.get(row.get("object_id"))) for row in rows
        ]
        return objects, relations, sizes.get(entry.get("image_id"))

    return read


def _vrd(path: Path) -> Callable[[Any], Image]:
    names, predicates = _lists(path)
    listing = path.with_name(f"{path.stem.removeprefix('annotations_')}_image_metadata.json")
    sizes = read_json(listing) if listing.exists() else {}

    def read(entry: Any) -> Image:
        image, rows = entry
        places: dict[Named, int] = {}

        def place(item: dict[str, Any] | None) -> int | None:
            if not item:
                return None
            top, bottom, left, right = item["bbox"]
            return places.setdefault((pick(names, item["category"], "class"), (left, top, right, bottom)), len(places))

        relations = [
            (place(row.get("subject")), pick(predicates, row["predicate"], "predicate"), place(row.get("object")))
            for row in rows
        ]
        return list(places), relations, (sizes[image]["width"], sizes[image]["height"]) if image in sizes else None

    return read
