"""Events from CSV or xlsx, as runs. A table speaks for the classes that it names, all through each video."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import combinations, pairwise
from typing import TypeVar

from graphkb import intervals
from graphkb.errors import InputError
from graphkb.ingest.formats.reading import Request
from graphkb.ingest.formats.replacing import refuse_overwriting, replace_run
from graphkb.ingest.formats.tables.event_rows import Said, kinds_of, kinds_seen, read_events
from graphkb.ingest.formats.tables.labelled_rows import merged
from graphkb.intervals import TOUCHING, Interval
from graphkb.procedures import Kind
from graphkb.records import MODEL, Run, Video
from graphkb.scene import SceneGraph, SceneObject
from graphkb.timeline.segments import Need, Segment, in_order, joined, outside, time_of
from graphkb.times import format_time

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
_PROVENANCE = {"format": "events"}


def import_events(request: Request) -> None:
    for of_procedure in _grouped(read_events(request), lambda said: said.procedure.name).values():
        kinds = kinds_of(request, of_procedure)
        by_source = _grouped(of_procedure, lambda said: said.source)
        named = {source: {said.names for said in own if said.names} for source, own in by_source.items()}
        for video, rows in _grouped(of_procedure, lambda said: said.video).items():
            stored = request.before.find_video(video) or Video(video)
            events = {
                source: merged(said.event for said in own if said.event)
                for source, own in _grouped(rows, lambda said: said.source).items()
                if named[source]
            }
            runs = [_run(stored, rows[0], source, named[source], kinds) for source in events]
            for run, time in zip(runs, _looked_at(runs, events, _whole(request, stored, rows)), strict=True):
                _store(request, stored, run, events[run.source], time, kinds)


def _grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _run(stored: Video, first: Said, source: str, named: set[tuple[str, ...]], kinds: dict[str, Kind]) -> Run:
    present, acting = ({names[0] for names in named if len(names) == length} for length in (1, 3))
    elsewhere = {pair for run in stored.recorded if run.source != source for pair in kinds_seen(run).items()}

    def lists_all(kind: Kind, known: Iterable[str]) -> bool:
        """Whether it can answer "which": not if it follows one class, or lacks one that another source saw."""
        own = {name for name in present if kinds[name] == kind}
        seen = {name for name, its_kind in elsewhere if its_kind == kind}
        return seen <= own and (len(own) > 1 or (bool(own) and own >= set(known)))

    facts = {
        "instruments": lists_all("instrument", first.procedure.instruments),
        "anatomy": lists_all("anatomy", first.procedure.anatomy),
        "actions": bool(acting),
    }
    limits = {"actions_only": sorted(acting - present), "presence_only": sorted(present - acting) if acting else []}
    provenance = _PROVENANCE | {name: classes for name, classes in limits.items() if classes}
    return Run(stored.id, source, [fact for fact in facts if facts[fact]], sorted(present | acting), False, provenance)


def _whole(request: Request, stored: Video, rows: list[Said]) -> Interval:
    """The stated time, or all of the video that is known apart from the tables that these rows replace."""
    sources = {said.source for said in rows}
    others = (run for run in stored.recorded if run.source not in sources or not _is_table(run))
    ends = [stored.media_duration or 0.0, *(run.spans[-1][1] for run in others if not run.stills)]
    ends += [phase.end for phase in stored.phases]
    last = max([*ends, *(said.row.time[1] for said in rows if said.row.time)])
    start, end = request.start or 0.0, request.end or last
    if stored.media_duration:
        end = min(end, last)
    for row in (said.row for said in rows):
        if row.time and (row.time[0] < start or row.time[1] > end):
            stated = f"{format_time(start)} to {format_time(end)}"
            raise InputError(f"{row.where}, line {row.line}: it lies outside the time that the table covers, {stated}.")
    if end <= start:
        raise InputError(f"{request.path} has no events for {stored.id}, and nothing says where it ends. Give --to.")
    return start, end


def _looked_at(runs: list[Run], events: dict[str, list[Segment]], whole: Interval) -> Iterator[list[Interval]]:
    """Sources that take turns are one resolved timeline, in which a source's silence may be another's turn."""
    times = [
        {key: time_of(own) for key, own in _grouped(events[run.source], lambda event: event.key).items()}
        for run in runs
    ]
    take_turns = not any(intervals.intersect(a[key], b[key]) for a, b in combinations(times, 2) for key in a.keys() & b)
    main = max(runs, key=lambda run: (run.source == MODEL, intervals.total(time_of(events[run.source]))), default=None)
    for run, own in zip(runs, times, strict=True):
        shares_a_class = any(run.meets(Need.for_key(key)) for other in times if other is not own for key in other)
        is_patch = take_turns and shares_a_class and run is not main and own
        yield time_of(events[run.source]) if is_patch else [whole]


def _is_table(run: Run) -> bool:
    return _PROVENANCE.items() <= run.provenance.items()


def _store(
    request: Request, stored: Video, run: Run, said: list[Segment], time: list[Interval], kinds: dict[str, Kind]
) -> None:
    # What acts is in view.
    acting = (event._replace(kind="presence", key=event.subject) for event in said if event.verb)
    seen = {key: time_of(own) for key, own in _grouped(said, lambda event: event.key).items()}
    events = merged([*said, *(piece for event in acting for piece in outside([event], seen.get(event.key, [])))])
    if (old := stored.recorded_by(run.source)) and not request.replace:
        shown = next((each for each in stored.runs if each.source == run.source), old)
        recorded, *views = request.before.events([old, shown, stored.current or old])
        is_export = any(said == joined(event for event in view if event.source == run.source) for view in views)
        # Of a table that nothing overrules, the same rows may be meant for another time or other classes.
        if is_export and not (_is_table(old) and events == joined(recorded)):
            return request.update.settle(stored.id)
        if not _is_table(old):
            refuse_overwriting(request, f"{stored.id}'s {run.source} run, with its frames and any boxes")
        lost = {event.subject for event in recorded}.difference(run.names)
        if lost or 2 * len(events) < len(recorded) or "actions" in {*old.covers}.difference(run.covers):
            lacking = f", and none of {min(lost)}" if lost else ""
            request.losses.append(
                f"{stored.id}'s {run.source} run ({len(recorded)} events; {len(events)} here{lacking})"
            )
    replace_run(request, run, _frames(events, time, kinds), events)
    others = [other for other in stored.recorded if other.source != run.source and {*other.event_keys} & {*run.names}]
    if others and request.start is None and request.end is None and len(time) == 1 and not time[0][0]:
        request.notes.add(
            f"The source {run.source} says that {', '.join(run.names[:8])}{'...' * (len(run.names) > 8)} occur only "
            "where it has rows. If it covers only part of a video, import it with --from, --to and --replace."
        )


def _frames(events: list[Segment], time: list[Interval], kinds: dict[str, Kind]) -> Iterator[SceneGraph]:
    """Cut at whole seconds and wherever an event starts or ends, so that nothing changes within a frame."""
    edges = {edge for span in (*time, *((event.start, event.end) for event in events)) for edge in span}
    seconds = (float(second) for start, end in time for second in range(math.ceil(start), math.ceil(end)))
    coming = in_order(events)[::-1]
    going: list[Segment] = []
    for start, end in pairwise(sorted({*edges, *seconds})):
        while coming and coming[-1].start <= start:
            going.append(coming.pop())
        going = [event for event in going if event.end > start]
        if end - start > TOUCHING and intervals.overlaps(time, start, end):
            present = [event for event in going if not event.verb]
            objects = [SceneObject(event.key, kinds[event.key], score=event.score) for event in present]
            scene, names = SceneGraph(start, round(end - start, 6), objects), [event.key for event in present]
            for event in going:
                if event.verb and event.target and event.subject in names:
                    scene.add_action(
                        names.index(event.subject), event.verb, event.target, kinds[event.target], event.score
                    )
            yield scene
