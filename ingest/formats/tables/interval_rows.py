"""Tables with a row for each interval of a video: out-of-body time, phases and events."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from graphkb.errors import InputError
from graphkb.ingest.formats.reading import Request, located
from graphkb.ingest.formats.tables import spreadsheets
from graphkb.ingest.formats.tables.columns import MISSING, typed_column
from graphkb.ingest.formats.tables.spreadsheets import Row, Table, cell_text, text_at
from graphkb.intervals import Interval
from graphkb.names import snake_case
from graphkb.records import Video, video_key
from graphkb.times import format_time, parse_time

Headings = Mapping[str, Sequence[str]]  # for each further column, the patterns of its heading, the likeliest first
# Any other unit, such as minutes, leaves the heading unknown, and so is never taken for seconds.
_UNITS = {
    "seconds": r"s|secs?|seconds|(hh?_)?(mm?|min)_(ss?|sec)(_(ms|sss|fff))?|ss_msec",
    "milliseconds": r"ms|msec|milliseconds",
    "frames": r"frames?(_?(no|nr|number|idx|index))?",
}
_EDGES = {
    "start": "start|begin|from|onset|first(?=_?frame)",
    "end": "end|stop|to|until|finish|offset|last(?=_?frame)",
    "duration": "duration",
}
_HEADING = r"(out_?of_?body_|oob_|phase_|event_|time_?|t_|(?P<frame>frame_?))?({})(_?(time|at))?(_in)?_?(?P<unit>{})?"
_HEADINGS = {edge: re.compile(_HEADING.format(words, "|".join(_UNITS.values()))) for edge, words in _EDGES.items()}
_PLAINLY_DECIMAL = re.compile(r"[\d.]+,\d\d?|[\d,]+\.\d\d?")
_LATEST = 16 * 3600  # 17:30 that a spreadsheet made 17:30:00 is likelier than so long an operation
_HINT = "Frame numbers need --fps. A spreadsheet turns mm:ss into hours and minutes, so write seconds or hh:mm:ss"


class IntervalRow(NamedTuple):
    path: Path
    line: int
    video: str
    time: Interval | None  # None if the row gives no times
    values: dict[str, str]  # of the further columns that the table has

    @property
    def place(self) -> tuple[Path, str]:
        return self.path, f"line {self.line}"


def read_videos(request: Request, headings: Headings) -> dict[str, list[IntervalRow]]:
    """The rows of every table in the request, by the id that they are to be stored under."""
    found: dict[str, list[IntervalRow]] = {}
    for path in request.files(spreadsheets.SUFFIXES):
        for row in _read(request, path, headings):
            found.setdefault(video_key(row.video), []).append(row)
    if not found:
        raise InputError(f"{request.path} has no intervals.")
    return dict(zip(request.ids(rows[0].video for rows in found.values()), found.values(), strict=True))


def _read(request: Request, path: Path, headings: Headings) -> Iterator[IntervalRow]:
    table = spreadsheets.find_table(path, _is_header, request.id_column, as_shown=True)
    if not table:
        raise InputError(f"{path} has no header with the columns start and end, in seconds, mm:ss or hh:mm:ss.")
    header, ids = table.header, table.id_position
    if ids is None and (request.id_column or (request.id is None and not request.before.find_video(path.stem))):
        raise InputError(f"{path} has no column of video ids. Name it with --id-column, or name the video with --id.")
    first = _time_column(path, header, "start", request.fps)
    last = _time_column(path, header, "end" if _positions(header, "end") else "duration", request.fps)
    further = _further_columns(path, header, headings)
    rows = _interval_rows(table, (first, last), list(further.values()))
    for line, cells in rows:
        with located(path, f"line {line}"):
            cells[:] = spreadsheets.filled_out(cells, header)
    starts, ends = (_times(path, table, rows, pair, request.fps) for pair in ((first, last), (last, first)))
    if not _positions(header, "end"):
        ends = {line: round(starts.get(line, 0) + duration, 6) for line, duration in ends.items()}
    if ends and max(ends.values()) < 1 and not request.fps:
        raise InputError(f"{path}: every time is under a second, like a spreadsheet's fractions of a day.")
    for line, cells in rows:
        is_blank = line not in starts and line not in ends
        if is_blank and (ids is not None and not 0 < len(cell_text(cells[ids])) <= 200):
            continue
        with located(path, f"line {line}"):
            video = path.stem if ids is None else _video(request, cells[ids], header[ids])
            stored = request.before.find_video(request.id or video)
            time = None if is_blank else _interval(starts.get(line), ends.get(line), stored)
        yield IntervalRow(path, line, video, time, {name: _unescaped(cells[i]) for name, i in further.items()})


def _is_header(names: list[str]) -> bool:
    return bool(_positions(names, "start") and (_positions(names, "end") or _positions(names, "duration")))


def _positions(header: list[str], edge: str) -> dict[int, str]:
    """The columns for one edge of an interval, with the unit that each heading names."""
    matches = ((i, _HEADINGS[edge].fullmatch(name)) for i, name in enumerate(header))
    return {i: match["unit"] or ("frames" if match["frame"] else "") for i, match in matches if match}


def _time_column(path: Path, header: list[str], edge: str, fps: float | None) -> int:
    found = _positions(header, edge)
    fitting = [i for i, unit in found.items() if unit.startswith("frame") == bool(fps)] or list(found)
    if len(fitting) > 1:
        raise InputError(f"{path} has several start or end columns. Give each interval a row of its own.")
    return fitting[0]


def _further_columns(path: Path, header: list[str], headings: Headings) -> dict[str, int]:
    columns = {}
    for name, patterns in headings.items():
        matches = ([i for i, heading in enumerate(header) if re.fullmatch(pattern, heading)] for pattern in patterns)
        found = next(filter(None, matches), [])
        if len(found) > 1:
            raise InputError(f"{path} has several {name} columns: {', '.join(header[i] for i in found)}. Keep one.")
        if found:
            columns[name] = found[0]
    return columns


def _interval_rows(table: Table, edges: tuple[int, int], labels: list[int]) -> list[Row]:
    """Without totals and footnotes."""

    def is_total(cells: list[Any]) -> bool:
        # With no id to tell them apart, a row with a start and an end is an interval, whatever a remark in it says.
        has_times = all(text_at(cells, i)[:1].isdigit() for i in edges)
        is_remark = next(i for i, cell in enumerate(cells) if cell_text(cell)) not in labels
        return table.is_summary(cells) and not (has_times and is_remark and not text_at(cells, table.id_position))

    def is_footnote(cells: list[Any]) -> bool:
        return table.id_position != 0 and not any(map(cell_text, cells[1:])) and not cell_text(cells[0])[:1].isdigit()

    return [row for row in table.rows if not (is_total(row[1]) or is_footnote(row[1]))]


def _rate(path: Path, table: Table, position: int, fps: float | None) -> float:
    """How many of a column's units make a second."""
    heading, below = table.headings[position], text_at(table.units, position)
    text = snake_case(below) or next(filter(None, (_positions(table.header, e).get(position) for e in _EDGES)), "")
    unit = next((name for name, pattern in _UNITS.items() if re.fullmatch(pattern, text)), None)
    if text and not unit:
        raise InputError(f"{path} gives times in '{below}', below its header. Write seconds, mm:ss or hh:mm:ss.")
    if unit == "frames" and not fps:
        raise InputError(f"{path}: the columns start and end count frames. Give their rate with --fps.")
    if fps and unit not in (None, "frames"):
        raise InputError(f"{path}: {heading} is in {unit}, so --fps does not apply.")
    return fps or (1000 if unit == "milliseconds" else 1)


