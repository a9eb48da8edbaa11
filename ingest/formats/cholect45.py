"""CholecT45 triplet files: a row for each second, with its index and 100 flags."""

from collections.abc import Iterator
from pathlib import Path

from graphkb import cholec, vocabulary
from graphkb.cholec import Triplet
from graphkb.ingest.formats.reading import Request, located, numbered_rows
from graphkb.records import Run
from graphkb.scene import SceneGraph, SceneObject

SOURCE = "cholect45"
# Two graspers that do the same thing are one flag, so these labels cannot count.
COVERS = ["instruments", "actions"]
_FLAGS = {"0": False, "1": True, "0.0": False, "1.0": True}


def import_triplets(request: Request) -> None:
    files = request.files([".txt", ".csv", ".tsv"], "triplet")
    for path, video in zip(files, request.ids(path.stem for path in files), strict=True):
        scenes = (_scene(index, triplets, request.fps or 1.0) for index, triplets in read_triplets(path))
        request.update.add_run(Run(video, SOURCE, COVERS, cholec.INSTRUMENTS), scenes)


def read_triplets(path: Path) -> Iterator[tuple[int, list[Triplet]]]:
    for place, index, cells in numbered_rows(path, lambda cells: len(cells) > 9 and cells[-1] in _FLAGS):
        with located(path, place):
            if len(cells) != len(cholec.TRIPLETS):
                raise ValueError(f"expected an index and {len(cholec.TRIPLETS)} flags, found {len(cells)} flags")
            if odd := set(cells) - _FLAGS.keys():
                raise ValueError(f"a flag is 0 or 1, not '{min(odd)[:40]}'")
        yield index, [triplet for triplet, cell in zip(cholec.TRIPLETS, cells, strict=True) if _FLAGS[cell]]


def _scene(index: int, triplets: list[Triplet], rate: float) -> SceneGraph:
    objects = [SceneObject(triplet.instrument, "instrument") for triplet in triplets]
    scene = SceneGraph(round(index / rate, 6), 1 / rate, objects)
    for position, (_, verb, target) in enumerate(triplets):
        if verb and target:
            scene.add_action(position, verb, target, vocabulary.kind_of(target))
    return scene
