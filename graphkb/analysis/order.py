"""Order in time: one thing before another, or close to it."""

from bisect import bisect_left
from dataclasses import dataclass
from enum import Enum

from graphkb.analysis.activity import Activity
from graphkb.analysis.cohort import Case, Cohort, Exclusion, find_cases
from graphkb.analysis.counting import count_cases
from graphkb.errors import InputError
from graphkb.intervals import TOUCHING, Interval
from graphkb.store.snapshot import Snapshot


class Order(Enum):
    BEFORE = "before"
    WITHIN = "within"


@dataclass
class OrderedCase:
    case: Case
    episodes: list[Interval]  # those of the first activity that stand in the order
    partial: str | None = None  # what it lacks of a whole operation

    @property
    def holds(self) -> bool:
        return bool(self.episodes)

    @property
    def starts(self) -> list[float | None]:
        """When each of the two activities first happened."""
        return [times[0][0] if times else None for times in self.case.times]


def order_in_time(
    snapshot: Snapshot,
    first: Activity,
    second: Activity,
    order: Order = Order.BEFORE,
    seconds: float | None = None,
    cohort: Cohort | None = None,
    min_score: float = 0,
    include_partial: bool = False,
) -> tuple[list[OrderedCase], list[Exclusion]]:
    """BEFORE: the first starts before the second ever does; with seconds, it leads up to any of its starts.

    WITHIN: the two overlap or are at most seconds apart, in either order.
    """
    if (order is Order.WITHIN and seconds is None) or (seconds is not None and not seconds >= 0):
        raise InputError("Give the number of seconds, 0 or more.")
    cohort = cohort or Cohort()
    activities = [cohort.checked(snapshot, activity) for activity in (first, second)]
    cases, excluded = find_cases(snapshot, cohort, activities, min_score)
    count = count_cases(snapshot, cohort, cases, include_partial)
    ordered = [
        OrderedCase(case, _episodes(case.times[0], case.times[1], order, seconds), count.partial.get(case.video.id))
        for case in count.kept(cases)
    ]
    return ordered, excluded + count.excluded


def _episodes(first: list[Interval], second: list[Interval], order: Order, seconds: float | None) -> list[Interval]:
    if seconds is None:
        return [episode for episode in first if second and episode[0] < second[0][0]]
    found = []
    for start, end in first:
        if order is Order.BEFORE:
            nearest = bisect_left(second, start + TOUCHING, key=lambda episode: episode[0])
        else:
            nearest = bisect_left(second, start - seconds - TOUCHING, key=lambda episode: episode[1])
        if nearest < len(second) and second[nearest][0] <= end + seconds + TOUCHING:
            found.append((start, end))
    return found