def _times(path: Path, table: Table, rows: list[Row], columns: tuple[int, int], fps: float | None) -> dict[int, float]:
    """Those in the first of the two columns. The other may tell whether 1.300 has a decimal point."""
    position = columns[0]
    heading, rate = table.header[position], _rate(path, table, position, fps)
    filled = [(line, cells[position]) for line, cells in rows if cell_text(cells[position])]
    clocks = {line: cell_text(cell).replace(",", ".") for line, cell in filled if ":" in cell_text(cell)}
    telling = [(0, cells[i]) for i in columns for _, cells in rows if _PLAINLY_DECIMAL.fullmatch(cell_text(cells[i]))]
    numbers = typed_column(path, heading, [*(row for row in filled if row[0] not in clocks), *telling[:1]])
    numbers.pop(0, None)
    times = {}
    for line, value in sorted((numbers | clocks).items()):
        try:
            count = parse_time(value if type(value) in (int, float) else str(value))
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from error
        if rate != 1 and (line in clocks or (fps and not count.is_integer())):
            what = "a frame number, so --fps does not apply" if fps else "in milliseconds"
            raise InputError(f"{path}, line {line}: {value} is not {what}.")
        times[line] = round((count + heading.startswith("last")) / rate, 6)  # a last frame is part of its interval
    return times


def _unescaped(cell: Any) -> str:
    """Exports put an apostrophe before what a spreadsheet would run."""
    text = cell_text(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return "" if text.lower() in MISSING else re.sub(r"^'(?=[=+\-@])", "", text)


def _video(request: Request, cell: Any, heading: str) -> str:
    name = spreadsheets.video_id(_unescaped(cell) or cell, heading)
    # An id may itself end as a video file's name does.
    return cell_text(cell) if cell_text(cell) != name and request.before.find_video(cell_text(cell)) else name


def _interval(start: float | None, end: float | None, stored: Video | None) -> Interval:
    if start is None or end is None:
        raise ValueError("an interval needs both a start and an end")
    if end <= start:
        raise ValueError(f"its end, {format_time(end)}, is not after its start, {format_time(start)}")
    if stored and stored.media_duration and start > stored.duration + 1:
        length = format_time(stored.duration)
        raise ValueError(f"it starts at {format_time(start)}, but {stored.id} ends at {length}. {_HINT}")
    if end > max(_LATEST, stored.duration + 1 if stored else 0):
        raise ValueError(f"it ends at {format_time(end)}, later than any operation. {_HINT}")
    return start, end
