"""Finding the table in a CSV file or a workbook, as people save them."""

import csv
import datetime
import io
import logging
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphkb.errors import InputError
from graphkb.ingest.formats.reading import LARGEST_FILE, read_text
from graphkb.ingest.formats.tables.columns import MISSING
from graphkb.ingest.formats.tables.identifiers import is_identifying
from graphkb.ingest.media import video
from graphkb.names import snake_case
from graphkb.records import MetadataValue
from graphkb.times import format_time

log = logging.getLogger(__name__)
SUFFIXES = (".csv", ".tsv", ".xlsx")
Row = tuple[int, list[Any]]  # with its line number
# Without underscores, and the likeliest first: a sheet may have both a video and a case number.
_ID_HEADERS = [
    noun + ending
    for noun in ("video", "vid", "recording", "file", "case", "", "record", "operation", "op", "procedure", "study")
    for ending in ("id", "", "name", "file", "filename", "number", "no", "nr")
    if noun not in ("", "record") or ending == "id"  # a record number is the patient's
]
_SUMMARY = re.compile(r"((grand_|sub_?)?total[se]?|sum|summe|gesamt|mean|average|median)(_(n_\d+|sd|iqr|range))?")
_UNITS_LABEL = re.compile(r"|\W+|[(\[].*[)\]]|units?:?|einheit|id|text|name", re.IGNORECASE)
_EMPTY_CELL = re.compile(rb'<c r="[^<>]*(?:/>|></c>)')
_EMPTY_ROW = re.compile(rb'<row r="[^<>]*(?:/>|></row>)')
_TITLE_ROWS = 50
_MOST_ROWS, _MOST_COLUMNS, _LARGEST = 100_000, 500, 100 * 2**20


@dataclass
class Table:
    headings: list[str]  # as typed
    header: list[str]  # in snake case
    id_position: int | None
    rows: list[Row]
    units: list[str]  # from a row of them under the header

    def is_summary(self, cells: list[Any]) -> bool:
        """A row of totals names no case. Beside a case's id, "Total" is a value like any other."""
        name = text_at(cells, self.id_position)
        if not name or name.lower() in MISSING or self._counts_cases(name):
            name = next(filter(None, map(cell_text, cells)))
        return bool(_SUMMARY.fullmatch(snake_case(name)))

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
    return stem if f"{dot}{suffix}".lower() in video.SUFFIXES else name


def id_position(header: list[str], id_column: str | None) -> int | None:
    squashed = [name.replace("_", "") for name in header]
    wanted = [snake_case(id_column).replace("_", "")] if id_column else _ID_HEADERS
    return next((squashed.index(name) for name in wanted if name in squashed), None)


def filled_out(cells: list[Any], header: list[str]) -> list[Any]:
    if any(map(cell_text, cells[len(header) :])):
        raise ValueError("it has more cells than the header. Does a value hold an unquoted separator?")
    return cells + [None] * (len(header) - len(cells))


def find_table(
    path: Path, is_header: Callable[[list[str]], bool], id_column: str | None, as_shown: bool = False
) -> Table | None:
    """Of all sheets or separators, the first with a header.

    as_shown: a workbook's times keep the digits that they show, where otherwise 12:30 would gain seconds.
    """
    if path.stat().st_size > _LARGEST:
        raise InputError(f"{path} is larger than {_LARGEST >> 20} MiB, the limit for a spreadsheet.")
    for table in _sheets(path, as_shown) if path.suffix.lower() in (".xlsx", ".xlsm") else _splittings(path):
        headers: list[tuple[int, list[str]]] = []
        rows: list[Row] = []
        for line, cells in table:
            if len(rows) >= _MOST_ROWS or any(cells[_MOST_COLUMNS:]):
                raise InputError(f"{path} has more than {_MOST_ROWS} rows or {_MOST_COLUMNS} columns.")
            if any(map(cell_text, cells)):
                rows.append((line, cells[:_MOST_COLUMNS]))
            if len(rows) <= _TITLE_ROWS:
                names = [snake_case(cell_text(cell)) for cell in cells]
                if is_header(names) and sum(map(bool, names)) > 1:
                    headers.append((len(rows), names))
            elif not headers:
                break
        if headers:
            # A title block can hold a pair such as "File, cases.xlsx", but the header is the widest.
            start, header = max(headers, key=lambda found: sum(map(bool, found[1])))
            body = [row for row in rows[start:] if [snake_case(cell_text(cell)) for cell in row[1]] != header]
            if not body:
                raise InputError(f"{path} has no rows below its header.")
            headings, ids = list(map(cell_text, rows[start - 1][1])), id_position(header, id_column)
            if ids is not None and is_identifying(headings[ids]):
                log.warning("%s: %s may identify a patient, and ids are shown everywhere.", path, headings[ids])
            units = list(map(cell_text, body.pop(0)[1])) if _starts_with_units(body, ids) else []
            return Table(headings, header, ids, body, units)
    return None


