"""The rows of a CSV file, and of each sheet of a workbook."""

import csv
import datetime
import io
import logging
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from graphkb.errors import InputError
from graphkb.ingest.formats.reading import LARGEST_FILE, Request, read_text
from graphkb.ingest.formats.tables.columns import UNCALCULATED
from graphkb.records import MetadataValue
from graphkb.times import format_time

log = logging.getLogger(__name__)
Row = tuple[int, list[Any]]  # with its line number
WORKBOOKS = (".xlsx", ".xlsm")
MOST_ROWS, MOST_COLUMNS, LARGEST = 100_000, 500, 100 * 2**20
_UNREADABLE = (".xls", ".xlsb", ".ods", ".numbers")
_EMPTY_CELL = re.compile(rb'<c r="[^<>]*(?:/>|></c>)')
_EMPTY_ROW = re.compile(rb'<row r="[^<>]*(?:/>|></row>)')


def table_files(request: Request) -> list[Path]:
    return request.files((".csv", ".tsv", *WORKBOOKS), alike=(*_UNREADABLE, ".txt"))


def splittings(path: Path) -> Iterator[Iterator[Row]]:
    """The rows of a text file, for each separator that it may have."""
    if path.suffix.lower() in _UNREADABLE:
        raise InputError(f"{path} is in a format that graphkb cannot read. Save it as xlsx or CSV.")
    lines = io.StringIO(read_text(path) + "\n", newline="").readlines()

    def rows(separator: str) -> Iterator[Row]:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        line, width = 1, 1
        try:
            for cells in reader:
                width = len(cells) if len(cells) > 1 else width
                if width > 1 and (broken := [cell for cell in cells if "\n" in cell or "\r" in cell]):
                    _check_quotes(lines[line - 1 : reader.line_num], broken, separator, width)
                if not (cells and cells[0].startswith("#") and not any(cells[1:])):
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{path}, line {line}: {error}.") from error

    return map(rows, "\t;,|")


def _check_quotes(lines: list[str], broken: list[str], separator: str, width: int) -> None:
    """Of a row with line breaks in its cells: they may be a note's, or those of rows that a stray quote swallowed."""
    advice = 'Remove it, or write it twice inside a quoted cell: "5"" port"'
    try:
        list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise csv.Error(f"a quote is never closed. {advice}") from error
    is_prose = not any(re.search(rf"{re.escape(separator)}(?! [^\W\d])", cell) for cell in broken)
    if not is_prose and sum(line.count(separator) >= width - 1 for line in lines) > 1:
        raise csv.Error(f"a quote takes in what look like {len(lines)} whole rows. {advice}")


def visible_sheets(path: Path, as_shown: bool) -> Iterator[tuple[str, Iterator[Row]]]:
    """as_shown: times keep the digits that they show, where otherwise 12:30 would gain seconds."""
    book = _calculated(path)
    if hidden := [sheet.title for sheet in book.worksheets if sheet.sheet_state != "visible" and sheet._cells]:
        log.warning("%s: hidden sheets were not read: %s.", path, ", ".join(hidden))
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
                for row in range(merged.min_row, min(merged.max_row, MOST_ROWS) + 1):
                    values[row, merged.min_col] = values[merged.min_row, merged.min_col]
        width = min(max((column for _, column in values), default=0), MOST_COLUMNS + 1)
        rows = (
            (row, [_plain(values.get((row, column))) for column in range(1, width + 1)])
            for row in sorted({row for row, _ in values})
        )
        if values:
            yield sheet.title, rows


def _calculated(path: Path) -> Any:
    """The workbook with each formula's saved value. One that a script wrote has none, and must not pass for empty."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(content := _without_empty_cells(path))
            formulas = [
                (sheet.title, place)
                for sheet in book.worksheets
                for place, cell in sheet._cells.items()
                if cell.data_type == "f"
            ]
            if formulas:
                book = openpyxl.load_workbook(content, data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise InputError(f"{path} is not a readable xlsx workbook. Is it password-protected?") from error
    cells = (book[title].cell(*place) for title, place in formulas)
    if unsaved := [cell for cell in cells if cell.value is None and cell.data_type == "n"]:  # "" is saved as text
        log.warning(
            "%s: formulas such as %s!%s have no saved value. Open the workbook in a spreadsheet program and save it.",
            *(path, unsaved[0].parent.title, unsaved[0].coordinate),
        )
    for cell in unsaved:
        cell.value = UNCALCULATED
    return book


def _without_empty_cells(path: Path) -> io.BytesIO:
    """Formatting alone can stretch a sheet to a million rows, and openpyxl would make an object of each cell."""
    copy = io.BytesIO()
    too_large = InputError(f"{path} unpacks to more than {LARGEST >> 20} MiB, the limit for a spreadsheet.")
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(copy, "w") as slim:
        if sum(item.file_size for item in archive.infolist()) > LARGEST_FILE:
            raise too_large
        for name in archive.namelist():
            with archive.open(name) as source, slim.open(name, "w") as target:
                while piece := source.read(2**20):  # a cell that is split between two pieces stays, harmlessly
                    target.write(_EMPTY_ROW.sub(b"", _EMPTY_CELL.sub(b"", piece)) if name.endswith(".xml") else piece)
                    if copy.tell() > LARGEST:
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
