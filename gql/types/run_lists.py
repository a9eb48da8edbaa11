"""A run's frames, events and tracks. A video has the same fields, for its current run."""

import math
from typing import Annotated, Any

import strawberry

from graphkb import records
from graphkb.analysis import Activity
from graphkb.analysis.activity import check_score, known_object, known_verb
from graphkb.gql.resolving.context import Info
from graphkb.gql.resolving.fields import MinScore, about, argument
from graphkb.gql.resolving.paging import After, First, Page, check_size, page, read_cursor
from graphkb.gql.types.frames import Frame
from graphkb.store.snapshot import Snapshot
from graphkb.times import TICK

Start = Annotated[float, argument("From this time, in seconds.")]
End = Annotated[float | None, argument("Up to this time, in seconds, but not including it.")]


@strawberry.type(description="A stretch in which something is in view (no verb) or acts. Predictions are smoothed.")
class Event:
    subject: str = about("The instrument, or the anatomy in view.")
    verb: str | None = about("Null for presence.")
    target: str | None = about("Null for presence.")
    start: float = about("Seconds.")
    end: float = about("Seconds. The event does not include this moment.")
    score: float = about("The mean score of its frames, or 1 for labels.")
    source: str = about("Who says so. An episode is several events where its source changes.")


@strawberry.type(description="One boxed instrument, followed from frame to frame.")
class Track:
    id: int = about("The `track` of its objects.")
    name: str = about("Its class.")
    start: float = about("Seconds.")
    end: float = about("Seconds.")
    frames: int = about("How many frames show it.")


async def frames(
    root: strawberry.Parent[Any],
    info: Info,
    start: Start = 0,
    end: End = None,
    showing: Annotated[list[str] | None, argument("Only frames that show all of these classes.")] = None,
    first: First = 100,
    after: After = None,
) -> Page[Frame]:
    check_size(first)
    context, run, found = info.context, root.listed_run, []
    names = tuple({known_object(context.snapshot.catalogue, name) for name in showing or []})
    if after:
        start = max(start, read_cursor(after, float)[0] + TICK / 2)
    if run:
        reserved = min(first, run.frames)
        context.spend(reserved)  # before the read, so that a huge request is refused without it
        bounds = {"start": float(start), "end": math.inf if end is None else end}
        found = await context.of_run(Snapshot.frames, run, limit=first + 1, showing=names, **bounds)
        context.spend(min(first, len(found)) - reserved)
    return page([Frame.of(run, graph) for graph in found], first, lambda frame: [frame.time])


async def events(
    root: strawberry.Parent[Any],
    info: Info,
    subject: Annotated[str | None, argument("Only this instrument or anatomy.")] = None,
    verb: Annotated[str | None, argument("Only this verb.")] = None,
    target: Annotated[str | None, argument("Only this target.")] = None,
    actions: Annotated[bool | None, argument("True for actions alone, false for presence alone.")] = None,
    start: Start = 0,
    end: End = None,
    min_score: MinScore = 0,
    first: First = 100,
    after: After = None,
) -> Page[Event]:
    check_score(min_score)
    catalogue = info.context.snapshot.catalogue
    names = {"subject": known_object(catalogue, subject), "target": known_object(catalogue, target)}
    parts = names | {"verb": known_verb(catalogue, verb)}
    Activity(subject, (verb,) if verb else (), target).checked(catalogue)  # refuses anatomy that acts
    bounds = {"start": float(start), "end": math.inf if end is None else end, "min_score": float(min_score)}
    return await _numbered(root.listed_run, info, Snapshot.events, first, after, actions=actions, **parts, **bounds)


async def tracks(
    root: strawberry.Parent[Any],
    info: Info,
    name: Annotated[str | None, argument("Only this instrument.")] = None,
    first: First = 100,
    after: After = None,
) -> Page[Track]:
    name = known_object(info.context.snapshot.catalogue, name)
    return await _numbered(root.listed_run, info, Snapshot.tracks, first, after, name=name)


async def _numbered(
    run: records.Run | None, info: Info, read: Any, first: int, after: str | None, **filters: Any
) -> Any:
    """A page of stored records, which have the fields of the type that shows them. Its cursor is a count."""
    check_size(first)
    skip = read_cursor(after, int)[0] if after else 0
    found = await info.context.of_run(read, run, skip=skip, limit=first + 1, **filters) if run else []
    info.context.spend(min(first, len(found)))
    return page(found, first, lambda _: [skip + min(first, len(found))])
