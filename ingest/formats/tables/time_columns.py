"""The columns that hold an interval's start and end, and the times in them."""

import logging
import re

from graphkb.errors import InputError
from graphkb.ingest.formats.tables.columns import MISSING, typed_column
from graphkb.ingest.formats.tables.sheets import Row
from graphkb.ingest.formats.tables.spreadsheets import Table, cell_text, text_at
from graphkb.names import snake_case
from graphkb.times import parse_time

log = logging.getLogger(__name__)
_UNITS = {
    "seconds": r"s|secs?|seconds|sek|sekunden|(hh?_)?(mm?|min)_(ss?|sec)(_(ms|sss|fff))?|ss_msec",
    "milliseconds": r"ms|msec|milliseconds",
    "frames": r"frames?(_?(no|nr|number|idx|index))?",
}
# These are known only to be refused by name: 1.30 minutes may be 78 seconds or 90, and 08:15 a time of day.
_LONG_UNITS = r"m|mins?|minute[ns]?|hh?(_?mm?|_min)?|hrs?|hours?"
_EDGES = {
    "start": "start|beginn?|from|onset|anfang|von|first(?=_?frame)",
    "end": "ende?|stopp?|to|until|finish|offset|bis|last(?=_?frame)",
    "duration": "duration|dauer",
}
_HEADING = (
    r"(out_?of_?body_|oob_|phase_|event_|time_?|t_|(?P<frame>frame_?))?({})(_?(time|at|zeit))?(_in)?_?(?P<unit>{})?"
)
_HEADINGS = {
    edge: re.compile(_HEADING.format(words, "|".join([*_UNITS.values(), _LONG_UNITS])))
    for edge, words in _EDGES.items()
}
_ORDINAL = re.compile(r"_?\d+(?!\d|_?fps)(st|nd|rd|th)?|^(second|third|next)_|_(b|c|ii|iii)$")
_PLAINLY_DECIMAL = re.compile(r"[\d.]+,\d\d?|[\d,]+\.\d\d?")


def has_edge(header: list[str], edge: str) -> bool:
    return bool(_positions(list(map(_unnumbered, header)), edge))


def time_columns(table: Table, fps: float | None) -> dict[str, int]:
    """The position of the start, and of the end or else the duration, if there is one."""
    header = table.header
    edges = [edge for edge in _EDGES if has_edge(header, edge)][:2]
    found = {edge: _time_column(table, edge, fps) for edge in edges}
    starts, ends = (_filled(table, _containing(header, edge)) for edge in ("start", "end"))
    if starts and ends:
        names = ", ".join(table.headings[i] for i in sorted({*starts, *ends}))
        if any(_ORDINAL.search(header[i]) for i in starts):
            raise _several(table, names)
        log.warning("%s: these columns were not read: %s.", table.where, names)
    return found


def _unnumbered(name: str) -> str:
    """`start 2`, and pandas' `start.1`, are starts too."""
    return _ORDINAL.sub("", name).strip("_")


def _containing(header: list[str], edge: str) -> list[int]:
    """Columns that mention an edge, under a heading that is not known."""
    word = re.compile(rf"(^|[_\d])({_EDGES[edge]})($|[_\d])")
    return [i for i, name in enumerate(header) if word.search(name) and not has_edge([name], edge)]


def _filled(table: Table, positions: list[int]) -> list[int]:
    return [i for i in positions if any(text_at(cells, i) for _, cells in table.rows)]


def _several(table: Table, names: str) -> InputError:
    return InputError(f"{table.where} has several start or end columns: {names}. Give each interval a row of its own.")


def _positions(header: list[str], edge: str) -> dict[int, str]:
    """The columns for one edge of an interval, with the unit that each heading names."""
    matches = ((i, _HEADINGS[edge].fullmatch(name)) for i, name in enumerate(header))
    return {i: match["unit"] or ("frames" if match["frame"] else "") for i, match in matches if match}


def _time_column(table: Table, edge: str, fps: float | None) -> int:
    found = _positions(list(map(_unnumbered, table.header)), edge)
    filled = _filled(table, list(found)) or list(found)[:1]
    usable = [i for i in filled if not re.fullmatch(_LONG_UNITS, found[i])] or filled
    fitting = [i for i in usable if found[i].startswith("frame") == bool(fps)] or usable
    # The same time may be given again in another unit, but a numbered column holds another interval.
    numbered = [i for i in filled if i not in fitting and _ORDINAL.search(table.header[i])]
    if len(fitting + numbered) > 1:
        raise _several(table, ", ".join(table.headings[i] for i in sorted(fitting + numbered)))
    return fitting[0]


def _rate(table: Table, position: int, fps: float | None) -> float:
    """How many of a column's units make a second."""
    heading, below = table.headings[position], text_at(table.units, position)
    names = [_unnumbered(table.header[position])]
    text = snake_case(below) or next(filter(None, (_positions(names, edge).get(0) for edge in _EDGES)), "")
    unit = next((name for name, pattern in _UNITS.items() if re.fullmatch(pattern, text)), None)
    if text and not unit:
        stated = f"'{below}', below its header" if below else f"minutes or hours, under '{heading}'"
        raise InputError(f"{table.where} gives times in {stated}. Write seconds, mm:ss or hh:mm:ss.")
    if unit == "frames" and not fps:
        raise InputError(f"{table.where}: the columns start and end count frames. Give their rate with --fps.")
    if fps and unit not in (None, "frames"):
        raise InputError(f"{table.where}: {heading} is in {unit}, so --fps does not apply.")
    return fps or (1000 if unit == "milliseconds" else 1)


def read_times(table: Table, rows: list[Row], columns: tuple[int, int], fps: float | None) -> dict[int, float]:
    """Those in the first of the two columns. The other may tell whether 1.300 has a decimal point."""
    position = columns[0]
    heading, rate = table.header[position], _rate(table, position, fps)
    filled = [(line, cells[position]) for line, cells in rows if cell_text(cells[position])]
    for line, cell in filled:
        if cell_text(cell).lower() in MISSING:
            raise InputError(
                f"{table.where}, line {line}: its {heading}, '{cell_text(cell)}', is not a time. Give the time, or "
                "leave both times empty to say that there is no such interval."
            )
    clocks = {line: cell_text(cell).replace(",", ".") for line, cell in filled if ":" in cell_text(cell)}
    telling = [(0, cells[i]) for i in columns for _, cells in rows if _PLAINLY_DECIMAL.fullmatch(cell_text(cells[i]))]
    numbers = typed_column(table.where, heading, [*(row for row in filled if row[0] not in clocks), *telling[:1]])
    numbers.pop(0, None)
    times = {}
    for line, value in sorted((numbers | clocks).items()):
        try:
            count = parse_time(value if type(value) in (int, float) else str(value))
        except InputError as error:
            raise InputError(f"{table.where}, line {line}: {error}") from error
        if rate != 1 and (line in clocks or (fps and not count.is_integer())):
            what = "a frame number, so --fps does not apply" if fps else "in milliseconds"
            raise InputError(f"{table.where}, line {line}: {value} is not {what}.")
        times[line] = round((count + heading.startswith("last")) / rate, 6)  # a last frame is part of its interval
    return times
