"""Finding the table in a CSV file or a workbook, as people save them."""

import csv
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from graphkb.errors import InputError
from graphkb.ingest.formats.reading import read_text
from graphkb.ingest.media import video
from graphkb.records import MetadataValue
from graphkb.times import format_time
from graphkb.vocabulary import snake_case

SUFFIXES = (".csv", ".tsv", ".xlsx")
Row = tuple[int, list[Any]]  # with its line number
# Without underscores, and the likeliest first: a sheet may have both a video and a case number.
_ID_HEADERS = [
    noun + ending
    for noun in ("video", "vid", "recording", "file", "case", "", "operation", "op", "procedure", "study")
    for ending in ("id", "", "name", "file", "filename", "number", "no", "nr")
    if noun or ending == "id"
]
_SUMMARIES = {"total", "totals", "grand_total", "sum", "mean", "average", "median"}
_TITLE_ROWS = 50
_MOST_ROWS, _MOST_COLUMNS, _LARGEST = 100_000, 500, 100 * 2**20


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
    path: Path, is_header: Callable[[list[str]], bool], as_shown: bool = False
) -> tuple[list[str], list[Row]] | None:
    """The header, in snake case, and the rows below: of all sheets or separators, the first with a header.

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
            return header, [row for row in body if snake_case(cell_text(row[1][0])) not in _SUMMARIES]
    return None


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
        with zipfile.ZipFile(path) as archive:
            if sum(item.file_size for item in archive.infolist()) > _LARGEST:
                raise InputError(f"{path} unpacks to more than {_LARGEST >> 20} MiB, the limit for a spreadsheet.")
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(path, data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise InputError(f"{path} is not a readable xlsx workbook. Is it password-protected?") from error
    for sheet in book.worksheets:
        if sheet.sheet_state != "visible":
            continue
        # Formatting alone can stretch a sheet to a million rows, so only cells with values are visited.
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
