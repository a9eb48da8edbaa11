"""Which frames and events a view shows: one source with hidden time masked, or several sources resolved."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import compress, pairwise
from operator import attrgetter
from typing import NamedTuple

from graphkb import intervals
from graphkb.intervals import Interval
from graphkb.timeline import rule
from graphkb.timeline.rule import AnySource
from graphkb.timeline.segments import Need, Segment, outside

OUT_OF_BODY = "out_of_body"


class Shown(NamedTuple):
    """A frame of a view, and the recorded frame whose objects it shows unless it is hidden."""

    time: float
    duration: float
    hidden: str | None
    source: str
    run: str
    run_time: float

    @property
    def span(self) -> Interval:
        return self.time, round(self.time + self.duration, 6)


def masked(
    frames: Sequence[Shown], events: Sequence[Segment], hidden: list[Interval], erased: list[Interval]
) -> tuple[list[Shown], list[Segment]]:
    """A frame that touches hidden time is hidden whole. One that was erased and is hidden no more was never seen."""
    shown, masking = [], []
    for frame in frames:
        if intervals.overlaps(hidden, *frame.span):
            shown.append(frame._replace(hidden=OUT_OF_BODY))
            masking.append(frame.span)
        elif not intervals.overlaps(erased, *frame.span):
            shown.append(frame)
    return shown, outside(events, intervals.union(masking))


def contributors(
    ranked: Sequence[AnySource], facts: set[str], names: set[str], time: list[Interval]
) -> list[AnySource]:
    """The sources that decide anything at all in the time."""
    needs = [Need(), *map(Need.of, facts)]
    needs += [Need.of(*fact, names=[name]) for name in names for fact in ((), ("actions",), ("boxes",), ("counts",))]
    # Many needs are met by the same sources, and then have the same outcome.
    distinct = {tuple(bool(source.looked(need)) for source in ranked): need for need in needs}
    deciding = rule.shares(ranked, distinct.values(), time)
    return [source for source in ranked if source.source in deciding]


def stretches(ranked: Sequence[AnySource], facts: set[str], names: set[str]) -> list[tuple[Interval, list[AnySource]]]:
    """The time that any source spans, split wherever those that decide something in it change."""
    spans = [source.looked(Need()) for source in ranked]
    deciding: dict[tuple[bool, ...], list[AnySource]] = {}
    found: list[tuple[Interval, list[AnySource]]] = []
    for start, end in pairwise(sorted({edge for own in spans for span in own for edge in span})):
        if any(there := tuple(intervals.overlaps(own, start, end) for own in spans)):
            if there not in deciding:
                deciding[there] = contributors(list(compress(ranked, there)), facts, names, [(start, end)])
            if found and found[-1][1] == deciding[there] and start - found[-1][0][1] <= intervals.TOUCHING:
                start = found.pop()[0][0]
            found.append(((start, end), deciding[there]))
    return found


def pieces(frames: Sequence[Sequence[Shown]], stretch: Interval) -> Iterator[tuple[float, float, list[Shown]]]:
    """Each time and duration within which no source's frame changes, with each source's frame."""

    def position(own: Sequence[Shown], time: float) -> int:
        return bisect_right(own, time + intervals.TOUCHING, key=attrgetter("time")) - 1

    starts = {
        frame.time for own in frames for frame in own[position(own, stretch[0]) + 1 : position(own, stretch[1]) + 1]
    }
    edges = [stretch[0]]
    for time in sorted(starts):
        if edges[-1] + intervals.TOUCHING < time < stretch[1] - intervals.TOUCHING:
            edges.append(time)
    for start, end in pairwise([*edges, stretch[1]]):
        yield start, round(end - start, 6), [own[position(own, start)] for own in frames]
