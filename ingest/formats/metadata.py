"""Case metadata from CSV or xlsx: a row for each operation, and any columns."""

from pathlib import Path

from graphkb.errors import InputError
from graphkb.ingest.formats import spreadsheets
from graphkb.ingest.formats.columns import typed_column
from graphkb.ingest.formats.reading import Request, located
from graphkb.ingest.formats.spreadsheets import cell_text
from graphkb.records import MetadataValue, video_key


def import_metadata(request: Request) -> None:
    if request.id is not None:
        raise InputError("Metadata takes its ids from a column. Name it with --id-column, not --id.")
    for path in request.files(spreadsheets.SUFFIXES):
        for video_id, values in read_metadata(path, request.id_column).items():
            request.update.set_metadata(video_id, values)


def read_metadata(path: Path, id_column: str | None = None) -> dict[str, dict[str, MetadataValue]]:
    table = spreadsheets.find_table(path, lambda names: spreadsheets.id_position(names, id_column) is not None)
    if not table or (id_position := spreadsheets.id_position(table[0], id_column)) is None:
        named = f"'{id_column}'" if id_column else "video, id or case. Name the id column with --id-column"
        raise InputError(f"{path} has no header with two or more columns, one of them called {named}.")
    header, rows = table[0], [row for row in table[1] if any(map(cell_text, row[1][1:]))]  # not footnotes
    ids: dict[str, str] = {}
    for line, cells in rows:
        with located(path, f"line {line}"):
            cells[:] = spreadsheets.filled_out(cells, header)
            name = spreadsheets.video_id(cells[id_position], header[id_position])
        cells[id_position] = ids.setdefault(video_key(name), name)
    cases: dict[str, dict[str, MetadataValue]] = {name: {} for name in ids.values()}
    for position, field in enumerate(header):
        filled = [(line, cells[position]) for line, cells in rows if cell_text(cells[position])]
        if position == id_position or not filled:
            continue
        if not field or header.count(field) > 1:
            raise InputError(f"{path}: column {position + 1} needs a heading of its own.")
        values = typed_column(path, field, filled)
        for line, cells in rows:
            if line in values and cases[cells[id_position]].setdefault(field, values[line]) != values[line]:
                raise InputError(f"{path}, line {line}: {cells[id_position]} has another {field} on an earlier line.")
    return cases
