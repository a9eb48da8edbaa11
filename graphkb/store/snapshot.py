"""A consistent view of the store for one request: its videos, and reads of their runs."""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from graphkb.errors import NotFoundError
from graphkb.intervals import Interval
from graphkb.names import check_known, suggestions
from graphkb.records import JOINER, Run, Video, picked, video_key
from graphkb.scene import Hidden, Relation, SceneGraph, SceneObject
from graphkb.store.catalogue import Catalogue, paired
from graphkb.store.connection import Connection, in_parts
from graphkb.store.jobs import JobQueue
from graphkb.store.schema import LABELS
from graphkb.timeline.segments import Need, Segment, Track, in_order, kind_of_key
from graphkb.times import TICK, format_time

_KINDS: dict[str, Any] = {label: kind for kind, label in LABELS.items()}
_GRAPH = """
[(f)-[:SHOWS]->(o) | [o.index, o.name, labels(o)[0], o.box, o.score, o.location, o.track,
  [(o)-[r]->(b) | [type(r), b.index, r.score]]]], f.hidden
"""
FRAMES_AT = f"""
UNWIND range(0, size($runs) - 1) AS i
CALL (i) {{
  MATCH (f:Frame) WHERE f.run = $runs[i] AND f.time <= $times[i]
  RETURN f ORDER BY f.run DESC, f.time DESC LIMIT 1
}}
RETURN i, f.time, f.duration, {_GRAPH}
"""
# These give one row for each run, since the driver takes longer over a row than over all that is in it.
_PAGE = """
UNWIND $runs AS run
RETURN COLLECT {{
  MATCH (f:Frame) WHERE f.run = run AND f.time >= $start AND f.time < $end AND ({condition})
  WITH f ORDER BY f.run, f.time LIMIT $limit
  RETURN [f.time, f.duration, {graph}]
}}, run
"""
_SHOWING = "all(name IN $showing WHERE EXISTS { (f)-[:SHOWS]->(o) WHERE o.name = name })"
_EVENTS = """
UNWIND $runs AS run
RETURN COLLECT {
  MATCH (:Run {id: run})-[:HAS_EVENT]->(e)
  WHERE e.end > $start AND e.start < $end AND e.score >= $score
    AND ($subject IS NULL OR e.subject = $subject) AND ($verb IS NULL OR e.verb = $verb)
    AND ($target IS NULL OR e.target = $target) AND ($actions IS NULL OR (e.verb IS NOT NULL) = $actions)
  WITH e ORDER BY e.start, e.key SKIP $skip LIMIT $limit
  RETURN [e.key, e.start, e.end, e.score, e.source]
}, run
"""
_TRACKS = """
UNWIND $runs AS run
RETURN COLLECT {
  MATCH (:Run {id: run})-[:HAS_TRACK]->(t) WHERE $name IS NULL OR t.name = $name
  WITH t ORDER BY t.id SKIP $skip LIMIT $limit
  RETURN [t.id, t.name, t.start, t.end, t.frames]
}, run
"""
_EVERYTHING = 2**31 - 1
_NO_FILTER: dict[str, Any] = {"start": 0.0, "end": math.inf, "score": 0.0, "skip": 0, "limit": _EVERYTHING}
_NO_FILTER |= dict.fromkeys(("subject", "verb", "target", "actions"))
_HIDDEN_CONTENT = "MATCH (m:Media) RETURN m.hash, m.out_of_body"
_STREAM_PAGE = 500


