"""A change to the store that readers see whole or not at all."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from types import TracebackType

from neo4j import ManagedTransaction

from graphkb import intervals
from graphkb.errors import StoreError, StoreUnreachable
from graphkb.intervals import Interval
from graphkb.records import Event, MetadataValue, Part, Phase, Run, video_key
from graphkb.scene import SceneGraph
from graphkb.store import catalogue, writer
from graphkb.store.claim import Claim, outcome
from graphkb.store.connection import Connection
from graphkb.store.out_of_body import emptied
from graphkb.store.purge import purge_dropped, purge_run
from graphkb.store.schema import METADATA_PREFIX, NEW_REVISION, TAKE_TURNS
from graphkb.store.snapshot import Snapshot

_CHANGED_MEANWHILE = "Another command changed the runs or the out-of-body time of {} meanwhile. Try again."
_VIDEO = "MATCH (v:Video {key: $key}) "
_IS_PUBLISHED = f"{TAKE_TURNS} MATCH (r:Run {{id: $run, state: 'finished'}}) RETURN true"
_OUT_OF_BODY = _VIDEO + "RETURN coalesce(v.out_of_body, [])"
_TOUCH_VIDEOS = """
UNWIND $videos AS video
MERGE (v:Video {key: video.key}) ON CREATE SET v.id = video.id, v.duration = 0.0
SET v += video.metadata, v.revision = randomUUID()
"""
_PUBLISH = f"""{writer.STILL_WRITING} {_VIDEO}
CALL (v, r) {{
  MATCH (v)-[link:HAS_RUN]->(old {{source: r.source}}) SET old.state = 'dropped' DELETE link
}}
CREATE (v)-[:HAS_RUN]->(r) SET r += $properties, r.state = 'finished' REMOVE r.touched
RETURN true
"""
_REPLACE_PHASES = """
CALL (v) { MATCH (v)-[:HAS_PHASE|HAS_SPARE_PHASE]->(p {source: $source}) DETACH DELETE p }
UNWIND $phases AS phase
CREATE (v)-[:HAS_SPARE_PHASE]->(p:Phase {source: $source}) SET p += phase
"""
# Only the source that spans the most time is linked by HAS_PHASE, so no query counts a second twice.
_CHOOSE_PHASES = """
MATCH (v)-[:HAS_PHASE|HAS_SPARE_PHASE]->(p)
WITH v, p.source AS source, sum(p.end - p.start) AS seconds ORDER BY seconds DESC, source LIMIT 1
MATCH (v)-[link:HAS_PHASE|HAS_SPARE_PHASE]->(p)
WITH v, p, link, CASE p.source WHEN source THEN 'HAS_PHASE' ELSE 'HAS_SPARE_PHASE' END AS wanted
WHERE type(link) <> wanted
CREATE (v)-[:$(wanted)]->(p) DELETE link
"""
_REPLACE_PARTS = """
SET v.media_duration = $duration WITH v
CALL (v) { MATCH (v)-[:HAS_PART]->(p) DETACH DELETE p }
UNWIND $parts AS part CREATE (v)-[:HAS_PART]->(p:Part) SET p = part
"""
_SETTLE = """
SET v.duration = reduce(most = coalesce(v.media_duration, 0.0), end IN $ends |
  CASE WHEN end > most THEN end ELSE most END)
