"""The store's constraints, indexes and format version."""

from graphkb.errors import StoreError
from graphkb.store.connection import Connection

VERSION = 2
LABELS = {"instrument": "Instrument", "anatomy": "Anatomy", "thing": "Thing"}
METADATA_PREFIX = "meta_"
_DEFINITIONS = (
    "CONSTRAINT graphkb_name IF NOT EXISTS FOR (s:GraphKB) REQUIRE s.name IS UNIQUE",
    "CONSTRAINT video_id IF NOT EXISTS FOR (v:Video) REQUIRE v.id IS UNIQUE",
    "CONSTRAINT video_key IF NOT EXISTS FOR (v:Video) REQUIRE v.key IS UNIQUE",
    "CONSTRAINT run_id IF NOT EXISTS FOR (r:Run) REQUIRE r.id IS UNIQUE",
    "CONSTRAINT frame_time IF NOT EXISTS FOR (f:Frame) REQUIRE (f.run, f.time) IS UNIQUE",
    "INDEX event_key IF NOT EXISTS FOR (e:Event) ON (e.run, e.key, e.start, e.end, e.score)",
    "CONSTRAINT job_id IF NOT EXISTS FOR (j:Job) REQUIRE j.id IS UNIQUE",
    "INDEX job_video IF NOT EXISTS FOR (j:Job) ON (j.video_key)",
    "INDEX job_status IF NOT EXISTS FOR (j:Job) ON (j.status)",
)
# Every change to what readers see runs this first. It locks one node, so changes take turns, and the new
# revision tells other processes that their catalogue is stale.
NEW_REVISION = f"""
MERGE (s:GraphKB {{name: 'graphkb'}}) ON CREATE SET s.version = {VERSION}
SET s.revision = randomUUID()
"""
TAKE_TURNS = "MATCH (s:GraphKB) SET s.revision = s.revision WITH s"  # the same lock, with no new revision


def prepare(connection: Connection) -> None:
    """Set up an empty store, bring an older one up to date, and refuse one that a newer graphkb wrote."""
    found = connection.read("MATCH (s:GraphKB) RETURN s.version")
    if found and found[0][0] > VERSION:
        raise StoreError(
            f"This store has format version {found[0][0]}, and this graphkb reads up to {VERSION}. Upgrade graphkb."
        )
    if found and found[0][0] == VERSION:
        return
    # Version 2 only adds to version 1: jobs, hidden frames and out-of-body time.
    for definition in _DEFINITIONS:
        try:
            connection.write(f"CREATE {definition}")
        except StoreError:  # IF NOT EXISTS fails once when another command is creating the same thing
            connection.write(f"CREATE {definition}")
    connection.read("CALL db.awaitIndexes()")
    connection.write(f"{NEW_REVISION} SET s.version = {VERSION}")
