"""Writing a run's frames in batches, out of readers' sight."""

import uuid
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any

from neo4j import ManagedTransaction

from graphkb.errors import InputError, StoreError
from graphkb.records import Run, video_key
from graphkb.scene import SPATIAL, SceneGraph
from graphkb.store.claim import Claim
from graphkb.store.connection import Connection
from graphkb.store.schema import LABELS, NEW_REVISION
from graphkb.store.writing.purge import DROP_UNFINISHED, purge_dropped
from graphkb.timeline.segments import Segment, Track
from graphkb.timeline.views import Shown

_ITEMS_A_BATCH = 6000  # frames, objects and edges
_SHARED_ITEMS = 6  # the usual number of objects in a frame
_BATCHES_IN_FLIGHT = 3
_SUMMARIES_A_BATCH = 5000
# An older unfinished run of the same video and source was killed, or is overtaken now.
_BEGIN = f"""{NEW_REVISION} WITH s
CALL () {{ {DROP_UNFINISHED} }}
MERGE (r:Run {{id: $id}}) SET r.video_key = $key, r.source = $source, r.state = 'writing'
"""
_BEGIN_VIEW = "MERGE (r:Run {id: $id}) SET r.video_key = $key, r.state = 'writing', r.made_from = $made_from"
# The SET takes the run's lock before its state is read.
STILL_WRITING = "MATCH (r:Run {id: $run}) SET r.touched = timestamp() WITH * WHERE r.state = 'writing' "
# The run is locked last, so that batches can be written side by side.
_CHAIN = f"""
WITH collect(f) AS chain
CALL (chain) {{
  UNWIND range(1, size(chain) - 1) AS i
  WITH chain[i - 1] AS a, chain[i] AS b
  CREATE (a)-[:NEXT]->(b)
}}
{STILL_WRITING}
FOREACH (f IN chain | CREATE (r)-[:HAS_FRAME]->(f))
RETURN true
"""
# Nothing is looked up: a frame's objects are collected into a list, and edges join by position in it.
_OBJECTS = """
CALL (f, frame) {
  UNWIND frame[2] AS o
  CREATE (f)-[:SHOWS]->(n:$(o[0]) {
    index: o[1], name: o[2], colour: o[3], location: o[4], box: o[5], score: o[6], track: o[7]})
  WITH collect(n) AS nodes, frame[3] AS edges
  UNWIND edges AS e
  WITH nodes[e[0]] AS a, nodes[e[2]] AS b, e
  CREATE (a)-[:$(e[1]) {score: e[3]}]->(b)
}
"""
_FRAMES = f"""
UNWIND $frames AS frame
CREATE (f:Frame {{video: $video, run: $run, time: frame[0], duration: frame[1], hidden: frame[4]}})
WITH f, frame {_OBJECTS} {_CHAIN}"""
_VIEW_FRAMES = f"""
UNWIND $frames AS frame
WITH frame, COLLECT {{ MATCH (:Frame {{run: frame[6], time: frame[7]}})-[:SHOWS]->(o) RETURN o }} AS shared
CREATE (f:Frame {{
  video: $video, run: $run, time: frame[0], duration: frame[1], hidden: frame[4], source: frame[5], shares: frame[6]}})
FOREACH (o IN shared | CREATE (f)-[:SHOWS]->(o))
WITH f, frame {_OBJECTS} {_CHAIN}"""
_JOIN_BATCHES = (
    STILL_WRITING
    + """
CALL () {
  UNWIND $seams AS seam
  MATCH (a:Frame {run: $run, time: seam[0]}), (b:Frame {run: $run, time: seam[1]})
  CREATE (a)-[:NEXT]->(b)
}
RETURN true
"""
)
_SUMMARIES = (
    STILL_WRITING
    + """
CALL (r) { UNWIND $rows AS row CREATE (r)-[:$($type)]->(n:$($label)) SET n = row }
RETURN true
"""
)


class Overtaken(StoreError):
    def __init__(self, run: Run) -> None:
        super().__init__(
            f"Another command replaced or deleted {run.video}'s {run.source} run while this one was writing it."
        )


