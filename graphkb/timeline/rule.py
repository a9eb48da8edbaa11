"""The one rule: a correction, then labels, then the model, second by second and fact by fact, each where it looked."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from itertools import takewhile
from typing import Protocol, TypeVar

from graphkb import intervals
from graphkb.intervals import Interval
from graphkb.timeline.segments import Need, Segment, in_order, joined, outside, time_of, within
from graphkb.times import TICK

MODEL = "model"
CORRECTION = "correction"
_WHOLE_SHARE = 0.9
Who = TypeVar("Who")


class Source(Protocol):
    source: str

    def looked(self, need: Need) -> list[Interval]:
        """The time in which its silence about this means absence."""


AnySource = TypeVar("AnySource", bound=Source)


def is_whole(seconds: float, duration: float) -> bool:
    return seconds >= _WHOLE_SHARE * duration - TICK


def standing(source: str, seconds: float, duration: float, facts: int = 0, created: str = "") -> tuple:
    """The higher wins. The less of a video that labels span, the more surely someone looked again at just that."""
    among_its_kind = (False, facts, seconds) if is_whole(seconds, duration) else (True, -seconds, created)
    return source == CORRECTION, source != MODEL, *among_its_kind, source


def allot(claims: Iterable[tuple[Who, list[Interval]]]) -> list[tuple[Who, list[Interval]]]:
    """Each second goes to the first that claims it. Those left with nothing are dropped."""
    taken: list[Interval] = []
    allotted = []
    for who, claimed in claims:
        if won := intervals.subtract(claimed, taken) if taken else claimed:
            allotted.append((who, won))
            taken = intervals.union([*taken, *won])
    return allotted


def deciders(ranked: Sequence[AnySource], need: Need) -> list[tuple[AnySource, list[Interval]]]:
    return allot((source, source.looked(need)) for source in ranked)


def covered(ranked: Sequence[Source], need: Need) -> list[Interval]:
    """The time in which every part of the need was looked for, by one source or another."""
    times = (intervals.union(span for source in ranked for span in source.looked(part)) for part in need.parts())
    return reduce(intervals.intersect, times)


def shares(ranked: Sequence[Source], needs: Iterable[Need], time: list[Interval]) -> dict[str, float]:
    """For how many seconds of the time each source decides any of the needs."""
    won: dict[str, list[Interval]] = {source.source: [] for source in ranked}
    for need in needs:
        for source, spans in deciders(ranked, need):
            won[source.source] += spans
    seconds = {name: intervals.total(intervals.intersect(intervals.union(spans), time)) for name, spans in won.items()}
    return {name: total for name, total in seconds.items() if total}


def resolve_events(ranked: Sequence[Source], events: Iterable[Segment]) -> list[Segment]:
    """The sources' presences and actions as one timeline, in which no second counts twice."""
    by_key: dict[str, dict[str, list[Segment]]] = defaultdict(lambda: defaultdict(list))
    for event in events:
        by_key[event.key][event.source].append(event)
    resolved: list[Segment] = []
    for key, said in by_key.items():
        # A source that did not look for something can still say that it is there.
        need = Need.for_key(key)
        claims = [(each.source, intervals.union([*each.looked(need), *time_of(said[each.source])])) for each in ranked]
        for name, time in allot(claims):
            if "," in key:
                time = intervals.subtract(time, _denied(ranked, name, key.partition(",")[0], by_key))
            resolved += within(said[name], time)
    return joined(resolved)


def _denied(
    ranked: Sequence[Source], name: str, instrument: str, by_key: Mapping[str, Mapping[str, list[Segment]]]
) -> list[Interval]:
    """Where a higher source decides that the instrument is absent, it does nothing."""
    seen, higher = by_key.get(instrument, {}), list(takewhile(lambda source: source.source != name, ranked))
    return intervals.union(
        span
        for source, time in deciders(higher, Need.for_key(instrument))
        for span in intervals.subtract(time, time_of(seen.get(source.source, [])))
    )


def resolve_phases(phases: Iterable[Segment], duration: float) -> tuple[list[Segment], list[Segment]]:
    """Those that hold, and those that are overruled. A source looked wherever it names a phase."""
    said: dict[str, list[Segment]] = defaultdict(list)
    for phase in phases:
        said[phase.source].append(phase)
    times = {name: time_of(own) for name, own in said.items()}
    ranked = sorted(said, key=lambda name: standing(name, intervals.total(times[name]), duration), reverse=True)
    won = dict(allot((name, times[name]) for name in ranked))
    holding = in_order(phase for name in said for phase in within(said[name], won.get(name, [])))
    return holding, in_order(phase for name in said for phase in outside(said[name], won.get(name, [])))
