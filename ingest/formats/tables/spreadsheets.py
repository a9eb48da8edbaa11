"""Finding the tables in a CSV file or a workbook, as people save them."""

import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path, PureWindowsPath
from typing import Any

from graphkb.errors import InputError
from graphkb.ingest.formats.tables import sheets
from graphkb.ingest.formats.tables.columns import MISSING
from graphkb.ingest.formats.tables.identifiers import is_identifying, is_patient
from graphkb.ingest.formats.tables.sheets import LARGEST, MOST_COLUMNS, MOST_ROWS, Row
from graphkb.ingest.media import video
from graphkb.names import snake_case

log = logging.getLogger(__name__)
IsHeader = Callable[[list[str]], bool]
# Without underscores, and the likeliest first: a sheet may have both a video and a case number.
_ID_HEADERS = [
    noun + ending
    for noun in ("video", "vid", "recording", "file", "case", "", "record", "operation", "op", "procedure", "study")
    for ending in ("id", "", "name", "file", "filename", "number", "no", "nr")
    if noun not in ("", "record") or ending == "id"  # a record number is the patient's
] + ["fall", "cas", "caso"]  # and so is a Fallnummer
_STATISTIC = (
    r"(grand_|sub_?)?total[se]?|overall|sum|summe|gesamt|mean|average|avg|median[ae]?|sd|sem|std(_?dev)?|st_?dev|iqr"
    r"|standard_(deviation|error)|variance|range|n|count|(min|max)(imum)?|mittelwert|durchschnitt|standardabweichung"
    r"|anzahl|moyenne|[eé]cart_type|m[eé]dia|promedio|gemiddelde|totaal|95_ci"
)
_SUMMARY = re.compile(rf"({_STATISTIC})(_({_STATISTIC}|n_\d+))*")
_NUMBER = re.compile(r"[-+]?\d[\d.,:/-]*|[-+]?[.,]\d+")
_UNITS_LABEL = re.compile(r"|\W+|[(\[].*[)\]]|units?:?|einheit|id|text|name", re.IGNORECASE)
_TITLE_ROWS = 50


@dataclass
class Table:
    where: str  # its file, and its sheet if there are several
    sheet: str
    headings: list[str]  # as typed
    header: list[str]  # in snake case
    id_position: int | None
    rows: list[Row]
    units: list[str]  # from a row of them under the header
    other_headings: list[list[str]]  # from the rows above and below the header

    def names_of(self, position: int) -> list[str]:
        """All that a header of several rows calls a column."""
        return [name for row in (self.headings, *self.other_headings) if (name := text_at(row, position))]

    def without_summaries(self, is_data: Callable[[list[Any]], bool] = lambda cells: False) -> list[Row]:
        found = {line: name for line, cells in self.rows if (name := self._summary(cells)) and not is_data(cells)}
        if found:
            listed = ", ".join(f"{name} (line {line})" for line, name in list(found.items())[:10])
            log.warning("%s: left out rows that sum up the others: %s.", self.where, listed)
        return [row for row in self.rows if row[0] not in found]

    def _summary(self, cells: list[Any]) -> str | None:
        """A row of totals names no case. Beside a case's id, "Total" is a value like any other."""
        name = text_at(cells, self.id_position)
        if not name or name.lower() in MISSING or self._counts_cases(name):
            name = next(filter(None, map(cell_text, cells)))
        return name if _SUMMARY.fullmatch(snake_case(name)) else None

    def _counts_cases(self, name: str) -> bool:
        is_count = re.fullmatch(rf"([nN] ?= ?)?{len(self.rows) - 1}", name)
        return bool(is_count) and not text_at(self.rows[0][1], self.id_position).isdecimal()


def text_at(cells: list[Any], position: int | None) -> str:
    return cell_text(cells[position]) if position is not None and position < len(cells) else ""


def cell_text(cell: Any) -> str:
    return "" if cell is None else " ".join(str(cell).split())