WITH v
CALL (v) { MATCH (v)-[link:CURRENT]->() DELETE link }
MATCH (r:Run {id: $current}) CREATE (v)-[:CURRENT]->(r)
"""
_HIDE_VIDEO = f"""{NEW_REVISION} WITH s
CALL () {{ MATCH (r:Run {{video_key: $key}}) SET r.state = 'dropped' RETURN count(r) AS runs }}
CALL () {{
  {_VIDEO}
  CALL (v) {{ MATCH (v)-[:HAS_PHASE|HAS_SPARE_PHASE|HAS_PART]->(n) DETACH DELETE n }}
  DETACH DELETE v RETURN count(*) AS videos
}}
RETURN runs + videos > 0
"""


@dataclass
class _Change:
    id: str
    runs: list[Run] = field(default_factory=list)
    phases: dict[str, list[Phase]] = field(default_factory=dict)
    metadata: dict[str, MetadataValue] = field(default_factory=dict)
    media: tuple[list[Part], float] | None = None
    out_of_body: list[Interval] | None = None
    replaces_out_of_body: bool = False


class Update:
    """Use it in a `with` block. Runs are written out of sight, and everything appears when the block ends."""

    def __init__(self, connection: Connection, snapshot: Callable[[], Snapshot], claim: Claim | None) -> None:
        """claim: the job that ends when its run appears."""
        self._connection, self._snapshot, self._claim = connection, snapshot, claim
        self._changes: dict[str, _Change] = {}
        self.counts: dict[str, int] = defaultdict(int)

    @property
    def video_ids(self) -> list[str]:
        return [change.id for change in self._changes.values()]

    def add_run(self, run: Run, scenes: Iterable[SceneGraph], events: list[Event] | None = None) -> None:
        """Replaces the video's run from the same source."""
        change = self._change(run.video)
        run.video = change.id
        self._write(change, run, scenes, events)
        self.counts["runs"] += 1
        self.counts["frames"] += run.frames

    def set_phases(self, video: str, source: str, phases: list[Phase]) -> None:
        self._change(video).phases[source] = phases
        self.counts["phases"] += len(phases)

    def set_metadata(self, video: str, values: dict[str, MetadataValue]) -> None:
        self._change(video).metadata.update(values)
        self.counts["metadata values"] += len(values)

    def set_media(self, video: str, parts: list[Part], duration: float) -> None:
        self._change(video).media = (parts, duration)
        self.counts["media files"] += len(parts)

    def set_out_of_body(self, video: str, times: list[Interval], replacing: bool = False) -> None:
        """Adds to the time that is stored already, unless replacing. Every run's frames in it are emptied."""
        change = self._change(video)
        change.out_of_body = intervals.union([*times, *([] if replacing else self._out_of_body(change))])
        change.replaces_out_of_body = replacing
        self.counts["out-of-body intervals"] += len(times)

    def __enter__(self) -> "Update":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is not None:
            return self._discard(error)
        try:
            self._empty_stored_runs()
            self._connection.transact(self._publish)
        except BaseException as failure:
            self._discard(failure)
            raise
        purge_dropped(self._connection, list(self._changes))

    def _discard(self, error: BaseException) -> None:
        """The next write of the video clears what this cannot."""
        if isinstance(error, StoreUnreachable):
            return
        with contextlib.suppress(StoreError):
            for change in self._changes.values():
                for run in change.runs:
                    # A commit can succeed and yet its reply be lost.
                    if not self._connection.write(_IS_PUBLISHED, run=run.id):
                        purge_run(self._connection, run.id)

    def _write(self, change: _Change, run: Run, scenes: Iterable[SceneGraph], events: list[Event] | None) -> None:
        if intervals.subtract(outside := self._out_of_body(change), run.out_of_body):
            run.out_of_body, events = intervals.union([*outside, *run.out_of_body]), None
            scenes = emptied(scenes, outside)
        change.runs.append(run)
        writer.begin_run(self._connection, run, self._claim)
        writer.write_run(self._connection, run, scenes, events)

    def _out_of_body(self, change: _Change) -> list[Interval]:
        if change.out_of_body is not None:
            return change.out_of_body
        stored = self._connection.read(_OUT_OF_BODY, key=video_key(change.id))
        return catalogue.paired(stored[0][0]) if stored else []

    def _empty_stored_runs(self) -> None:
        """Runs never change, so one with objects in new out-of-body time is replaced by a copy without them."""
        for change in (change for change in self._changes.values() if change.out_of_body):
            snapshot, replaced = self._snapshot(), {run.source for run in change.runs}
            stored = snapshot.find_video(change.id)
            for run in stored.runs if stored else []:
                if run.source not in replaced and intervals.subtract(change.out_of_body or [], run.out_of_body):
                    self._write(change, replace(run), snapshot.scenes(run), None)
            if not snapshot.is_intact():
                raise StoreError(_CHANGED_MEANWHILE.format(change.id))

    def _change(self, video: str) -> _Change:
        key = video_key(video)
        if key not in self._changes:
            stored = self._connection.read(_VIDEO + "RETURN v.id", key=key)
            self._changes[key] = _Change(stored[0][0] if stored else video.strip())
        return self._changes[key]

    def _publish(self, transaction: ManagedTransaction) -> None:
        transaction.run(NEW_REVISION)
        videos = [
            {"key": key, "id": change.id, "metadata": {METADATA_PREFIX + k: v for k, v in change.metadata.items()}}
            for key, change in self._changes.items()
        ]
        transaction.run(_TOUCH_VIDEOS, videos=videos)
        for key, change in self._changes.items():
            for run in change.runs:
                properties = catalogue.run_properties(run)
                if not transaction.run(_PUBLISH, run=run.id, key=key, properties=properties).values():
                    raise StoreError(writer.OVERTAKEN.format(run))
                if self._claim:
                    self._claim.check(transaction, **outcome(run))
            if change.out_of_body is not None:
                ((edges,),) = transaction.run(_OUT_OF_BODY, key=key).values()  # another import may have added some
                kept = [] if change.replaces_out_of_body else catalogue.paired(edges)
                edges = catalogue.flat(intervals.union([*kept, *change.out_of_body]))
                transaction.run(_VIDEO + "SET v.out_of_body = $edges", key=key, edges=edges)
            for source, phases in change.phases.items():
                rows = [phase._asdict() for phase in phases]
                transaction.run(_VIDEO + _REPLACE_PHASES, key=key, source=source, phases=rows)
                transaction.run(_VIDEO + _CHOOSE_PHASES, key=key)
            if change.media:
                parts, duration = change.media
                rows = [part._asdict() for part in parts]
                transaction.run(_VIDEO + _REPLACE_PARTS, key=key, parts=rows, duration=duration)
        timed = [
            key
            for key, change in self._changes.items()
            if change.runs or change.phases or change.media or change.out_of_body
        ]
        for key, *row in transaction.run(catalogue.VIDEOS, keys=timed).values():
            video = catalogue.video_from(*row)
            if any(intervals.subtract(video.out_of_body or [], run.out_of_body) for run in video.runs):
                raise StoreError(_CHANGED_MEANWHILE.format(video.id))
            ends = [run.spans[-1][1] for run in video.runs] + [phase.end for phase in video.phases]
            transaction.run(_VIDEO + _SETTLE, key=key, ends=ends, current=video.current and video.current.id)


def delete_video(connection: Connection, video: str) -> bool:
    """Hide a video in one step, then remove its runs. Returns whether there was anything to delete."""
    key = video_key(video)
    found = connection.write(_HIDE_VIDEO, key=key)[0][0]
    purge_dropped(connection, [key])
    return found
