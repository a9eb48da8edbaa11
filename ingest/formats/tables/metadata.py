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
from graphkb.ingest.formats.tables.sheets import Row, table_files
from graphkb.ingest.formats.tables.spreadsheets import Table, cell_text
from graphkb.names import snake_case
from graphkb.records import MetadataValue, video_key

log = logging.getLogger(__name__)
Cases = dict[str, dict[str, MetadataValue]]
_REDCAP_REPEAT = re.compile(r"(redcap_)?repeat_instance")
_REDCAP_ROW_KEY = re.compile(r"(redcap_)?repeat_(instance|instrument)|redcap_event_name")


def import_metadata(request: Request) -> None:
    if request.id is not None:
        raise InputError("Metadata takes its ids from a column. Name it with --id-column, not --id.")
    for path in table_files(request):
        for video_id, values in read_metadata(path, request.id_column, request.keep_columns).items():
            request.update.set_metadata(video_id, values)


def read_metadata(path: Path, id_column: str | None = None, keep_columns: Sequence[str] = ()) -> Cases:
    tables = spreadsheets.find_tables(
        path, lambda names: spreadsheets.id_position(names, id_column) is not None, id_column
    )
    if not tables:
        named = f"'{id_column}'" if id_column else "video, id or case. Name the id column with --id-column"
        raise InputError(f"{path} has no header with two or more columns, one of them called {named}.")
    cases: Cases = {}
    ids: dict[str, str] = {}
    for table in tables:
        # Another sheet may be a code book, or have a row for each complication.
        if table.sheet == tables[0].sheet or len({*table.header} & {*tables[0].header} - {""}) > 1:
            _add_cases(cases, ids, table, keep_columns)
        else:
            log.warning(
                "%s was not read, since its columns are not those of %s. To import it, save it as a file of its own.",
                *(table.where, tables[0].sheet),
            )
    return cases


def _add_cases(cases: Cases, ids: dict[str, str], table: Table, keep_columns: Sequence[str]) -> None:
    where, header, id_position, rows = table.where, table.header, table.id_position, _case_rows(table)
    assert id_position is not None
    kept = {i for i in range(len(header)) if {*map(snake_case, table.names_of(i))} & {*map(snake_case, keep_columns)}}
    left_out = _identifying_columns(table, kept)
    _refuse_headings(table, rows, {id_position, *kept, *left_out})
    for line, cells in rows:
        with located(where, f"line {line}"):
            cells[:] = spreadsheets.filled_out(cells, header)
            name = spreadsheets.video_id(cells[id_position], header[id_position])
        cells[id_position] = ids.setdefault(video_key(name), name)
        cases.setdefault(cells[id_position], {})
    for position, field in enumerate(header):
        filled = [(line, cells[position]) for line, cells in rows if cell_text(cells[position])]
        if position == id_position or position in left_out or _REDCAP_ROW_KEY.fullmatch(field) or not filled:
            continue
        if not field:
            raise InputError(f"{where}: column {position + 1} has values, but no heading.")
        if header.count(field) > 1:
            alike = " and ".join(f"{i + 1} ({table.headings[i]})" for i, name in enumerate(header) if name == field)
            raise InputError(f"{where}: columns {alike} would be one field, {field}. Give each a heading of its own.")
        values = typed_column(where, field, filled)
        for line, cells in rows:
            if line in values and cases[cells[id_position]].setdefault(field, values[line]) != values[line]:
                raise InputError(f"{where}, line {line}: {cells[id_position]} has another {field} on an earlier line.")


def _case_rows(table: Table) -> list[Row]:
    """Without footnotes, totals and REDCap's repeated forms, which give one case several values."""
    rows = [row for row in table.without_summaries() if any(map(cell_text, row[1][1:]))]
    instance = next((i for i, name in enumerate(table.header) if _REDCAP_REPEAT.fullmatch(name)), None)
    repeated = {line for line, cells in rows if spreadsheets.text_at(cells, instance)}
    if repeated and len(repeated) == len(rows):
        raise InputError(f"{table.where} has only REDCap's repeated rows. Export a report with one row for each case.")
    if repeated:
        log.warning(
            "%s: left out %d repeated REDCap rows, the first on line %d, since a case has one value for each field.",
            *(table.where, len(repeated), min(repeated)),
        )
    return [row for row in rows if row[0] not in repeated]


def _identifying_columns(table: Table, kept: set[int]) -> dict[int, str]:
    others = (i for i in range(len(table.header)) if i != table.id_position and i not in kept)
    found = {i: name for i in others if (name := next(filter(is_identifying, table.names_of(i)), None))}
    if found:
        log.warning(
            "%s: left out columns that may identify a patient: %s. To store one, pass --keep-column NAME.",
            *(table.where, ", ".join(found.values())),
        )
    return found


def _refuse_headings(table: Table, rows: list[Row], settled: set[int]) -> None:
    """A row that passes for a case may head patients' identities, which would be stored under the fields above."""
    for line, cells in rows:
        if spreadsheets.has_numbers(cells):
            continue
        texts = (cell_text(cell) for i, cell in enumerate(cells) if i not in settled)
        found = sorted({text for text in texts if len(text.split()) < 5 and is_identifying(text)})
        # Beside a case's id, one such word is a value: follow-up by "phone".
        if len(found) > spreadsheets.has_digit(spreadsheets.text_at(cells, table.id_position)):
            raise InputError(
                f"{table.where}, line {line} looks like a second header, over columns that may identify a patient: "
                f"{', '.join(found)}. Give the table one header. If these are values, pass --keep-column NAME."
            )
