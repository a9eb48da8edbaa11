"""Setting up an empty store, and bringing an older one up to date."""

import logging

from graphkb.errors import StoreError
from graphkb.procedures import default_procedure
from graphkb.store.catalogue import paired
from graphkb.store.connection import Connection, StoreReadOnly
from graphkb.store.schema import DEFINITIONS, NEW_REVISION, VERSION
from graphkb.store.writing.update import Update

log = logging.getLogger(__name__)
# One transaction, after which format 2's programs refuse the store. It leaves a note of the work that remains.
_BEGIN = f"""{NEW_REVISION} WITH s WHERE s.version < {VERSION}
SET s.version = {VERSION}, s.upgrading = true WITH s
CALL () {{ MATCH (r:Run) SET r.erased = r.out_of_body REMOVE r.out_of_body }}
CALL () {{ MATCH (v:Video) SET v.procedure = $procedure, v.unsettled = true }}
"""
_UNSETTLED = "MATCH (v:Video {unsettled: true}) RETURN v.id, v.out_of_body"
_SETTLED = "MATCH (v:Video {id: $id}) REMOVE v.unsettled"


def prepare(connection: Connection) -> None:
    """Each step can be repeated, so a command that is killed half way leaves the rest to the next."""
    ((version, is_upgrading),) = connection.read("MATCH (s:GraphKB) RETURN s.version, s.upgrading") or [[0, None]]
    if version > VERSION:
        raise StoreError(
            f"This store has format version {version}, and this graphkb reads up to {VERSION}. Upgrade graphkb."
        )
    try:
        if version < VERSION:
            _define(connection)
            connection.write(_BEGIN, procedure=default_procedure().name)
        if is_upgrading or 0 < version < VERSION:
            log.info("Upgrading the store to format %d. This happens once.", VERSION)
            _settle(connection)
    except StoreReadOnly as error:
        raise StoreError("The store must first be opened once with an account that may write.") from error


def _define(connection: Connection) -> None:
    for definition in DEFINITIONS:
        try:
            connection.write(f"CREATE {definition}")
        except StoreError:  # IF NOT EXISTS fails once when another command is creating the same thing
            connection.write(f"CREATE {definition}")
    connection.read("CALL db.awaitIndexes()")


def _settle(connection: Connection) -> None:
    """Format 2 kept out-of-body time by id, and chose one source for a whole video."""
    videos = connection.read(_UNSETTLED)
    # All at once, or one id's intervals would take the place of another's that has the same file.
    with Update(connection) as update:
        for video, edges in videos:
            if edges is not None:
                update.set_out_of_body(video, paired(edges))
    for video, _ in videos:
        with Update(connection) as update:
            update.settle(video)
        connection.write(_SETTLED, id=video)
    connection.write("MATCH (s:GraphKB) REMOVE s.upgrading")
