"""Case metadata from CSV or xlsx: a row for each operation, and any columns."""

import csv
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from graphkb.errors import InputError
from graphkb.ingest import video
from graphkb.ingest.formats.columns import typed_column
from graphkb.ingest.formats.reading import Request, located, read_text
from graphkb.records import MetadataValue, video_key
from graphkb.vocabulary import snake_case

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


def import_metadata(request: Request) -> None:
    if request.id is not None:
        raise InputError("Metadata takes its ids from a column. Name it with --id-column, not --id.")
    for path in request.files([".csv", ".tsv", ".xlsx"]):
        for video_id, values in read_metadata(path, request.id_column).items():
            request.update.set_metadata(video_id, values)


def read_metadata(path: Path, id_column: str | None = None) -> dict[str, dict[str, MetadataValue]]:
    header, id_position, rows = _find_table(path, id_column)
    # A footnote has nothing beside its first cell, and a row of totals is not a case.
    rows = [row for row in rows if any(map(_text, row[1][1:])) and snake_case(_text(row[1][0])) not in _SUMMARIES]
    ids: dict[str, str] = {}
    for line, cells in rows:
        with located(path, f"line {line}"):
            if any(_text(cell) for i, cell in enumerate(cells) if i >= len(header)):
                raise ValueError("it has more cells than the header. Does a value hold an unquoted separator?")
            cells += [None] * (len(header) - len(cells))
            if not (name := _video_id(cells[id_position])):
                raise ValueError(f"its {header[id_position]} is empty")
            if not name.isprintable():
                raise ValueError(f"its {header[id_position]} holds a character that cannot be printed")
        cells[id_position] = ids.setdefault(video_key(name), name)
    cases: dict[str, dict[str, MetadataValue]] = {name: {} for name in ids.values()}
    for position, field in enumerate(header):
        filled = [(line, cells[position]) for line, cells in rows if _text(cells[position])]
        if position == id_position or not filled:
            continue
        if not field or header.count(field) > 1:
            raise InputError(f"{path}: column {position + 1} needs a heading of its own.")
        values = typed_column(path, field, filled)
        for line, cells in rows:
            if line in values and cases[cells[id_position]].setdefault(field, values[line]) != values[line]:
                raise InputError(f"{path}, line {line}: {cells[id_position]} has another {field} on an earlier line.")
    return cases


def _text(cell: Any) -> str:
    return "" if cell is None else " ".join(str(cell).split())


def _video_id(cell: Any) -> str:
    name = _text(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    stem, dot, suffix = name.rpartition(".")
    return stem if f"{dot}{suffix}".lower() in video.SUFFIXES else name


def _find_table(path: Path, id_column: str | None) -> tuple[list[str], int, list[Row]]:
    """The header, the id column and the rows below: of all sheets or separators, the first with a header."""
    wanted = [snake_case(id_column).replace("_", "")] if id_column else _ID_HEADERS
    if path.stat().st_size > _LARGEST:
        raise InputError(f"{path} is larger than {_LARGEST >> 20} MiB, the limit for metadata.")
    for table in _sheets(path) if path.suffix.lower() in (".xlsx", ".xlsm") else _splittings(path):
        headers: list[tuple[int, list[str]]] = []
        rows: list[Row] = []
        for line, cells in table:
            if len(rows) >= _MOST_ROWS or any(cells[_MOST_COLUMNS:]):
                raise InputError(f"{path} has more than {_MOST_ROWS} rows or {_MOST_COLUMNS} columns.")
            if any(map(_text, cells)):
                rows.append((line, cells[:_MOST_COLUMNS]))
            if len(rows) <= _TITLE_ROWS:
                names = [snake_case(_text(cell)) for cell in cells]
                if any(name.replace("_", "") in wanted for name in names) and sum(map(bool, names)) > 1:
                    headers.append((len(rows), names))
            elif not headers:
                break
        if headers:
            # A title block can hold a pair such as "File, cases.xlsx", but the header is the widest.
            start, header = max(headers, key=lambda found: sum(map(bool, found[1])))
            squashed = [name.replace("_", "") for name in header]
            body = [row for row in rows[start:] if [snake_case(_text(cell)) for cell in row[1]] != header]
            if not body:
                raise InputError(f"{path} has no rows below its header.")
            return header, next(squashed.index(name) for name in wanted if name in squashed), body
    named = f"'{id_column}'" if id_column else "video, id or case. Name the id column with --id-column"
    raise InputError(f"{path} has no header with two or more columns, one of them called {named}.")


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


def _sheets(path: Path) -> Iterator[Iterator[Row]]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(item.file_size for item in archive.infolist()) > _LARGEST:
                raise InputError(f"{path} unpacks to more than {_LARGEST >> 20} MiB, the limit for metadata.")
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(path, data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise InputError(f"{path} is not a readable xlsx workbook. Is it password-protected?") from error
    for sheet in book.worksheets:
        if sheet.sheet_state != "visible":
            continue
        # Formatting alone can stretch a sheet to a million rows, so only cells with values are visited.
        values = {place: cell.value for place, cell in sheet._cells.items() if cell.value is not None}
        for merged in sheet.merged_cells.ranges:  # a value merged down a column belongs to each of its rows
            if merged.min_col == merged.max_col and (merged.min_row, merged.min_col) in values:
                for row in range(merged.min_row, min(merged.max_row, _MOST_ROWS) + 1):
                    values[row, merged.min_col] = values[merged.min_row, merged.min_col]
        width = min(max((column for _, column in values), default=0), _MOST_COLUMNS + 1)
        yield (
            (row, [_plain(values.get((row, column))) for column in range(1, width + 1)])
            for row in sorted({row for row, _ in values})
        )


def _plain(value: Any) -> Any:
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return value if value is None or isinstance(value, MetadataValue) else str(value)
