"""Runs that are made from other runs. A frame that shows one source's frame shares its objects, and erases nothing."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from graphkb import intervals
from graphkb.intervals import Interval
from graphkb.records import ALL_FACTS, Run, Video, name_of
from graphkb.scene import SceneGraph
from graphkb.store.connection import Connection
from graphkb.store.snapshot import read_events, read_frames
from graphkb.store.writing import writer
from graphkb.timeline import rule, views
from graphkb.timeline.frames import merged
from graphkb.timeline.segments import Track
from graphkb.timeline.views import Shown

_MERGED_A_PAGE = 500
_FRAMES = """
MATCH (f:Frame) WHERE f.run = $run AND f.time >= 0 WITH f ORDER BY f.run, f.time
RETURN collect([f.time, f.duration, f.hidden])
"""
_TRACKS = """
MATCH (:Run {id: $run})-[:HAS_FRAME]->(f)-[:SHOWS]->(o) WHERE o.track IS NOT NULL
WITH o.track AS id, o.name AS name, min(f.time) AS start, max(f.time + f.duration) AS end,
  count(*) AS frames
RETURN id, name, start, round(end, 6), frames
"""


class Recipe(NamedTuple):
    """One recorded run to mask, or several runs to resolve."""

    runs: list[Run]
    hidden: list[Interval]

    @property
    def signature(self) -> str:
        return hashlib.sha256(repr(([run.id for run in self.runs], self.hidden)).encode()).hexdigest()[:24]


def mask_for(run: Run, video: Video) -> Recipe | None:
    """None if the run can be shown as it was recorded."""
    hidden = [span for span in video.out_of_body or [] if intervals.overlaps(run.spans, *span)]
    return (
        None
        if intervals.intersect(run.erased, run.spans) == intervals.intersect(hidden, run.spans)
        else Recipe([run], hidden)
    )


def layers_of(video: Video) -> list[Run]:
    """The runs that make up the resolved timeline."""
    if len(video.runs) < 2:
        return video.runs
    return views.contributors(
        video.ranked, set(ALL_FACTS), {name for run in video.runs for name in run.names}, [(0.0, math.inf)]
    )


def begin_view(connection: Connection, recipe: Recipe) -> Run:
    runs = recipe.runs
    view = runs[0]
    if len(runs) > 1:
        covers = [fact for fact in ALL_FACTS if any(fact in run.covers for run in runs)]
        names = list(dict.fromkeys(name for run in runs for name in run.names))
        view = Run(view.video, name_of(runs), [*covers], names, all(r.stills for r in runs), layers=runs)
    view = replace(view, made_from=recipe.signature, created=max(run.created for run in runs))
    writer.begin_run(connection, view)
    return view


def write_view(connection: Connection, view: Run, recipe: Recipe, colours: Mapping[str, str]) -> None:
    runs = recipe.runs
    frames = {
        run.id: [
            Shown(time, duration, hidden, run.source, run.id, time)
            for time, duration, hidden in connection.read(_FRAMES, run=run.id)[0][0]
        ]
        for run in runs
    }
    if any(len(frames[run.id]) != run.frames for run in runs):
        raise writer.Overtaken(view)
    events = [event for found in read_events(connection, runs) for event in found]
    if len(runs) == 1:
        shown, events = views.masked(frames[runs[0].id], events, recipe.hidden, runs[0].erased)
        view.spans = intervals.union(frame.span for frame in shown)
        view.frames = writer.write_view_frames(connection, view, shown, colours)
    else:
        events = rule.resolve_events(runs, events)
        view.spans = intervals.union(span for span, _ in view.stretches)
        view.frames = writer.write_view_frames(connection, view, _resolved(connection, view, frames), colours)
    writer.write_summaries(connection, view, events, [Track(*row) for row in connection.read(_TRACKS, run=view.id)])
    view.instruments = sorted({name for run in runs for name in run.instruments}.intersection(view.event_keys))


def _resolved(
    connection: Connection, view: Run, frames: Mapping[str, list[Shown]]
) -> Iterator[Shown | tuple[str, SceneGraph]]:
    for stretch, runs in view.stretches:
        pieces = views.pieces([frames[run.id] for run in runs], stretch)
        if len(runs) == 1:
            yield from (own._replace(time=time, duration=duration) for time, duration, (own,) in pieces)
            continue
        while page := list(islice(pieces, _MERGED_A_PAGE)):
            firsts, lasts = page[0][2], page[-1][2]
            read = (read_frames(connection, a.run, a.time, b.time) for a, b in zip(firsts, lasts, strict=True))
            scenes = [{scene.time: scene for scene in own} for own in read]
            for time, duration, shown in page:
                if any(frame.time not in own for own, frame in zip(scenes, shown, strict=True)):
                    raise writer.Overtaken(view)
                said = [(run, own[frame.time]) for run, own, frame in zip(runs, scenes, shown, strict=True)]
                yield name_of(runs), merged(said, time, duration)
