"""Case metadata from CSV or xlsx: a row for each operation, and any columns."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from graphkb.errors import InputError
from graphkb.ingest.formats.reading import Request, located
from graphkb.ingest.formats.tables import spreadsheets
from graphkb.ingest.formats.tables.columns import typed_column
from graphkb.ingest.formats.tables.identifiers import is_identifying
from graphkb.ingest.formats.tables.spreadsheets import Row, Table, cell_text
from graphkb.names import snake_case
from graphkb.records import MetadataValue, video_key

log = logging.getLogger(__name__)
_REDCAP_REPEAT = re.compile(r"(redcap_)?repeat_instance")
_REDCAP_ROW_KEY = re.compile(r"(redcap_)?repeat_(instance|instrument)|redcap_event_name")


def import_metadata(request: Request) -> None:
    if request.id is not None:
        raise InputError("Metadata takes its ids from a column. Name it with --id-column, not --id.")
    for path in request.files(spreadsheets.SUFFIXES):
        for video_id, values in read_metadata(path, request.id_column, request.keep_columns).items():
            request.update.set_metadata(video_id, values)


def read_metadata(
    path: Path, id_column: str | None = None, keep_columns: Sequence[str] = ()
) -> dict[str, dict[str, MetadataValue]]:
    table = spreadsheets.find_table(
        path, lambda names: spreadsheets.id_position(names, id_column) is not None, id_column
    )
    if not table or (id_position := table.id_position) is None:
        named = f"'{id_column}'" if id_column else "video, id or case. Name the id column with --id-column"
        raise InputError(f"{path} has no header with two or more columns, one of them called {named}.")
    header, rows = table.header, _case_rows(path, table)
    ids: dict[str, str] = {}
    for line, cells in rows:
        with located(path, f"line {line}"):
            cells[:] = spreadsheets.filled_out(cells, header)
            name = spreadsheets.video_id(cells[id_position], header[id_position])
        cells[id_position] = ids.setdefault(video_key(name), name)
    cases: dict[str, dict[str, MetadataValue]] = {name: {} for name in ids.values()}
    left_out = _identifying_columns(path, table, keep_columns)
    for position, field in enumerate(header):
        filled = [(line, cells[position]) for line, cells in rows if cell_text(cells[position])]
        if position == id_position or position in left_out or _REDCAP_ROW_KEY.fullmatch(field) or not filled:
            continue
        if not field or header.count(field) > 1:
            raise InputError(f"{path}: column {position + 1} needs a heading of its own.")
        values = typed_column(path, field, filled)
        for line, cells in rows:
            if line in values and cases[cells[id_position]].setdefault(field, values[line]) != values[line]:
                raise InputError(f"{path}, line {line}: {cells[id_position]} has another {field} on an earlier line.")
    return cases


def _case_rows(path: Path, table: Table) -> list[Row]:
    """Without footnotes, totals and REDCap's repeated forms, which give one case several values."""
    rows = [row for row in table.rows if any(map(cell_text, row[1][1:])) and not table.is_summary(row[1])]
    instance = next((i for i, name in enumerate(table.header) if _REDCAP_REPEAT.fullmatch(name)), None)
    repeated = {line for line, cells in rows if spreadsheets.text_at(cells, instance)}
    if repeated and len(repeated) == len(rows):
        raise InputError(f"{path} has only REDCap's repeated rows. Export a report with one row for each case.")
    if repeated:
        log.warning(
            "%s: left out %d repeated REDCap rows, the first on line %d, since a case has one value for each field.",
            *(path, len(repeated), min(repeated)),
        )
    return [row for row in rows if row[0] not in repeated]


def _identifying_columns(path: Path, table: Table, keep_columns: Sequence[str]) -> list[int]:
    kept = set(map(snake_case, keep_columns))
    found = [
        i
        for i, heading in enumerate(table.headings)
        if i != table.id_position and table.header[i] not in kept and is_identifying(heading)
    ]
    if found:
        log.warning(
            "%s: left out columns that may identify a patient: %s. To store one, pass --keep-column NAME.",
            *(path, ", ".join(table.headings[i] for i in found)),
        )
    return found
