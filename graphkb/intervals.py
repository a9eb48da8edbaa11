"""Sets of time, as sorted lists of half-open intervals that do not touch."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from operator import itemgetter

from graphkb.times import TICK

Interval = tuple[float, float]
TOUCHING = 10 * TICK


def union(intervals: Iterable[Sequence[float]], gap: float = 0.0) -> list[Interval]:
    """Merge intervals that overlap, touch, or lie at most gap apart."""
    merged: list[Interval] = []
    reach = gap + TOUCHING
    for start, end in sorted(intervals):  # type: ignore[type-var]
        if not merged or start - merged[-1][1] > reach:
            merged.append((start, end))
        elif end > merged[-1][1]:
            merged[-1] = (merged[-1][0], end)
    return merged


def intersect(first: Sequence[Interval], second: Sequence[Interval]) -> list[Interval]:
    shared: list[Interval] = []
    if not second:
        return shared
    i, j, firsts, seconds = bisect_left(first, second[0][0], key=itemgetter(1)), 0, len(first), len(second)
    while i < firsts and j < seconds:  # every statistic spends its time here, so it calls neither min nor max
        (start, end), (other_start, other_end) = first[i], second[j]
        if start < other_start:
            start = other_start
        if end < other_end:
            i += 1
        else:
            end, j = other_end, j + 1
        if end - start > TOUCHING:
            shared.append((start, end))
    return shared


def overlaps(intervals: Sequence[Interval], start: float, end: float) -> bool:
    position = bisect_right(intervals, start + TOUCHING, key=itemgetter(1))
    return position < len(intervals) and intervals[position][0] < end - TOUCHING


def holds(intervals: Sequence[Interval], time: float) -> bool:
    return overlaps(intervals, time, time + 3 * TOUCHING)


def complement(intervals: Sequence[Interval]) -> list[Interval]:
    edges = [-float("inf"), *(edge for interval in intervals for edge in interval), float("inf")]
    return list(zip(edges[::2], edges[1::2], strict=True))


def subtract(whole: Sequence[Interval], removed: Sequence[Interval]) -> list[Interval]:
    return intersect(whole, complement(removed))


def total(intervals: Iterable[Interval]) -> float:
    seconds = 0.0
    for start, end in intervals:
        seconds += end - start
    return round(seconds, 6)
