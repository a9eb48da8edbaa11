"""CholecT45 triplet files: a row for each second, with its index and 100 flags."""

from collections.abc import Iterator
from pathlib import Path

from graphkb import cholec
from graphkb.cholec import Triplet
from graphkb.ingest.formats.datasets import numbered_rows
from graphkb.ingest.formats.naming import check_default_procedure
from graphkb.ingest.formats.reading import Request, checked_time, located
from graphkb.ingest.formats.replacing import replace_run
from graphkb.procedures import default_procedure
from graphkb.records import Run
from graphkb.scene import SceneGraph, SceneObject

SOURCE = "cholect45"
# Two graspers that do the same thing are one flag, so these labels cannot count.
COVERS = ["instruments", "actions"]


def import_triplets(request: Request) -> None:
    files, rate = request.files([".txt", ".csv", ".tsv"], "triplet", _is_triplet_file), request.fps or 1.0
    for path, video in zip(files, request.ids(path.stem for path in files), strict=True):
        check_default_procedure(request, video, "CholecT45")
        scenes = (_scene(index, triplets, rate) for index, triplets in read_triplets(path, rate))
        replace_run(request, Run(video, SOURCE, COVERS, cholec.INSTRUMENTS), scenes)


def read_triplets(path: Path, rate: float = 1.0) -> Iterator[tuple[int, list[Triplet]]]:
    lines = ((number, list(filter(None, cells))) for number, cells in numbered_rows.split_lines(path))
    for place, index, cells in numbered_rows.by_frame(path, lines, _are_flags):
        with located(path, place):
            checked_time(index / rate)
            if len(cells) != len(cholec.TRIPLETS):
                raise ValueError(f"expected an index and {len(cholec.TRIPLETS)} flags, found {len(cells)} flags")
            flags = {cell: numbered_rows.whole_number(cell) for cell in set(cells)}
            if odd := [cell for cell, flag in flags.items() if flag not in (0, 1)]:
                raise ValueError(f"a flag is 0 or 1, not '{min(odd)[:40]}'")
        yield index, [triplet for triplet, cell in zip(cholec.TRIPLETS, cells, strict=True) if flags[cell]]


def _is_triplet_file(path: Path) -> bool:
    return not (numbered_rows.is_other_file(path) or numbered_rows.PHASE_ENDING.search(path.stem))


def _are_flags(cells: list[str]) -> bool:
    return len(cells) > 9 and numbered_rows.whole_number(cells[-1]) in (0, 1)


def _scene(index: int, triplets: list[Triplet], rate: float) -> SceneGraph:
    objects = [SceneObject(triplet.instrument, "instrument") for triplet in triplets]
    scene = SceneGraph(round(index / rate, 6), 1 / rate, objects)
    for position, (_, verb, target) in enumerate(triplets):
        if verb and target:
            scene.add_action(position, verb, target, default_procedure().kind_of(target))
    return scene
