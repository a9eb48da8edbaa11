"""Writing a run's frames in batches, out of readers' sight."""

import uuid
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any

from neo4j import ManagedTransaction

from graphkb.errors import InputError, StoreError
from graphkb.records import Event, Run, video_key
from graphkb.scene import SPATIAL, SceneGraph
from graphkb.store.claim import Claim
from graphkb.store.connection import Connection
from graphkb.store.purge import DROP_UNFINISHED, purge_dropped
from graphkb.store.schema import LABELS, NEW_REVISION
from graphkb.vocabulary import COLOURS

_ITEMS_A_BATCH = 6000  # frames, objects and edges
_BATCHES_IN_FLIGHT = 3
_SUMMARIES_A_BATCH = 5000
# An older unfinished run of the same video and source was killed, or is overtaken now.
_BEGIN = f"""{NEW_REVISION} WITH s
CALL () {{ {DROP_UNFINISHED} }}
MERGE (r:Run {{id: $id}}) SET r.video_key = $key, r.source = $source, r.state = 'writing'
"""
# The SET takes the run's lock before its state is read.
STILL_WRITING = "MATCH (r:Run {id: $run}) SET r.touched = timestamp() WITH * WHERE r.state = 'writing' "
# Nothing is looked up: a frame's objects are collected into a list, and edges join by position in it.
# The run is locked last, so that batches can be written side by side.
_FRAMES = f"""
UNWIND $frames AS frame
CREATE (f:Frame {{video: $video, run: $run, time: frame[0], duration: frame[1], hidden: frame[4]}})
WITH f, frame
CALL (f, frame) {{
  UNWIND frame[2] AS o
  CREATE (f)-[:SHOWS]->(n:$(o[0]) {{
    index: o[1], name: o[2], colour: o[3], location: o[4], box: o[5], score: o[6], track: o[7]}})
  WITH collect(n) AS nodes, frame[3] AS edges
  UNWIND edges AS e
  WITH nodes[e[0]] AS a, nodes[e[2]] AS b, e
  CREATE (a)-[:$(e[1]) {{score: e[3]}}]->(b)
}}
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
OVERTAKEN = "Another command replaced or deleted {0.video}'s {0.source} run while this one was writing it."


def begin_run(connection: Connection, run: Run, claim: Claim | None = None) -> None:
    def begin(transaction: ManagedTransaction) -> None:
        transaction.run(_BEGIN, key=key, source=run.source, id=run.id)
        if claim:  # a cancelled worker must not overtake its successor
            claim.check(transaction)

    run.id = uuid.uuid4().hex[:16]
    run.created = run.created or datetime.now(UTC).isoformat(timespec="seconds")
    key = video_key(run.video)
    connection.transact(begin)
    purge_dropped(connection, [key])


def write_run(connection: Connection, run: Run, scenes: Iterable[SceneGraph], events: list[Event] | None) -> None:
    """Write frames, tracks and events (derived unless given), and fill in the run's summary fields."""
    from graphkb.events import PREDICTIONS, Timeline  # numpy, which reading does without

    def write(statement: str, **parameters: Any) -> None:
        def work(transaction: ManagedTransaction) -> None:
            if not transaction.run(statement, parameters, run=run.id).values():
                raise StoreError(OVERTAKEN.format(run))

        connection.transact(work)

    def recorded() -> Iterator[SceneGraph]:
        for scene in scenes:
            timeline.add(scene)
            yield scene

    timeline, edges = Timeline(), list[float]()
    with ThreadPoolExecutor(_BATCHES_IN_FLIGHT) as pool:
        flying: deque[Future[None]] = deque()
        for batch in _batches(recorded()):
            if len(flying) == _BATCHES_IN_FLIGHT:
                flying.popleft().result()
            flying.append(pool.submit(write, _FRAMES, video=run.video, frames=batch))
            edges += [batch[0][0], batch[-1][0]]
        if not edges:
            raise InputError(f"There are no frames to store for {run.video}.")
        if events is None:
            events = timeline.events(PREDICTIONS if run.is_model and not run.stills else None)
        for future in flying:
            future.result()
    if seams := list(zip(edges[1:-1:2], edges[2::2], strict=True)):
        write(_JOIN_BATCHES, seams=seams)
    summaries = (
        ("Event", [{**event._asdict(), "key": event.key, "run": run.id} for event in events]),
        ("Track", [track._asdict() for track in timeline.tracks()]),
    )
    for label, rows in summaries:
        for first in range(0, len(rows), _SUMMARIES_A_BATCH):
            write(_SUMMARIES, label=label, type=f"HAS_{label.upper()}", rows=rows[first : first + _SUMMARIES_A_BATCH])
    run.frames, run.spans = len(timeline), timeline.spans()
    run.instruments = sorted(timeline.instruments)
    run.event_keys = sorted({event.key for event in events})


def _batches(scenes: Iterable[SceneGraph]) -> Iterator[list[list[Any]]]:
    batch: list[list[Any]] = []
    size, last = 0, -1.0
    for scene in scenes:
        if scene.time <= last:
            raise InputError(f"Frames must come in time order, but {scene.time} s follows {last} s.")
        objects = [
            [LABELS[o.kind], i, o.name, COLOURS.get(o.name), o.location, o.box, o.score, o.track]
            for i, o in enumerate(scene.objects)
        ]
        # Geometry is certain, so its edges are stored without a score.
        edges = [
            [a, predicate.upper(), b, None if score == 1 and predicate in SPATIAL else score]
            for a, predicate, b, score in scene.relations
        ]
        batch.append([float(scene.time), float(scene.duration), objects, edges, scene.hidden])
        size, last = size + 1 + len(objects) + len(edges), scene.time
        if size >= _ITEMS_A_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
