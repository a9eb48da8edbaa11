"""Keeping what was seen outside the patient out of runs and pictures."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import inf

from graphkb import intervals
from graphkb.intervals import Interval
from graphkb.records import Video
from graphkb.scene import SceneGraph


def emptied(scenes: Iterable[SceneGraph], out_of_body: Sequence[Interval]) -> Iterator[SceneGraph]:
    for scene in scenes:
        is_outside = intervals.overlaps(out_of_body, scene.time, scene.time + scene.duration)
        yield SceneGraph(scene.time, scene.duration, hidden="out_of_body") if is_outside else scene


def withheld_time(video: Video, videos: Iterable[Video]) -> list[Interval]:
    """The time with no pictures. One file may be stored under several ids, and what any of them hides is hidden."""
    found = list(video.out_of_body or [])
    for other in videos:
        if other.out_of_body and other.id != video.id:
            ranges = pairwise([*(part.offset for part in other.parts), inf])
            for part, span in zip(other.parts, ranges, strict=True):
                for shift in (own.offset - part.offset for own in video.parts if own.hash == part.hash):
                    found += [(a + shift, b + shift) for a, b in intervals.intersect(other.out_of_body, [span])]
    return intervals.union(found)
