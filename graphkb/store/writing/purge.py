"""Removing runs that no reader can reach any more, in transactions of bounded size."""

from neo4j import ManagedTransaction

from graphkb.store.claim import Claim
from graphkb.store.connection import Connection
from graphkb.store.schema import TAKE_TURNS

_FRAMES_A_STEP, _SUMMARIES_A_STEP = 200, 5000
DROP_UNFINISHED = "MATCH (old:Run {video_key: $key, source: $source, state: 'writing'}) SET old.state = 'dropped'"
# Each step first writes to the run, which makes two commands that purge it take turns.
_LOCK = "MATCH (r:Run {id: $run}) SET r.state = 'dropped' WITH r "
# A view's frame that shows one source's frame does not own its objects.
_FRAMES = """
MATCH (r)-[:HAS_FRAME]->(f) WITH f LIMIT $limit
CALL (f) { MATCH (f)-[:SHOWS]->(o) WHERE f.shares IS NULL DETACH DELETE o }
DETACH DELETE f RETURN count(*)
"""
_SUMMARIES = "MATCH (r)-[:HAS_EVENT|HAS_TRACK]->(n) WITH n LIMIT $limit DETACH DELETE n RETURN count(*)"


def purge_run(connection: Connection, run: str) -> None:
    for statement, limit in ((_FRAMES, _FRAMES_A_STEP), (_SUMMARIES, _SUMMARIES_A_STEP)):
        while connection.write(_LOCK + statement, run=run, limit=limit)[0][0] == limit:
            pass
    connection.write(_LOCK + "DETACH DELETE r", run=run)


def purge_unfinished(connection: Connection, key: str, source: str, claim: Claim) -> None:
    """Remove what a killed command left of a video's run, without writing another."""

    def drop(transaction: ManagedTransaction) -> None:
        transaction.run(f"{TAKE_TURNS} {DROP_UNFINISHED}", key=key, source=source)
        claim.check(transaction)

    connection.transact(drop)
    purge_dropped(connection, [key])


def purge_dropped(connection: Connection, keys: list[str]) -> None:
    """Remove these videos' replaced runs, and any that a killed command left behind."""
    statement = "MATCH (r:Run {state: 'dropped'}) WHERE r.video_key IN $keys RETURN r.id"
    for (run,) in connection.read(statement, keys=keys):
        purge_run(connection, run)
