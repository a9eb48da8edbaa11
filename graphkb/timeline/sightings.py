"""From a stream of frames to spans, tracks and segments."""

from array import array
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from graphkb.intervals import TOUCHING, Interval
from graphkb.scene import SceneGraph
from graphkb.timeline.segments import Segment, Track, in_order, kind_of_key


@dataclass(frozen=True)
class Smoothing:
    """A vote over time. It is set in seconds, so it means the same at every sampling rate."""

    window: float  # a frame is on when enough of the window round it is
    share: float
    shortest: float  # shorter episodes are dropped


# Chosen by benchmarks/smoothing.py.
PREDICTIONS = Smoothing(window=9, share=0.3, shortest=2)


class Sightings:
    """Collects a few numbers for each frame of a run, in time order."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._tracks: dict[int, Track] = {}
        self._starts, self._ends = array("d"), array("d")
        self._sightings: dict[str, tuple[array, array]] = defaultdict(lambda: (array("l"), array("d")))
        self._hidden = array("l")
        self.instruments: set[str] = set()

    def __len__(self) -> int:
        return len(self._starts)

    def add(self, scene: SceneGraph) -> None:
        objects, implied, end = scene.objects, scene.implied(), round(scene.time + scene.duration, 6)
        best: dict[str, float] = {}
        for position, item in enumerate(objects):
            if item.kind != "thing" and position not in implied:
                best[item.name] = max(item.score, best.get(item.name, 0))
                if item.kind == "instrument":
                    self.instruments.add(item.name)
            if item.track is not None:
                track = self._tracks.get(item.track)
                start, frames = (track.start, track.frames) if track else (scene.time, 0)
                self._tracks[item.track] = Track(item.track, item.name, start, end, frames + 1)
        for subject, verb, target, score in scene.actions:
            if objects[subject].kind == "instrument":
                key = f"{objects[subject].name},{verb},{objects[target].name}"
                best[key] = max(score, best.get(key, 0))
        for key, score in best.items():
            positions, scores = self._sightings[key]
            positions.append(len(self._starts))
            scores.append(score)
        if scene.hidden:
            self._hidden.append(len(self._starts))
        self._starts.append(scene.time)
        self._ends.append(end)

    def tracks(self) -> list[Track]:
        return list(self._tracks.values())

    def smoothed(self) -> list[Segment]:
        """For predictions."""
        return self.segments(PREDICTIONS)

    def spans(self) -> list[Interval]:
        clock = Clock(np.array(self._starts), np.array(self._ends))
        first, last = clock.episodes(np.ones(len(self), bool))
        return list(zip(clock.starts[first].tolist(), clock.ends[last].tolist(), strict=True))

    def segments(self, smoothing: Smoothing | None = None) -> list[Segment]:
        clock = Clock(np.array(self._starts), np.array(self._ends))
        events = []
        # Presence comes first, because an action is confined to its instrument's presence.
        present: dict[str, np.ndarray] = {}
        for key, (positions, scores) in sorted(self._sightings.items(), key=lambda item: "," in item[0]):
            seen, score = np.zeros(len(self), bool), np.zeros(len(self))
            seen[positions], score[positions] = True, scores
            on = clock.smooth(seen, smoothing) if smoothing else seen
            on[self._hidden] = False
            if "," in key:
                on = on & present.get(key.partition(",")[0], on)
            else:
                present[key] = on
            for first, last in zip(*clock.episodes(on), strict=True):
                hits = score[first : last + 1][seen[first : last + 1]]
                if len(hits):
                    start, end = float(clock.starts[first]), float(clock.ends[last])
                    events.append(
                        Segment(kind_of_key(key), key, start, end, round(float(hits.mean()), 4), self._source)
                    )
        return in_order(events)


class Clock:
    """The frames' intervals. Nothing here reaches across time that has no frame."""

    def __init__(self, starts: np.ndarray, ends: np.ndarray) -> None:
        self.starts, self.ends = starts, ends
        self._joined = starts[1:] - ends[:-1] <= TOUCHING
        first, last = self.episodes(np.ones(len(starts), bool))
        self._span_first, self._span_last = (np.repeat(edge, last - first + 1) for edge in (first, last))

    def episodes(self, on: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and last frame of each unbroken stretch."""
        continues = on[1:] & on[:-1] & self._joined
        return np.flatnonzero(on & ~np.append(False, continues)), np.flatnonzero(on & ~np.append(continues, False))

    def smooth(self, seen: np.ndarray, smoothing: Smoothing) -> np.ndarray:
        reach = smoothing.window / 2
        low = np.maximum(np.searchsorted(self.starts, self.starts - reach), self._span_first)
        high = np.minimum(np.searchsorted(self.starts, self.starts + reach, "right"), self._span_last + 1)
        hits = np.append(0, seen.cumsum())
        voted = hits[high] - hits[low] >= smoothing.share * (high - low)
        on = np.zeros_like(seen)
        for first, last in zip(*self.episodes(voted), strict=True):
            # An episode starts and ends on a frame that shows it.
            shown = first + np.flatnonzero(seen[first : last + 1])
            if len(shown):
                length = self.ends[shown[-1]] - self.starts[shown[0]]
                room = self.ends[self._span_last[last]] - self.starts[self._span_first[first]]
                on[shown[0] : shown[-1] + 1] = length >= min(smoothing.shortest, room) - TOUCHING
        return on
