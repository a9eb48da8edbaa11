"""General scene graphs, from Visual Genome and VRD. A file is one video of stills: its nth image is at n s."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from graphkb.ingest.formats.reading import Request, limited, located, pick, read_json, unit_box
from graphkb.records import Run
from graphkb.scene import Relation, SceneGraph, SceneObject
from graphkb.vocabulary import snake_case

Named = tuple[str, Sequence[float]]  # a class and its xyxy box in pixels
Image = tuple[list[Named], list[tuple[int, str, int]], tuple[float, float] | None]
_LISTS = ("objects.json", "predicates.json", "image_data.json")


def import_visual_genome(request: Request) -> None:
    """The released scene_graphs.json, or the indexed form that has objects.json and predicates.json beside it."""
    files = graph_files(request.files([".json"]))
    for path, video in zip(files, request.ids(path.stem for path in files), strict=True):
        request.update.add_run(Run(video, "visual-genome", ["boxes"], [], True), read_visual_genome(path))


def import_vrd(request: Request) -> None:
    files = [path for path in request.files([".json"]) if path == request.path or path.name.startswith("annotations")]
    for path, video in zip(files, request.ids(path.stem for path in files), strict=True):
        request.update.add_run(Run(video, "vrd", ["boxes"], [], True), read_vrd(path))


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
    for position, entry in enumerate(entries):
        with located(path, f"image {position + 1}"):
            objects, relations, size = read(entry)
            # The picture is at least as large as its boxes reach, which is all that some files tell.
            width, height = (
                max([size[axis] if size else 1, *(box[axis + 2] for _, box in objects)]) for axis in (0, 1)
            )
            things = [SceneObject(_name(name), "thing", unit_box(box, width, height)) for name, box in limited(objects)]
            edges = sorted({Relation(a, _name(predicate), b) for a, predicate, b in relations})
        yield SceneGraph(float(position), 1.0, things, edges)


def _name(text: str) -> str:
    return snake_case(text)[:100] or "unnamed"


def _lists(path: Path) -> list[list[str]]:
    return [read_json(path.with_name(name)) for name in _LISTS[:2]]


def _indexed(path: Path) -> Callable[[Any], Image]:
    names, predicates = _lists(path)

    def read(entry: Any) -> Image:
        graph = entry[1] or {}
        objects = [(pick(names, item["cls"], "class"), item["bbox"]) for item in graph.get("objs", [])]
        places = range(len(objects))
        relations = [
            (
                pick(places, row["sub"], "object"),
                pick(predicates, index, "predicate"),
                pick(places, row["obj"], "object"),
            )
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
        objects: list[Named] = [(o["names"][0], (o["x"], o["y"], o["x"] + o["w"], o["y"] + o["h"])) for o in items]
        rows = entry["relationships"]
        relations = [(places[row["subject_id"]], row["predicate"], places[row["object_id"]]) for row in rows]
        return objects, relations, sizes.get(entry.get("image_id"))

    return read


def _vrd(path: Path) -> Callable[[Any], Image]:
    names, predicates = _lists(path)
    listing = path.with_name(f"{path.stem.removeprefix('annotations_')}_image_metadata.json")
    sizes = read_json(listing) if listing.exists() else {}

    def read(entry: Any) -> Image:
        image, rows = entry
        places: dict[Named, int] = {}

        def place(item: dict[str, Any]) -> int:
            top, bottom, left, right = item["bbox"]
            return places.setdefault((pick(names, item["category"], "class"), (left, top, right, bottom)), len(places))

        relations = [
            (place(row["subject"]), pick(predicates, row["predicate"], "predicate"), place(row["object"]))
            for row in rows
        ]
        return list(places), relations, (sizes[image]["width"], sizes[image]["height"]) if image in sizes else None

    return read
