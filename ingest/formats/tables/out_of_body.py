"""When the scope was outside the patient, from CSV or xlsx: a row for each interval."""

import re
from pathlib import Path
from typing import Any

from graphkb.errors import InputError, NotFoundError
from graphkb.ingest.formats.reading import Request, located
from graphkb.ingest.formats.tables import spreadsheets
from graphkb.ingest.formats.tables.columns import typed_column
from graphkb.ingest.formats.tables.spreadsheets import cell_text, text_at
from graphkb.intervals import Interval
from graphkb.records import Video, video_key
from graphkb.times import format_time, parse_time
from graphkb.vocabulary import snake_case

# Any other unit, such as frames or minutes, leaves the heading unknown, and so is never taken for seconds.
_HEADING = r"(out_?of_?body_|oob_|time_?|t_)?({})(_?(time|at))?(_in)?(_?(s|secs?|seconds|(hh?_)?mm?_ss))?"
_HEADINGS = [re.compile(_HEADING.format(words)) for words in ("start|begin|from", "end|stop|to|until|finish")]
_UNIT = re.compile(r"|s|secs?|seconds|(hh?_)?(mm?|min)_(ss?|sec)")
_LATEST = 16 * 3600  # 17:30 that a spreadsheet made 17:30:00 is likelier than so long an operation
_SPREADSHEET_HINT = "A spreadsheet turns mm:ss into hours and minutes, so write seconds or hh:mm:ss"


def import_intervals(request: Request) -> None:
    if request.fps is not None:
        raise InputError("Out-of-body times are seconds, mm:ss or hh:mm:ss, so --fps does not apply.")
    found: dict[str, tuple[str, list[Interval]]] = {}
    for path in request.files(spreadsheets.SUFFIXES):
        for video, times in _read(request, path):
            found.setdefault(video_key(video), (video, []))[1].extend(times)
    if not found:
        raise InputError(f"{request.path} has no intervals.")
    for video, (_, times) in zip(request.ids(name for name, _ in found.values()), found.values(), strict=True):
        try:
            request.before.video(video)
        except NotFoundError as error:
            if not request.before_ingest:
                raise NotFoundError(
                    f"{request.path}: {error} Nothing was imported. For videos still to come, pass --before-ingest."
                ) from error
        request.update.set_out_of_body(video, times, request.replace)


def _read(request: Request, path: Path) -> list[tuple[str, list[Interval]]]:
    table = spreadsheets.find_table(path, lambda names: all(_positions(names)), request.id_column, as_shown=True)
    if not table:
        raise InputError(f"{path} has no header with the columns start and end, in seconds, mm:ss or hh:mm:ss.")
    header, rows, ids = table.header, table.rows, table.id_position
    if any(len(found) > 1 for found in _positions(header)):
        raise InputError(f"{path} has several start or end columns. Give each interval a row of its own.")
    (first,), (last,) = _positions(header)
    for unit in (text_at(table.units, first), text_at(table.units, last)):
        if not _UNIT.fullmatch(snake_case(unit)):
            raise InputError(f"{path} gives times in '{unit}', below its header. Write seconds, mm:ss or hh:mm:ss.")
    if ids is None and (request.id_column or (request.id is None and not request.before.find_video(path.stem))):
        raise InputError(f"{path} has no column of video ids. Name it with --id-column, or name the video with --id.")
    # With no id to tell them apart, a row with both a start and an end is an interval, whatever else it says.
    rows = [
        (line, cells)
        for line, cells in rows
        if not table.is_summary(cells)
        or (not text_at(cells, ids) and all(text_at(cells, i)[:1].isdigit() for i in (first, last)))
    ]
    # A footnote is words in the first cell, with nothing beside them.
    rows = [row for row in rows if ids == 0 or any(map(cell_text, row[1][1:])) or cell_text(row[1][0])[:1].isdigit()]
    for line, cells in rows:
        with located(path, f"line {line}"):
            cells[:] = spreadsheets.filled_out(cells, header)
    starts, ends = (_times(path, header[i], [(line, cells[i]) for line, cells in rows]) for i in (first, last))
    if ends and max(ends.values()) < 1:
        raise InputError(f"{path}: every time is under a second, like a spreadsheet's fractions of a day.")
    found = []
    for line, cells in rows:
        with located(path, f"line {line}"):
            is_blank = line not in starts and line not in ends
            if is_blank and (ids is None or not 0 < len(cell_text(cells[ids])) <= 200):
                continue
            video = path.stem if ids is None else spreadsheets.video_id(cells[ids], header[ids])
            stored = request.before.find_video(request.id or video)
            if not is_blank:
                found.append((video, [_interval(starts.get(line), ends.get(line), stored)]))
            elif stored:  # it never leaves the body
                found.append((video, []))
    return found


def _positions(header: list[str]) -> list[list[int]]:
    return [[i for i, name in enumerate(header) if pattern.fullmatch(name)] for pattern in _HEADINGS]


def _times(path: Path, heading: str, cells: list[tuple[int, Any]]) -> dict[int, float]:
    filled = [(line, cell) for line, cell in cells if cell_text(cell)]
    clocks = {line: cell_text(cell).replace(",", ".") for line, cell in filled if ":" in cell_text(cell)}
    times = {}
    for line, value in sorted(
        (typed_column(path, heading, [row for row in filled if row[0] not in clocks]) | clocks).items()
    ):
        try:
            times[line] = round(parse_time(value if type(value) in (int, float) else str(value)), 6)
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from error
    return times


def _interval(start: float | None, end: float | None, stored: Video | None) -> Interval:
    if start is None or end is None:
        raise ValueError("an interval needs both a start and an end")
    if end <= start:
        raise ValueError(f"its end, {format_time(end)}, is not after its start, {format_time(start)}")
    if stored and stored.media_duration and start > stored.duration + 1:
        length = format_time(stored.duration)
        raise ValueError(f"it starts at {format_time(start)}, but {stored.id} ends at {length}. {_SPREADSHEET_HINT}")
    if end > max(_LATEST, stored.duration + 1 if stored else 0):
        raise ValueError(f"it ends at {format_time(end)}, later than any operation. {_SPREADSHEET_HINT}")
    return start, end
