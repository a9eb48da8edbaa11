"""A whole run's events in one reply. Lists of numbers cost far less to send than an object for each event."""

from collections import defaultdict
from typing import Any

import strawberry
from starlette.concurrency import run_in_threadpool

from graphkb.gql.resolving.context import Info
from graphkb.gql.resolving.fields import Source, about
from graphkb.gql.roots.query import VideoId
from graphkb.gql.types.frames import Kind
from graphkb.records import Run
from graphkb.timeline.segments import Segment

MOST_EVENTS = 50_000
_EVENTS_PER_OBJECT = 10  # in the request's budget


@strawberry.type(description="Every event of one presence or action. The lists match by position.")
class Lane:
    subject: str = about("The instrument, or the anatomy in view.")
    kind: Kind = about("What the subject is.")
    verb: str | None = about("Null for presence.")
    target: str | None = about("Null for presence.")
    starts: list[float] = about("Seconds, in order.")
    ends: list[float] = about("Seconds. An event does not include its end.")
    scores: list[float] = about("Each event's mean score, or 1 for labels.")
    sources: list[str] = about("Each event's source.")

    @classmethod
    def of(cls, run: Run, events: list[Segment]) -> "Lane":
        _, _, starts, ends, scores, sources = map(list, zip(*events, strict=True))
        first = events[0]
        kind = Kind.INSTRUMENT if first.subject in run.instruments or first.verb else Kind.ANATOMY
        named: dict[str, Any] = {"subject": first.subject, "verb": first.verb, "target": first.target}
        return cls(kind=kind, starts=starts, ends=ends, scores=scores, sources=sources, **named)


@strawberry.type(description="One run's events, grouped for drawing.")
class Timeline:
    source: str = about("The source, or the sources that were resolved, joined by `+`.")
    lanes: list[Lane] = about("In order of their first event.")
    truncated: bool = about(f"Whether events after the first {MOST_EVENTS} were left out. `Run.events` pages them all.")


@strawberry.type
class TimelineQuery:
    @strawberry.field(description="All the events of the resolved timeline, or of one source, without paging.")
    async def timeline(self, info: Info, video: VideoId, source: Source = None) -> Timeline:
        snapshot = info.context.snapshot
        run = snapshot.timeline(video, source)
        (events,) = await run_in_threadpool(snapshot.events, [run], MOST_EVENTS + 1)
        info.context.spend(len(events) // _EVENTS_PER_OBJECT)
        by_key = defaultdict(list)
        for event in events[:MOST_EVENTS]:
            by_key[event.key].append(event)
        lanes = info.context.counted([Lane.of(run, group) for group in by_key.values()])
        return Timeline(source=run.source, lanes=lanes, truncated=len(events) > MOST_EVENTS)
