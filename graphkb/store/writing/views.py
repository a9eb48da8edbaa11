"""Runs that are made from other runs. Their frames share the recorded objects, so nothing is copied or erased."""

import hashlib
from dataclasses import replace
from typing import NamedTuple

from graphkb import intervals
from graphkb.intervals import Interval
from graphkb.records import ALL_FACTS, JOINER, Run, Video
from graphkb.store.connection import Connection
from graphkb.store.snapshot import read_events
from graphkb.store.writing import writer
from graphkb.timeline import rule, views
from graphkb.timeline.segments import Track
from graphkb.timeline.views import Shown

_FRAMES = """
MATCH (f:Frame) WHERE f.run = $run AND f.time >= 0 WITH f ORDER BY f.run, f.time
RETURN collect([f.time, f.duration, f.hidden])
"""
_TRACKS = """
MATCH (:Run {id: $run})-[:HAS_FRAME]->(f)-[:SHOWS]->(o) WHERE o.track IS NOT NULL
WITH f.source AS source, o.track AS id, o.name AS name, min(f.time) AS start, max(f.time + f.duration) AS end,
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
    return views.contributors(video.ranked, set(ALL_FACTS), {name for run in video.runs for name in run.names})


def begin_view(connection: Connection, recipe: Recipe) -> Run:
    runs = recipe.runs
    view = runs[0]
    if len(runs) > 1:
        covers = [fact for fact in ALL_FACTS if any(fact in run.covers for run in runs)]
        names = list(dict.fromkeys(name for run in runs for name in run.names))
        view = Run(view.video, JOINER.join(run.source for run in runs), [*covers], names, all(r.stills for r in runs))
    view = replace(view, made_from=recipe.signature)
    writer.begin_run(connection, view)
    return view


def write_view(connection: Connection, view: Run, recipe: Recipe) -> None:
    runs = recipe.runs
    frames = [
        Shown(time, duration, hidden, run.source, run.id, time)
        for run in runs
        for time, duration, hidden in connection.read(_FRAMES, run=run.id)[0][0]
    ]
    events = [event for found in read_events(connection, runs) for event in found]
    if len(runs) == 1:
        frames, events = views.masked(frames, events, recipe.hidden, runs[0].erased)
    else:
        frames, events = views.resolved_frames(runs, frames), rule.resolve_events(runs, events)
    writer.write_view_frames(connection, view, frames)
    writer.write_summaries(connection, view, events, [Track(*row) for row in connection.read(_TRACKS, run=view.id)])
    view.frames, view.spans = len(frames), intervals.union(frame.span for frame in frames)
    view.instruments = sorted({name for run in runs for name in run.instruments}.intersection(view.event_keys))