def video_id(cell: Any, heading: str) -> str:
    name = cell_text(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    if not name:
        raise ValueError(f"its {heading} is empty")
    if not name.isprintable():
        raise ValueError(f"its {heading} holds a character that cannot be printed")
    stem, dot, suffix = name.rpartition(".")
    if f"{dot}{suffix}".lower() in video.SUFFIXES:
        return PureWindowsPath(stem).name or name  # which splits at either kind of slash
    return PureWindowsPath(name).name if re.match(r"([A-Za-z]:|~|\.\.?)?[\\/].*\w", name) else name


def id_position(header: list[str], id_column: str | None) -> int | None:
    squashed = [name.replace("_", "") for name in header]
    wanted = [snake_case(id_column).replace("_", "")] if id_column else _ID_HEADERS
    return next((squashed.index(name) for name in wanted if name in squashed), None)


def filled_out(cells: list[Any], header: list[str]) -> list[Any]:
    if any(map(cell_text, cells[len(header) :])):
        raise ValueError("it has more cells than the header. Does a value hold an unquoted separator?")
    return cells + [None] * (len(header) - len(cells))


def has_numbers(cells: list[Any]) -> bool:
    return any(_NUMBER.fullmatch(cell_text(cell)) for cell in cells)


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def find_tables(path: Path, is_header: IsHeader, id_column: str | None, as_shown: bool = False) -> list[Table]:
    """Those of every visible sheet, or of the first separator that gives a header."""
    if path.stat().st_size > LARGEST:
        raise InputError(f"{path} is larger than {LARGEST >> 20} MiB, the limit for a spreadsheet.")
    if path.suffix.lower() in sheets.WORKBOOKS:
        book = {name: _filled_rows(path, rows, is_header) for name, rows in sheets.visible_sheets(path, as_shown)}
    else:
        book = {"": next(filter(None, (_filled_rows(path, rows, is_header) for rows in sheets.splittings(path))), [])}
    if not any(book.values()):
        return []
    if unread := [name for name, rows in book.items() if not rows]:
        log.warning("%s: sheets without the table's header were not read: %s.", path, ", ".join(unread))
    tables = [
        table
        for name, rows in book.items()
        if rows
        for table in _tables(f"{path}" + f", sheet {name}" * (len(book) > 1), name, rows, is_header, id_column)
    ]
    if not tables:
        raise InputError(f"{path} has no rows below its header.")
    for heading in filter(is_identifying, {text_at(table.headings, table.id_position) for table in tables}):
        log.warning("%s: %s may identify a patient, and ids are shown everywhere.", path, heading)
    return tables


def _names(row: Row) -> list[str]:
    return [snake_case(cell_text(cell)) for cell in row[1]]


def _width(row: Row) -> int:
    return sum(map(bool, _names(row)))


def _may_head(row: Row, is_header: IsHeader) -> bool:
    return is_header(_names(row)) and _width(row) > 1


def _filled_rows(path: Path, sheet: Iterator[Row], is_header: IsHeader) -> list[Row]:
    """None of them, unless there is a header among the first."""
    rows: list[Row] = []
    has_header = False
    for line, cells in sheet:
        if len(rows) >= MOST_ROWS or any(cells[MOST_COLUMNS:]):
            raise InputError(f"{path} has more than {MOST_ROWS} rows or {MOST_COLUMNS} columns.")
        if any(map(cell_text, cells)):
            rows.append((line, cells[:MOST_COLUMNS]))
            has_header = has_header or _may_head(rows[-1], is_header)
        if not has_header and len(rows) >= _TITLE_ROWS:
            break
    return rows if has_header else []


def _tables(where: str, sheet: str, rows: list[Row], is_header: IsHeader, id_column: str | None) -> Iterator[Table]:
    starts = [_first_header(rows, is_header, id_column)]
    for i in range(starts[0] + 1, len(rows)):
        if _heads_another(rows, i, starts[-1], is_header, id_column):
            starts.append(i)
    above: list[list[str]] = []
    for start, end in zip(starts, [*starts[1:], len(rows)], strict=True):
        headings, header = list(map(cell_text, rows[start][1])), _names(rows[start])
        body = [row for row in rows[start + 1 : end] if _names(row) != header]
        if not body:  # the upper row of a header
            above.append(headings)
            continue
        if above:
            headings = [own or upper for own, upper in zip_longest(headings, above[-1], fillvalue="")]
            header = list(map(snake_case, headings))
        ids = id_position(header, id_column)
        units = list(map(cell_text, body.pop(0)[1])) if _starts_with_units(body, ids) else []
        others = [*above, units, _joined(headings, units)]
        if start and (above or start == starts[0]) and any(_names(rows[start - 1])[1:]):
            groups = list(map(cell_text, rows[start - 1][1]))  # "Patient" may stand above "ID", or above "Age"
            others += [["" if is_patient(group) else group for group in groups], _joined(groups, headings)]
        yield Table(where, sheet, headings, header, ids, body, units, others)
        above = []


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    return [f"{a} {b}" if a and b else "" for a, b in zip(upper, lower, strict=False)]


def _first_header(rows: list[Row], is_header: IsHeader, id_column: str | None) -> int:
    """A title block can hold a pair such as "File, cases.xlsx". A header is the widest, or has cases below it."""
    found = [i for i, row in enumerate(rows[:_TITLE_ROWS]) if _may_head(row, is_header)]
    widest = max(found, key=lambda i: _width(rows[i]))

    def heads_a_table(i: int) -> bool:
        names = _names(rows[i])
        ids, below = id_position(names, id_column), rows[i + 1]
        name = text_at(below[1], ids)
        is_case = (
            ids is None or (has_digit(name) and " " not in name) or names[ids] == text_at(_names(rows[widest]), ids)
        )
        return is_case and _width(below) > 1 and not has_numbers(rows[i][1])

    return next(i for i in found if i == widest or heads_a_table(i))


def _heads_another(rows: list[Row], i: int, start: int, is_header: IsHeader, id_column: str | None) -> bool:
    """Whether a row below the header at start is a header too, and not a case with a value such as "video"."""
    if not _may_head(rows[i], is_header):
        return False
    names, header = _names(rows[i]), _names(rows[start])
    ids = id_position(header, id_column)
    if names == header or (i == start + 1 and _starts_with_units(rows[i : i + _TITLE_ROWS], ids)):
        return False
    if ids is not None and id_position(names, id_column) == ids:
        return True
    if has_numbers(rows[i][1]) or has_digit(text_at(names, ids)):
        return False
    return ids is None or is_identifying(text_at(names, ids)) or bool({*names} & {*header} - {"", header[ids]})


def _starts_with_units(body: list[Row], id_position: int | None) -> bool:
    """Units name no case and hold no number, and they are in brackets or stand above numbers."""
    first = list(map(cell_text, body[0][1]))
    if len(body) < 2 or not _UNITS_LABEL.fullmatch(text_at(first, id_position)):
        return False
    if has_numbers(first):
        return False
    return any(
        cell[0] in "([" or any(text_at(cells, i)[:1].isdigit() for _, cells in body[1:_TITLE_ROWS])
        for i, cell in enumerate(first)
        if cell and i != id_position
    )