def _starts_with_units(body: list[Row], id_position: int | None) -> bool:
    """Units name no case and hold no number, and they are in brackets or stand above numbers."""
    first = list(map(cell_text, body[0][1]))
    if len(body) < 2 or not _UNITS_LABEL.fullmatch(text_at(first, id_position)):
        return False
    if any(re.fullmatch(r"[-+]?[\d.,:]+", cell) for cell in first):
        return False
    return any(
        cell[0] in "([" or any(text_at(cells, i)[:1].isdigit() for _, cells in body[1:_TITLE_ROWS])
        for i, cell in enumerate(first)
        if cell and i != id_position
    )


def _splittings(path: Path) -> Iterator[Iterator[Row]]:
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is in a format that graphkb cannot read. Save it as xlsx or CSV.")
    text = read_text(path)

    def rows(separator: str) -> Iterator[Row]:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        try:
            line = 1
            for cells in reader:
                if len(cells) > 1 and re.search(f"[\r\n].*{re.escape(separator)}.*[\r\n]+$", cells[-1], re.DOTALL):
                    raise csv.Error("a quote is never closed")
                if not (cells and cells[0].startswith("#") and not any(cells[1:])):
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{path}, line {line}: {error}.") from error

    return map(rows, "\t;,|")


def _sheets(path: Path, as_shown: bool) -> Iterator[Iterator[Row]]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(_without_empty_cells(path), data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise InputError(f"{path} is not a readable xlsx workbook. Is it password-protected?") from error
    for sheet in book.worksheets:
        if sheet.sheet_state != "visible":
            continue
        values = {
            place: _shown(cell) if as_shown else cell.value
            for place, cell in sheet._cells.items()
            if cell.value is not None
        }
        for merged in sheet.merged_cells.ranges:  # a value merged down a column belongs to each of its rows
            if merged.min_col == merged.max_col and (merged.min_row, merged.min_col) in values:
                for row in range(merged.min_row, min(merged.max_row, _MOST_ROWS) + 1):
                    values[row, merged.min_col] = values[merged.min_row, merged.min_col]
        width = min(max((column for _, column in values), default=0), _MOST_COLUMNS + 1)
        yield (
            (row, [_plain(values.get((row, column))) for column in range(1, width + 1)])
            for row in sorted({row for row, _ in values})
        )


def _without_empty_cells(path: Path) -> io.BytesIO:
    """Formatting alone can stretch a sheet to a million rows, and openpyxl would make an object of each cell."""
    copy = io.BytesIO()
    too_large = InputError(f"{path} unpacks to more than {_LARGEST >> 20} MiB, the limit for a spreadsheet.")
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(copy, "w") as slim:
        if sum(item.file_size for item in archive.infolist()) > LARGEST_FILE:
            raise too_large
        for name in archive.namelist():
            with archive.open(name) as source, slim.open(name, "w") as target:
                while piece := source.read(2**20):  # a cell that is split between two pieces stays, harmlessly
                    target.write(_EMPTY_ROW.sub(b"", _EMPTY_CELL.sub(b"", piece)) if name.endswith(".xml") else piece)
                    if copy.tell() > _LARGEST:
                        raise too_large
    copy.seek(0)
    return copy


def _shown(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if not isinstance(value, datetime.timedelta):
        return value
    return format_time(value.total_seconds() / (1 if "s" in cell.number_format.lower() else 60))


def _plain(value: Any) -> Any:
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return value if value is None or isinstance(value, MetadataValue) else str(value)
