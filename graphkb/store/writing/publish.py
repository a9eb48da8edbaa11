"""The one transaction in which a change appears, with every timeline that follows from it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from neo4j import ManagedTransaction

from graphkb import intervals
from graphkb.intervals import Interval
from graphkb.procedures import Procedure, default_procedure
from graphkb.records import MetadataValue, Part, Run, Video
from graphkb.store import catalogue
from graphkb.store.catalogue import flat, paired
from graphkb.store.claim import Claim, outcome
from graphkb.store.schema import METADATA_PREFIX, NEW_REVISION
from graphkb.store.writing import views, writer
from graphkb.store.writing.views import Recipe
from graphkb.timeline import hiding, rule
from graphkb.timeline.segments import Segment

_VIDEO = "MATCH (v:Video {key: $key}) "
_TOUCH_VIDEOS = """
UNWIND $videos AS video
MERGE (v:Video {key: video.key}) ON CREATE SET v.id = video.id, v.duration = 0.0, v.procedure = $procedure
SET v += video.values, v.revision = randomUUID()
"""
_DEFINE = "UNWIND $procedures AS each MERGE (p:Procedure {name: each[0]}) SET p.definition = each[1]"
_FINISH = f"{writer.STILL_WRITING} SET r += $properties, r.state = 'finished' REMOVE r.touched RETURN true"
_REPLACE_PARTS = """
SET v.media_duration = $duration WITH v
CALL (v) { MATCH (v)-[:HAS_PART]->(p) DETACH DELETE p }
UNWIND $parts AS part CREATE (v)-[:HAS_PART]->(p:Part) SET p = part
"""
_REPLACE_PHASES = """
CALL (v) { MATCH (v)-[:HAS_PHASE|HAS_SPARE_PHASE]->(p) DETACH DELETE p }
UNWIND $phases AS phase
CREATE (v)-[:$(phase[0])]->(:Phase {name: phase[1], start: phase[2], end: phase[3], score: phase[4], source: phase[5]})
"""
_CONTENT = "MATCH (m:Media) WHERE m.hash IN $hashes RETURN m.hash, m.out_of_body"
_SET_CONTENT = "UNWIND $files AS file MERGE (m:Media {hash: file[0]}) SET m.out_of_body = file[1]"
_SHARING = "MATCH (v:Video)-[:HAS_PART]->(p:Part) WHERE p.hash IN $hashes RETURN DISTINCT v.key"
# Runs that lose their link are dropped, as are views that a killed command, or one that must start again, began.
_SETTLE = """
SET v.duration = $duration, v.out_of_body = $hidden, v.revision = randomUUID() WITH v
CALL (v) {
  MATCH (v)-[link:HAS_RUN|KEEPS|CURRENT]->(old) DELETE link
  WITH old WHERE NOT old.id IN [pair IN $links | pair[1]] SET old.state = 'dropped'
}
CALL () {
  MATCH (old:Run {video_key: $key, state: 'writing'}) WHERE old.made_from IS NOT NULL SET old.state = 'dropped'
}
UNWIND $links AS pair MATCH (r:Run {id: pair[1]}) CREATE (v)-[:$(pair[0])]->(r)
"""


@dataclass
class Change:
    """To one video."""

    id: str
    runs: list[Run] = field(default_factory=list)
    phases: dict[str, list[Segment]] = field(default_factory=dict)
    metadata: dict[str, MetadataValue | None] = field(default_factory=dict)  # None removes a field
    media: tuple[list[Part], float] | None = None
    out_of_body: list[Interval] | None = None
    replaces_out_of_body: bool = False
    procedure: str | None = None
    unsettled: bool = False  # work out its timeline, even if nothing about time changes

    @property
    def bears_on_time(self) -> bool:
        return bool(self.runs or self.phases or self.media or self.unsettled) or self.out_of_body is not None


@dataclass
class Changes:
    videos: dict[str, Change] = field(default_factory=dict)  # by key
    procedures: dict[str, Procedure] = field(default_factory=dict)
    content: dict[str, list[Interval]] = field(default_factory=dict)  # further out-of-body time, by a file's hash


class ViewsNeeded(Exception):
    """Views are too large to write under the lock, so the transaction is given up and tried again with them."""

    def __init__(self, recipes: list[Recipe]) -> None:
        self.recipes = recipes


def publish(
    transaction: ManagedTransaction, changes: Changes, written: Mapping[str, Run], claim: Claim | None
) -> list[str]:
    """written: views by their signature. Returns the keys of the videos whose timelines were settled."""
    transaction.run(NEW_REVISION)
    _describe(transaction, changes)
    timed = {key: change for key, change in changes.videos.items() if change.bears_on_time}
    for key, change in timed.items():
        for run in change.runs:
            if not _finish(transaction, run):
                raise writer.Overtaken(run)
            if claim:
                claim.check(transaction, **outcome(run))
        if change.media:
            parts, duration = change.media
            transaction.run(_VIDEO + _REPLACE_PARTS, key=key, parts=[p._asdict() for p in parts], duration=duration)
    videos = _read(transaction, list(timed))
    _hide(transaction, videos, timed, changes.content)
    needed: list[Recipe] = []
    for key, video in videos.items():
        try:
            _settle(transaction, key, video, timed.get(key) or Change(video.id), written)
        except ViewsNeeded as more:
            needed += more.recipes
    if needed:
        raise ViewsNeeded(needed)
    return list(videos)


def _describe(transaction: ManagedTransaction, changes: Changes) -> None:
    if changes.procedures:
        defined = [[name, json.dumps(procedure.to_record())] for name, procedure in changes.procedures.items()]
        transaction.run(_DEFINE, procedures=defined)
    rows = []
    for key, change in changes.videos.items():
        values = {METADATA_PREFIX + name: value for name, value in change.metadata.items()}
        values |= {"procedure": change.procedure} if change.procedure else {}
        rows.append({"key": key, "id": change.id, "values": values})
    transaction.run(_TOUCH_VIDEOS, videos=rows, procedure=default_procedure().name)


def _finish(transaction: ManagedTransaction, run: Run) -> bool:
    return bool(transaction.run(_FINISH, run=run.id, properties=catalogue.run_properties(run)).values())


def _read(transaction: ManagedTransaction, keys: list[str]) -> dict[str, Video]:
    return {key: catalogue.video_from(*row) for key, *row in transaction.run(catalogue.VIDEOS, keys=keys).values()}


def _hide(
    transaction: ManagedTransaction,
    videos: dict[str, Video],
    changes: Mapping[str, Change],
    further: Mapping[str, list[Interval]],
) -> None:
    """Bring the out-of-body time of these videos up to date, and add every other video that shares a file's."""
    hashes = [*further, *(part.hash for video in videos.values() for part in video.parts)]
    before = {name: paired(edges) for name, edges in transaction.run(_CONTENT, hashes=hashes)} if hashes else {}
    content = dict(before)

    def add(more: Mapping[str, list[Interval]]) -> None:
        content.update({name: intervals.union([*content.get(name, []), *times]) for name, times in more.items()})

    for key, change in changes.items():
        video = videos[key]
        if change.replaces_out_of_body:
            video.out_of_body = change.out_of_body
            content.update({part.hash: [] for part in video.parts})
        elif change.out_of_body is not None:
            video.out_of_body = intervals.union([*(video.out_of_body or []), *change.out_of_body])
    add(further)
    for key, change in changes.items():
        video = videos[key]
        # What a video hid before is its files' already, unless the files are new to it.
        brought = video.out_of_body if change.media else change.out_of_body
        if brought is not None:
            add(hiding.by_content(brought, video.parts))
    if changed := {name: times for name, times in content.items() if times != before.get(name)}:
        transaction.run(_SET_CONTENT, files=[[name, flat(times)] for name, times in changed.items()])
        sharing = transaction.run(_SHARING, hashes=list(changed)).value()
        videos |= _read(transaction, [key for key in sharing if key not in videos])
    for video in videos.values():
        video.out_of_body = hiding.from_content(video.out_of_body, video.parts, content)