def begin_run(connection: Connection, run: Run, claim: Claim | None = None) -> None:
    def begin(transaction: ManagedTransaction) -> None:
        statement = _BEGIN_VIEW if run.made_from else _BEGIN
        transaction.run(statement, key=key, source=run.source, id=run.id, made_from=run.made_from)
        if claim:  # a cancelled worker must not overtake its successor
            claim.check(transaction)

    run.id = uuid.uuid4().hex[:16]
    run.created = run.created or datetime.now(UTC).isoformat(timespec="seconds")
    key = video_key(run.video)
    connection.transact(begin)
    purge_dropped(connection, [key])


def write_frames(connection: Connection, run: Run, scenes: Iterable[SceneGraph], colours: Mapping[str, str]) -> None:
    _write_chain(connection, run, _FRAMES, _batches(_row(scene, colours) for scene in scenes))


def write_view_frames(
    connection: Connection, view: Run, frames: Iterable[Shown | tuple[str, SceneGraph]], colours: Mapping[str, str]
) -> int:
    """Each shows another frame, or is a scene of its own with its source. Returns how many there were."""

    def row(frame: Shown | tuple[str, SceneGraph]) -> list[Any]:
        if not isinstance(frame, Shown):
            return [*_row(frame[1], colours), frame[0], None, None]
        shares = (None, None) if frame.hidden else (frame.run, frame.run_time)
        return [float(frame.time), frame.duration, [], [], frame.hidden, frame.source, *shares]

    try:
        return _write_chain(connection, view, _VIEW_FRAMES, _batches(map(row, frames), _SHARED_ITEMS))
    except StoreError as error:
        if getattr(error.__cause__, "code", "") == "Neo.ClientError.Statement.EntityNotFound":
            raise Overtaken(view) from error  # its objects went with a run that was replaced
        raise


def write_summaries(connection: Connection, run: Run, events: Sequence[Segment], tracks: Sequence[Track]) -> None:
    fields = ("subject", "verb", "target", "key", "start", "end", "score", "source")
    summaries = (
        ("Event", [{name: getattr(event, name) for name in fields} | {"run": run.id} for event in events]),
        ("Track", [track._asdict() for track in tracks]),
    )
    for label, rows in summaries:
        for first in range(0, len(rows), _SUMMARIES_A_BATCH):
            batch = rows[first : first + _SUMMARIES_A_BATCH]
            _write(connection, run, _SUMMARIES, label=label, type=f"HAS_{label.upper()}", rows=batch)
    run.event_keys = sorted({event.key for event in events})


def _write_chain(connection: Connection, run: Run, statement: str, batches: Iterable[list[list[Any]]]) -> int:
    edges, count = list[float](), 0
    with ThreadPoolExecutor(_BATCHES_IN_FLIGHT) as pool:
        flying: deque[Future[None]] = deque()
        for batch in batches:
            if len(flying) == _BATCHES_IN_FLIGHT:
                flying.popleft().result()
            flying.append(pool.submit(_write, connection, run, statement, video=run.video, frames=batch))
            edges += [batch[0][0], batch[-1][0]]
            count += len(batch)
        for future in flying:
            future.result()
    if seams := list(zip(edges[1:-1:2], edges[2::2], strict=True)):
        _write(connection, run, _JOIN_BATCHES, seams=seams)
    return count


def _write(connection: Connection, run: Run, statement: str, **parameters: Any) -> None:
    def work(transaction: ManagedTransaction) -> None:
        if not transaction.run(statement, parameters, run=run.id).values():
            raise Overtaken(run)

    connection.transact(work)


def _row(scene: SceneGraph, colours: Mapping[str, str]) -> list[Any]:
    objects = [
        [LABELS[o.kind], i, o.name, colours.get(o.name), o.location, o.box, o.score, o.track]
        for i, o in enumerate(scene.objects)
    ]
    # Geometry is certain, so its edges are stored without a score.
    edges = [
        [a, predicate.upper(), b, None if score == 1 and predicate in SPATIAL else score]
        for a, predicate, b, score in scene.relations
    ]
    return [float(scene.time), float(scene.duration), objects, edges, scene.hidden]


def _batches(rows: Iterable[list[Any]], least_items: int = 1) -> Iterator[list[list[Any]]]:
    batch: list[list[Any]] = []
    size, last = 0, -1.0
    for row in rows:
        if row[0] <= last:
            raise InputError(f"Frames must come in time order, but {row[0]} s follows {last} s.")
        batch.append(row)
        size, last = size + least_items + len(row[2]) + len(row[3]), row[0]
        if size >= _ITEMS_A_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
