"""Tables with a row for each interval of a video: out-of-body time, phases and events."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from graphkb.errors import InputError
from graphkb.ingest.formats.reading import Request, located
from graphkb.ingest.formats.tables import spreadsheets
from graphkb.ingest.formats.tables.columns import MISSING
from graphkb.ingest.formats.tables.sheets import Row, table_files
from graphkb.ingest.formats.tables.spreadsheets import Table, cell_text, text_at
from graphkb.ingest.formats.tables.time_columns import has_edge, read_times, time_columns
from graphkb.intervals import Interval
from graphkb.records import Video, video_key
from graphkb.times import format_time

Headings = Mapping[str, Sequence[str]]  # for each further column, the patterns of its heading, the likeliest first
_LATEST = 16 * 3600  # 17:30 that a spreadsheet made 17:30:00 is likelier than so long an operation
_HINT = "Frame numbers need --fps. A spreadsheet turns mm:ss into hours and minutes, so write seconds or hh:mm:ss"


class IntervalRow(NamedTuple):
    where: str  # its file, and its sheet if there are several
    line: int
    video: str
    time: Interval | None  # None if the row gives no times. In a table of starts, it has no length.
    values: dict[str, str]  # of the further columns that the table has

    @property
    def place(self) -> tuple[str, str]:
        return self.where, f"line {self.line}"


def read_videos(request: Request, headings: Headings, needs_ends: bool = True) -> dict[str, list[IntervalRow]]:
    """The rows of every table in the request, by the id that they are to be stored under."""

    def is_header(names: list[str]) -> bool:
        if not has_edge(names, "start"):
            return False
        if has_edge(names, "end") or has_edge(names, "duration"):
            return True
        patterns = (pattern for own in headings.values() for pattern in own)
        return not needs_ends and any(re.fullmatch(pattern, name) for pattern in patterns for name in names)

    found: dict[str, list[IntervalRow]] = {}
    for path in table_files(request):
        if not (tables := spreadsheets.find_tables(path, is_header, request.id_column, as_shown=True)):
            raise InputError(f"{path} has no header with the columns start and end, in seconds, mm:ss or hh:mm:ss.")
        for table in tables:
            for row in _read(request, table, _only_video(request, path, table, tables), headings):
                found.setdefault(video_key(row.video), []).append(row)
    if not found:
        raise InputError(f"{request.path} has no intervals.")
    return dict(zip(request.ids(rows[0].video for rows in found.values()), found.values(), strict=True))


def _only_video(request: Request, path: Path, table: Table, tables: list[Table]) -> str:
    """A table with no column of ids is named by its file, or among several sheets, by its sheet."""
    if table.id_position is not None:
        return ""
    if any(other.sheet != table.sheet for other in tables):
        if request.id_column or not (request.before_ingest or request.before.find_video(table.sheet)):
            raise InputError(f"{table.where} has no column of video ids, and is not named after a stored video.")
        return table.sheet
    if request.id_column or (request.id is None and not request.before.find_video(path.stem)):
        raise InputError(f"{path} has no column of video ids. Name it with --id-column, or name the video with --id.")
    return path.stem


def _read(request: Request, table: Table, only_video: str, headings: Headings) -> Iterator[IntervalRow]:
    where, header, ids = table.where, table.header, table.id_position
    edges, further = time_columns(table, request.fps), _further_columns(where, header, headings)
    first, last = edges["start"], list(edges.values())[-1]
    rows = _interval_rows(request, table, (first, last), list(further.values()))
    for line, cells in rows:
        with located(where, f"line {line}"):
            cells[:] = spreadsheets.filled_out(cells, header)
    if first == last:
        _check_no_ends(table, rows, {ids, first, *further.values()})
    starts, ends = (read_times(table, rows, pair, request.fps) for pair in ((first, last), (last, first)))
    if "duration" in edges:
        ends = {line: round(starts.get(line, 0) + duration, 6) for line, duration in ends.items()}
    if ends and max(ends.values()) < 1 and not request.fps and (first != last or any(ends.values())):
        raise InputError(f"{where}: every time is under a second, like a spreadsheet's fractions of a day.")
    for line, cells in rows:
        is_blank = line not in starts and line not in ends
        if is_blank and (ids is not None and not 0 < len(cell_text(cells[ids])) <= 200):
            continue
        with located(where, f"line {line}"):
            video = only_video if ids is None else _video(request, cells[ids], header[ids])
            stored = request.before.find_video(request.id or video)
            time = None if is_blank else _interval(starts.get(line), ends.get(line), stored, first != last)
        yield IntervalRow(where, line, video, time, {name: _unescaped(cells[i]) for name, i in further.items()})


def _check_no_ends(table: Table, rows: list[Row], known: set[int | None]) -> None:
    """A table of starts has no other times, which could be ends under a heading that is not known."""
    for i, heading in enumerate(table.headings):
        if i not in known and heading and spreadsheets.has_numbers([cells[i] for _, cells in rows]):
            raise InputError(
                f"{table.where} has no column called end. If '{heading}' is it, rename it. If not, remove it."
            )


def _further_columns(where: str, header: list[str], headings: Headings) -> dict[str, int]:
    columns = {}
    for name, patterns in headings.items():
        matches = ([i for i, heading in enumerate(header) if re.fullmatch(pattern, heading)] for pattern in patterns)
        found = next(filter(None, matches), [])
        if len(found) > 1:
            raise InputError(f"{where} has several {name} columns: {', '.join(header[i] for i in found)}. Keep one.")
        if found:
            columns[name] = found[0]
    return columns


def _interval_rows(request: Request, table: Table, edges: tuple[int, int], labels: list[int]) -> list[Row]:
    """Without totals and footnotes."""

    def is_data(cells: list[Any]) -> bool:
        # With no id to tell them apart, a row with a start and an end is an interval, whatever a remark in it says.
        has_times = all(text_at(cells, i)[:1].isdigit() for i in edges)
        is_remark = next(i for i, cell in enumerate(cells) if cell_text(cell)) not in labels
        name = text_at(cells, table.id_position)
        return bool(request.before.find_video(name)) if name else has_times and is_remark

    def is_footnote(cells: list[Any]) -> bool:
        return table.id_position != 0 and not any(map(cell_text, cells[1:])) and not cell_text(cells[0])[:1].isdigit()

    return [row for row in table.without_summaries(is_data) if not is_footnote(row[1])]


def _unescaped(cell: Any) -> str:
    """Exports put an apostrophe before what a spreadsheet would run."""
    text = cell_text(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return "" if text.lower() in MISSING else re.sub(r"^'(?=[=+\-@])", "", text)


def _video(request: Request, cell: Any, heading: str) -> str:
    name = spreadsheets.video_id(_unescaped(cell) or cell, heading)
    # An id may itself end as a video file's name does.
    return cell_text(cell) if cell_text(cell) != name and request.before.find_video(cell_text(cell)) else name


def _interval(start: float | None, end: float | None, stored: Video | None, has_end: bool) -> Interval:
    if start is None or end is None:
        raise ValueError("an interval needs both a start and an end")
    if has_end and end <= start:
        raise ValueError(f"its end, {format_time(end)}, is not after its start, {format_time(start)}")
    if stored and stored.media_duration and start > stored.duration + 1:
        length = format_time(stored.duration)
        raise ValueError(f"it starts at {format_time(start)}, but {stored.id} ends at {length}. {_HINT}")
    if end > max(_LATEST, stored.duration + 1 if stored else 0):
        raise ValueError(f"it ends at {format_time(end)}, later than any operation. {_HINT}")
    return start, end