def _settle(
    transaction: ManagedTransaction, key: str, video: Video, change: Change, written: Mapping[str, Run]
) -> None:
    """Link what the video's sources now come to."""
    linked = {run.made_from: run for run in (*video.runs, video.current) if run and run.made_from}
    new_views: list[tuple[Recipe, Run]] = []

    def shown(recipes: list[Recipe]) -> list[Run]:
        if missing := [recipe for recipe in recipes if recipe.signature not in linked | dict(written)]:
            raise ViewsNeeded(missing)
        new_views.extend((recipe, written[recipe.signature]) for recipe in recipes if recipe.signature not in linked)
        return [linked.get(recipe.signature) or written[recipe.signature] for recipe in recipes]

    recorded = {run.source: run for run in (*video.recorded, *change.runs)}.values()
    phases = [phase for own in (video.phase_sources | change.phases).values() for phase in own]
    ends = [*(run.spans[-1][1] for run in recorded), *(phase.end for phase in phases), video.media_duration or 0.0]
    masks = [recipe for run in recorded if (recipe := views.mask_for(run, video))]
    runs = {run.source: run for run in (*recorded, *shown(masks))}
    settled = replace(video, runs=[run for run in runs.values() if run.frames], duration=max(ends))
    layers = views.layers_of(settled)
    current = shown([Recipe(layers, [])]) if len(layers) > 1 else layers
    if lost := [recipe for recipe, view in new_views if view.frames and not _finish(transaction, view)]:
        raise ViewsNeeded(lost)

    kept = [recipe.runs[0] for recipe in masks]
    links = [
        [name, run.id]
        for name, some in (("HAS_RUN", settled.runs), ("KEEPS", kept), ("CURRENT", current))
        for run in some
    ]
    hidden = None if video.out_of_body is None else flat(video.out_of_body)
    transaction.run(_VIDEO + _SETTLE, key=key, duration=float(settled.duration), hidden=hidden, links=links)
    holding, overruled = rule.resolve_phases(phases, settled.duration)
    if (holding, overruled) != (video.phase_segments, video.overruled_phases):
        rows = [["HAS_PHASE", *phase[1:]] for phase in holding] + [["HAS_SPARE_PHASE", *p[1:]] for p in overruled]
        transaction.run(_VIDEO + _REPLACE_PHASES, key=key, phases=rows)