class Snapshot:
    def __init__(self, connection: Connection, catalogue: Catalogue, jobs: JobQueue) -> None:
        self._connection = connection
        self.catalogue = catalogue
        self.videos = catalogue.videos
        self.jobs = jobs  # live, unlike the rest
        self._used: set[str] = set()

    def find_video(self, video_id: str) -> Video | None:
        return self.catalogue.by_key.get(video_key(video_id))

    def video(self, video_id: str) -> Video:
        if found := self.find_video(video_id):
            return found
        near = suggestions(video_id, (video.id for video in self.videos))
        hint = f"Did you mean {' or '.join(near)}?" if near else "`graphkb videos` lists them."
        raise NotFoundError(f"There is no video '{video_id}' in the store. {hint}")

    def timeline(self, video_id: str, source: str | None = None) -> Run:
        """A video's resolved timeline, or one source's run."""
        run = self.run(video_id, source)
        return run if picked(source) else self.video(video_id).current or run

    def run(self, video_id: str, source: str | None = None) -> Run:
        """One source's run of a video: by default, its main one."""
        video = self.video(video_id)
        if run := _one_run(video, source):
            return run
        sources = ", ".join(run.source for run in video.runs) or "none"
        raise NotFoundError(f"{video.id} has no {source or 'finished'} run. Its sources: {sources}.")

    def runs(self, video_ids: Sequence[str], source: str | None = None) -> list[Run]:
        """One run of each named video. With no names: of every video that has one."""
        if video_ids:
            return list({run.id: run for run in (self.run(name, source) for name in video_ids)}.values())
        self.check_source(source)
        return [run for video in self.videos if (run := _one_run(video, source))]

    def check_source(self, source: str | None) -> None:
        for name in () if source is None else source.split(JOINER):
            check_known(name, self.catalogue.sources, "source")

    def query(self, cypher: str, runs: Iterable[Run], **parameters: Any) -> list[list[Any]]:
        """Read from runs, whose ids the statement gets as $runs."""
        ids = [run.id for run in runs]
        self._used.update(ids)
        return self._connection.read(cypher, runs=ids, **parameters) if ids else []

    def is_intact(self) -> bool:
        """False if a run was replaced or deleted while it was being read, so that reads may be partial."""
        statement = "MATCH (r:Run) WHERE r.id IN $runs AND r.state = 'finished' RETURN count(r)"
        return not self._used or self._connection.read(statement, runs=list(self._used))[0][0] == len(self._used)

    def frame(self, video_id: str, time: float, source: str | None = None) -> tuple[Run, SceneGraph]:
        """The frame that stands for a time: from the resolved timeline, or from one source."""
        self.check_source(source)
        video = self.video(video_id)
        run = video.shown_at(time, source)
        scene = run and self.frames_at([(run, time)])[0]
        if not run or not scene:
            raise NotFoundError(f"{video.id} was not processed or labelled at {format_time(time)}.")
        return run, scene

    def frames_at(self, moments: Sequence[tuple[Run, float]]) -> list[SceneGraph | None]:
        """The frame that stands for each moment, or None where its run has none."""
        scenes: list[SceneGraph | None] = [None] * len(moments)
        times = [time + TICK for _, time in moments]
        for i, *row in self.query(FRAMES_AT, (run for run, _ in moments), times=times):
            if times[i] < row[0] + row[1]:
                scenes[i] = _scene_from(*row)
        return scenes

    def frames(
        self,
        runs: Sequence[Run],
        limit: int,
        start: float = 0.0,
        end: float = math.inf,
        showing: Sequence[str] = (),
    ) -> list[list[SceneGraph]]:
        """For each run, its first frames from start to end that show all the named objects."""
        read = partial(self._frame_rows, limit=limit, start=start, end=end, showing=showing)
        return [[_scene_from(*row) for row in group] for group in (in_parts(read, runs) if showing else read(runs))]

    def scenes(self, run: Run) -> Iterator[SceneGraph]:
        """Every frame of a run in time order. Neo4j reads the next page while the caller works on this one."""
        with ThreadPoolExecutor(1) as pool:
            read = partial(self._frame_rows, [run], _STREAM_PAGE)
            coming = pool.submit(read, 0.0)
            while page := coming.result()[0]:
                coming = pool.submit(read, page[-1][0] + TICK / 2)
                yield from (_scene_from(*row) for row in page)

    def _frame_rows(
        self, runs: Sequence[Run], limit: int, start: float, end: float = math.inf, showing: Sequence[str] = ()
    ) -> list[list[list[Any]]]:
        statement = _PAGE.format(condition=_SHOWING if showing else "true", graph=_GRAPH)
        return _by_run(runs, self.query(statement, runs, start=start, end=end, limit=limit, showing=list(showing)))

    def events(
        self,
        runs: Sequence[Run],
        limit: int = _EVERYTHING,
        skip: int = 0,
        start: float = 0.0,
        end: float = math.inf,
        min_score: float = 0.0,
        **equal: str | bool | None,
    ) -> list[list[Segment]]:
        """equal: any of subject, verb, target, and actions (whether it has a verb)."""
        self._used.update(run.id for run in runs)
        return read_events(
            self._connection, runs, start=start, end=end, score=min_score, skip=skip, limit=limit, **equal
        )

    def segments(self, video_id: str, source: str | None = None) -> list[Segment]:
        self.check_source(source)
        video = self.video(video_id).phases_from(source)
        has_run = video.runs_from(source) or not (video.phases or video.out_of_body)
        events = self.events([self.timeline(video_id, source)])[0] if has_run else []
        return in_order([*events, *video.phase_segments, *video.hidden_segments])

    def tracks(
        self, runs: Sequence[Run], limit: int = _EVERYTHING, skip: int = 0, name: str | None = None
    ) -> list[list[Track]]:
        rows = self.query(_TRACKS, runs, name=name, skip=skip, limit=limit)
        return [[Track(*row) for row in group] for group in _by_run(runs, rows)]

    def hidden_content(self) -> dict[str, list[Interval]]:
        """Out-of-body time by each file's hash, for files whose videos were deleted too."""
        return {name: paired(edges) for name, edges in self._connection.read(_HIDDEN_CONTENT)}


def read_events(connection: Connection, runs: Sequence[Run], **filters: Any) -> list[list[Segment]]:
    rows = connection.read(_EVENTS, runs=[run.id for run in runs], **_NO_FILTER | filters) if runs else []
    return [
        [
            Segment(kind_of_key(key), key, start, end, score, source or run.source)
            for key, start, end, score, source in group
        ]
        for run, group in zip(runs, _by_run(runs, rows), strict=True)
    ]


def read_frames(connection: Connection, run: str, first: float, last: float) -> list[SceneGraph]:
    statement = _PAGE.format(condition="true", graph=_GRAPH)
    ((rows, _),) = connection.read(statement, runs=[run], start=first, end=last + TICK / 2, limit=_EVERYTHING)
    return [_scene_from(*row) for row in rows]


def _one_run(video: Video, source: str | None) -> Run | None:
    return video.run_for(Need(), source) if picked(source) else video.main_run


def _by_run(runs: Sequence[Run], rows: list[list[Any]]) -> list[list[list[Any]]]:
    groups = {run: group for group, run in rows}
    return [groups[run.id] for run in runs]


def _scene_from(time: float, duration: float, nodes: list[list[Any]], hidden: Hidden | None) -> SceneGraph:
    scene = SceneGraph(time, duration, hidden=hidden)
    for index, name, label, box, score, location, track, edges in sorted(nodes):
        scene.objects.append(SceneObject(name, _KINDS[label], box and tuple(box), score, location, track))
        scene.relations += [
            Relation(index, predicate.lower(), other, 1.0 if weight is None else weight)
            for predicate, other, weight in edges
        ]
    scene.relations.sort()
    return scene
