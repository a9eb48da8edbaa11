"""Cholec80's tool files: a header of classes, then a frame number and a flag for each, once a second."""

import re
from collections.abc import Iterator
from itertools import pairwise
from math import inf
from pathlib import Path
from statistics import median_low

from graphkb.errors import InputError
from graphkb.ingest.formats.datasets import cholec80, numbered_rows
from graphkb.ingest.formats.datasets.numbered_rows import whole_number
from graphkb.ingest.formats.naming import check_default_procedure, checked_name
from graphkb.ingest.formats.reading import Request, checked_time, limited, located
from graphkb.ingest.formats.replacing import replace_run
from graphkb.names import snake_case
from graphkb.procedures import default_procedure
from graphkb.records import Run
from graphkb.scene import SceneGraph, SceneObject

_TOOL_WORD = re.compile(r"[-_]tools?$|^tools?[-_]", re.IGNORECASE)


def import_tools(request: Request) -> None:
    files = request.files([".txt", ".csv", ".tsv"], "tool_annotations", lambda path: bool(_TOOL_WORD.search(path.stem)))
    ids = request.ids(cholec80.video_id(_TOOL_WORD.sub("", path.stem)) for path in files)
    for path, video in zip(files, ids, strict=True):
        check_default_procedure(request, video, "Cholec80")
        names, scenes = read_tools(path, request.fps or cholec80.RATE)
        replace_run(request, Run(video, cholec80.SOURCE, ["instruments"], names), scenes)


def read_tools(path: Path, rate: float) -> tuple[list[str], Iterator[SceneGraph]]:
    lines = numbered_rows.split_lines(path)
    start, frame, columns = _header(path, lines)
    picked = ((number, [numbered_rows.cell(cells, i) for i in (frame, *columns)]) for number, cells in lines[start:])
    shown: dict[int, list[str]] = {}
    for place, index, cells in numbered_rows.by_frame(path, picked, lambda cells: _flag(cells[-1]) is not None):
        with located(path, place):
            checked_time(index / rate)
            if odd := [cell for cell in cells if _flag(cell) is None]:
                raise ValueError(f"a flag is 0 or 1, not '{odd[0][:40]}'")
        shown[index] = [name for name, cell in zip(columns.values(), cells, strict=True) if _flag(cell)]
    gaps = [after - before for before, after in pairwise(shown)]
    step = min(median_low(gaps or [rate]), max(rate, 1))  # a longer gap has no label
    scenes = (
        SceneGraph(round(index / rate, 6), min(gap, step) / rate, [SceneObject(name, "instrument") for name in names])
        for (index, names), gap in zip(shown.items(), [*gaps, inf], strict=True)
    )
    return list(columns.values()), scenes


def _flag(cell: str) -> int | None:
    return flag if (flag := whole_number(cell)) in (0, 1) else {"true": 1, "false": 0}.get(cell.lower())


def _header(path: Path, lines: list[numbered_rows.Line]) -> tuple[int, int, dict[int, str]]:
    """Where the rows start, which column numbers them, and the class of each column of flags."""
    procedure = default_procedure()
    for position, (number, cells) in enumerate(lines[:50]):
        names = [procedure.meaning("objects", cell) for cell in cells]
        frame = next((i for i, cell in enumerate(cells) if cholec80.FRAME_HEADING.fullmatch(snake_case(cell))), None)
        if frame is not None and procedure.instruments.keys() & names:
            body = [row for _, row in lines[position + 1 :] if whole_number(numbered_rows.cell(row, frame)) is not None]
            with located(path, f"line {number}"):
                columns = {
                    i: checked_name(name)
                    for i, name in enumerate(limited(names))
                    if name in procedure.instruments
                    or (name and i > frame and all(_flag(numbered_rows.cell(row, i)) is not None for row in body))
                }
                if len(set(columns.values())) < len(columns):
                    raise ValueError("two columns name one instrument")
                if any(any(row[len(cells) :]) for row in body):
                    raise ValueError("there are more columns than headings")
            return position + 1, frame, columns
    raise InputError(f"{path} has no header with the column Frame, and a column for each instrument.")
