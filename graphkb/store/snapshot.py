"""A consistent view of the store for one request: its videos, and reads of their runs."""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import Any

from graphkb import vocabulary
from graphkb.errors import NotFoundError
from graphkb.records import MODEL, Event, Need, Run, Track, Video, video_key
from graphkb.scene import Hidden, Relation, SceneGraph, SceneObject
from graphkb.store.connection import Connection, in_parts
from graphkb.store.jobs import JobQueue
from graphkb.store.schema import LABELS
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
  RETURN [e.subject, e.verb, e.target, e.start, e.end, e.score]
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
_STREAM_PAGE = 500


class Catalogue:
    """The videos at one revision of the store, shared by every request until the next."""

    def __init__(self, videos: dict[str, Video]) -> None:
        self.by_key = videos
        self.videos = list(videos.values())
        self.runs = [run for video in self.videos for run in video.runs]

    @cached_property
    def sources(self) -> set[str]:
        return {MODEL, *(run.source for run in self.runs), *(name for v in self.videos for name in v.phase_sources)}

    @cached_property
    def event_keys(self) -> set[str]:
        return {key for run in self.runs for key in run.event_keys}

    @cached_property
    def object_names(self) -> set[str]:
        stored = {name for key in self.event_keys for name in key.split(",")[::2]}
        return {*vocabulary.OBJECTS, *stored, *(name for run in self.runs for name in run.names)}

    @cached_property
    def verbs(self) -> set[str]:
        return {*vocabulary.VERBS, *(key.split(",")[1] for key in self.event_keys if "," in key)}

    @cached_property
    def phase_names(self) -> set[str]:
        return {*vocabulary.PHASES, *(phase.name for video in self.videos for phase in video.phases)}

    @cached_property
    def metadata_fields(self) -> set[str]:
        return {name for video in self.videos for name in video.metadata}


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
        near = vocabulary.suggestions(video_id, (video.id for video in self.videos))
        hint = f"Did you mean {' or '.join(near)}?" if near else "`graphkb videos` lists them."
        raise NotFoundError(f"There is no video '{video_id}' in the store. {hint}")

    def run(self, video_id: str, source: str | None = None) -> Run:
        """A video's run from a source, or its current one."""
        video = self.video(video_id)
        if run := next((run for run in video.runs if run.source == source), None if source else video.current):
            return run
        sources = ", ".join(run.source for run in video.runs) or "none"
        raise NotFoundError(f"{video.id} has no {source or 'finished'} run. Its sources: {sources}.")

    def runs(self, video_ids: Sequence[str], source: str | None = None) -> list[Run]:
        """One run of each named video. With no names: of every video that has one."""
        if video_ids:
            return list({run.id: run for run in (self.run(name, source) for name in video_ids)}.values())
        self.check_source(source)
        return [run for video in self.videos if (run := video.run_for(Need(), source) if source else video.current)]

    def check_source(self, source: str | None) -> None:
        if source is not None:
            vocabulary.check_known(source, self.catalogue.sources, "source")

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
        """The frame that stands for a time: from labels where there are any, else from the model."""
        self.check_source(source)
        video = self.video(video_id)
        run = video.run_at(time, Need(), source)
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
    ) -> list[list[Event]]:
        """equal: any of subject, verb, target, and actions (whether it has a verb)."""
        filters = dict.fromkeys(("subject", "verb", "target", "actions")) | equal
        rows = self.query(_EVENTS, runs, start=start, end=end, score=min_score, skip=skip, limit=limit, **filters)
        return [[Event(*row) for row in group] for group in _by_run(runs, rows)]

    def tracks(
        self, runs: Sequence[Run], limit: int = _EVERYTHING, skip: int = 0, name: str | None = None
    ) -> list[list[Track]]:
        rows = self.query(_TRACKS, runs, name=name, skip=skip, limit=limit)
        return [[Track(*row) for row in group] for group in _by_run(runs, rows)]

    def phase_sets(self, video: Video) -> dict[str, list[list]]:
        """The phases of every source, the spare ones too."""
        statement = """
        MATCH (:Video {id: $id})-[:HAS_PHASE|HAS_SPARE_PHASE]->(p) WITH p ORDER BY p.source, p.start
        RETURN p.source, collect([p.name, p.start, p.end])"""
        return dict(self._connection.read(statement, id=video.id))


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
