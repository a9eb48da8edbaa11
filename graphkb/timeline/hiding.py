"""Out-of-body time belongs to a file's content, so it holds under every id that has the file."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple

from graphkb import intervals
from graphkb.intervals import Interval


class Part(NamedTuple):
    """A media file. Its path is kept outside the store, where no query can read it."""

    order: int
    offset: float
    hash: str


def by_content(hidden: Sequence[Interval], parts: Sequence[Part]) -> dict[str, list[Interval]]:
    """A video's hidden time, on each of its files' own clocks."""
    found: dict[str, list[Interval]] = {}
    for part, span in _spans(parts):
        own = _shifted(intervals.intersect(hidden, [span]), -part.offset)
        found[part.hash] = intervals.union([*found.get(part.hash, []), *own])
    return found


def from_content(
    hidden: Sequence[Interval] | None, parts: Sequence[Part], content: Mapping[str, list[Interval]]
) -> list[Interval] | None:
    """A video's hidden time, with what content says in place of it for the files that content has."""
    for part, span in _spans(parts):
        if part.hash in content:
            own = intervals.intersect(_shifted(content[part.hash], part.offset), [span])
            hidden = [*intervals.subtract(intervals.union(hidden or []), [span]), *own]
    return None if hidden is None else intervals.union(hidden)


def _spans(parts: Sequence[Part]) -> Iterator[tuple[Part, Interval]]:
    return zip(parts, pairwise([*(part.offset for part in parts), inf]), strict=True)


def _shifted(times: Sequence[Interval], seconds: float) -> list[Interval]:
    return [(round(start + seconds, 6), round(end + seconds, 6)) for start, end in times]
