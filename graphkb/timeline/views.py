"""Which frames and events a view shows: one source with hidden time masked, or several sources resolved."""

from collections.abc import Sequence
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


def contributors(ranked: Sequence[AnySource], facts: set[str], names: set[str]) -> list[AnySource]:
    """The sources that decide anything at all."""
    needs = [Need(), *map(Need.of, facts)]
    needs += [Need.of(*fact, names=[name]) for name in names for fact in ((), ("actions",), ("boxes",), ("counts",))]
    # Many needs are met by the same sources, and then have the same outcome.
    distinct = {tuple(bool(source.looked(need)) for source in ranked): need for need in needs}
    deciding = {source.source for need in distinct.values() for source, _ in rule.deciders(ranked, need)}
    return [source for source in ranked if source.source in deciding]


def resolved_frames(ranked: Sequence[rule.Source], frames: Sequence[Shown]) -> list[Shown]:
    """Each moment shows the frame of the first source that has one."""
    won = {source.source: time for source, time in rule.deciders(ranked, Need())}
    return sorted(
        frame._replace(time=start, duration=frame.duration if (start, end) == frame.span else round(end - start, 6))
        for frame in frames
        for start, end in intervals.intersect(won.get(frame.source, []), [frame.span])
    )
