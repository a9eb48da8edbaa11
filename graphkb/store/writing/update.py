"""A change to the store that readers see whole or not at all."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from types import TracebackType
from typing import TYPE_CHECKING

from graphkb import intervals
from graphkb.errors import InputError, StoreError, StoreUnreachable
from graphkb.intervals import Interval
from graphkb.procedures import Procedure, default_procedure
from graphkb.records import MetadataValue, Part, Phase, Run, video_key
from graphkb.scene import SceneGraph
from graphkb.store import catalogue
from graphkb.store.claim import Claim
from graphkb.store.connection import Connection
from graphkb.store.schema import NEW_REVISION, TAKE_TURNS
from graphkb.store.writing import views, writer
from graphkb.store.writing.publish import Change, Changes, ViewsNeeded, publish
from graphkb.store.writing.purge import purge_dropped, purge_run
from graphkb.timeline.segments import Segment

if TYPE_CHECKING:
    from graphkb.timeline.sightings import Sightings

_ATTEMPTS = 25
_IS_PUBLISHED = f"{TAKE_TURNS} MATCH (r:Run {{id: $run, state: 'finished'}}) RETURN true"
_STORED = """
OPTIONAL MATCH (v:Video {key: $key}) OPTIONAL MATCH (p:Procedure {name: coalesce(v.procedure, $default)})
RETURN v.id, p.definition
"""
_HIDE_VIDEO = f"""{NEW_REVISION} WITH s
CALL () {{ MATCH (r:Run {{video_key: $key}}) SET r.state = 'dropped' RETURN count(r) AS runs }}
CALL () {{
  MATCH (v:Video {{key: $key}})
  CALL (v) {{ MATCH (v)-[:HAS_PHASE|HAS_SPARE_PHASE|HAS_PART]->(n) DETACH DELETE n }}
  DETACH DELETE v RETURN count(*) AS videos
}}
CALL () {{ MATCH (m:Media) WHERE m.out_of_body = [] AND NOT EXISTS {{ (:Part {{hash: m.hash}}) }} DELETE m }}
RETURN runs + videos > 0
"""


class Update:
    """Use it in a `with` block. Runs are written out of sight, and everything appears when the block ends."""

    def __init__(self, connection: Connection, claim: Claim | None = None, procedure: Procedure | None = None) -> None:
        """claim: the job that ends when its run appears. procedure: that of every video that changes."""
        self._connection, self._claim, self._procedure = connection, claim, procedure
        self._changes = Changes()
        self._stored: dict[str, tuple[str | None, Procedure]] = {}
        self._views: list[Run] = []
        self.counts: dict[str, int] = defaultdict(int)

    @property
    def video_ids(self) -> list[str]:
        return [change.id for change in self._changes.videos.values()]

    def procedure_of(self, video: str) -> Procedure:
        """The one that the video will have."""
        change = self._changes.videos.get(video_key(video))
        chosen = self._changes.procedures.get(change.procedure or "") if change else None
        return chosen or self._procedure or self._look_up(video)[1]

    def add_run(
        self,
        run: Run,
        scenes: Iterable[SceneGraph],
        segments: "Callable[[Sightings], list[Segment]] | None" = None,
    ) -> None:
        """Replaces the video's run from the same source. segments makes its events, where its frames' are not meant."""
        from graphkb.timeline.sightings import Sightings  # numpy, which reading does without

        def watched() -> Iterator[SceneGraph]:
            for scene in scenes:
                sightings.add(scene)
                yield scene

        change, sightings = self._change(run.video), Sightings(run.source)
        run.video = change.id
        change.runs.append(run)
        writer.begin_run(self._connection, run, self._claim)
        writer.write_frames(self._connection, run, watched(), self.procedure_of(run.video).colours)
        if not len(sightings):
            raise InputError(f"There are no frames to store for {run.video}.")
        events = segments(sightings) if segments else sightings.segments()
        writer.write_summaries(self._connection, run, events, sightings.tracks())
        run.frames, run.spans, run.instruments = len(sightings), sightings.spans(), sorted(sightings.instruments)
        self.counts["runs"] += 1
        self.counts["frames"] += run.frames

    def set_phases(self, video: str, source: str, phases: Sequence[Phase | Segment]) -> None:
        """Replaces the video's phases from the same source."""
        self._change(video).phases[source] = [
            phase._replace(source=source) if isinstance(phase, Segment) else phase.as_segment(source)
            for phase in phases
        ]
        self.counts["phases"] += len(phases)

    def set_metadata(self, video: str, values: dict[str, MetadataValue]) -> None:
        self._change(video).metadata.update(values)
        self.counts["metadata values"] += len(values)

    def remove_metadata(self, video: str, field: str) -> None:
        self._change(video).metadata[field] = None

    def set_media(self, video: str, parts: list[Part], duration: float) -> None:
        self._change(video).media = (parts, duration)
        self.counts["media files"] += len(parts)

    def set_out_of_body(self, video: str, times: list[Interval], replacing: bool = False) -> None:
        """Adds to the time that is stored already, unless replacing. It holds for every id of the video's files."""
        change = self._change(video)
        change.out_of_body = intervals.union([*times, *(change.out_of_body or [])])
        change.replaces_out_of_body = replacing
        self.counts["out-of-body intervals"] += len(times)

    def hide_content(self, times: Mapping[str, list[Interval]]) -> None:
        """Adds out-of-body time to files, by their hashes, whether or not a video has them."""
        for content, spans in times.items():
            self._changes.content[content] = intervals.union([*spans, *self._changes.content.get(content, [])])

    def set_procedure(self, video: str, procedure: Procedure) -> None:
        self._assign(self._change(video), procedure)

    def settle(self, video: str) -> None:
        """Work out a stored video's timeline again."""
        self._change(video).unsettled = True

    def __enter__(self) -> "Update":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is not None:
            return self._discard(error)
        try:
            keys = self._publish()
        except BaseException as failure:
            self._discard(failure)
            raise
        purge_dropped(self._connection, keys)

    def _publish(self) -> list[str]:
        written: dict[str, Run] = {}
        for _ in range(_ATTEMPTS):
            try:
                work = partial(publish, changes=self._changes, written=written, claim=self._claim)
                return self._connection.transact(work)
            except ViewsNeeded as needed:
                for recipe in needed.recipes:
                    self._views.append(view := views.begin_view(self._connection, recipe))
                    with contextlib.suppress(writer.Overtaken):  # the next attempt sees what holds now
                        views.write_view(self._connection, view, recipe, self.procedure_of(view.video).colours)
                        written[recipe.signature] = view
        raise StoreError(f"Other commands kept changing {self.video_ids[0]} meanwhile. Try again.")

    def _discard(self, error: BaseException) -> None:
        """The next write of the video clears what this cannot."""
        if isinstance(error, StoreUnreachable):
            return
        with contextlib.suppress(StoreError):
            for run in [*self._views, *(run for change in self._changes.videos.values() for run in change.runs)]:
                # A commit can succeed and yet its reply be lost.
                if not self._connection.write(_IS_PUBLISHED, run=run.id):
                    purge_run(self._connection, run.id)

    def _change(self, video: str) -> Change:
        key = video_key(video)
        if key not in self._changes.videos:
            self._changes.videos[key] = Change(self._look_up(video)[0] or video.strip())
            if self._procedure:
                self._assign(self._changes.videos[key], self._procedure)
        return self._changes.videos[key]

    def _assign(self, change: Change, procedure: Procedure) -> None:
        change.procedure = procedure.name
        if procedure is not default_procedure():  # which comes with graphkb, and improves with it
            self._changes.procedures[procedure.name] = procedure

    def _look_up(self, video: str) -> tuple[str | None, Procedure]:
        key = video_key(video)
        if key not in self._stored:
            ((stored, definition),) = self._connection.read(_STORED, key=key, default=default_procedure().name)
            self._stored[key] = stored, catalogue.procedure_from(definition) if definition else default_procedure()
        return self._stored[key]


def delete_video(connection: Connection, video: str) -> bool:
    """Hide a video in one step, then remove its runs. Returns whether there was anything to delete."""
    key = video_key(video)
    found = connection.write(_HIDE_VIDEO, key=key)[0][0]
    purge_dropped(connection, [key])
    return found
