"""Following each instrument from frame to frame, with trackforge's ByteTrack."""

from collections.abc import Iterable, Iterator

from trackforge import BYTETRACK

from graphkb.scene import SceneGraph, SceneObject, centre

_MEMORY = 2.0  # seconds for which an unseen instrument keeps its track
# Between samples a tip often moves further than its own size, so the tracker is shown larger boxes.
_REACH, _REACH_A_SECOND = 0.1, 0.35
_SCALE = 1000  # the tracker expects pixels


def with_tracks(scenes: Iterable[SceneGraph]) -> Iterator[SceneGraph]:
    """Number the tracks of boxed instruments from 1. A track keeps its class, and ends at unprocessed time."""
    trackers: dict[str, BYTETRACK] = {}
    numbers: dict[tuple[str, int], int] = {}
    count, end = 0, 0.0
    for scene in scenes:
        if scene.time - end > _MEMORY:
            trackers.clear()
            numbers.clear()
        end = scene.time + scene.duration
        side = _SCALE * (_REACH + _REACH_A_SECOND * min(scene.duration, 1.0))
        found: dict[str, list[SceneObject]] = {name: [] for name in trackers}
        for item in scene.objects:
            if item.kind == "instrument" and item.box:
                found.setdefault(item.name, []).append(item)
        for name, items in found.items():
            if name not in trackers:
                memory = max(1, round(_MEMORY / scene.duration))
                trackers[name] = BYTETRACK(track_buffer=memory, match_thresh=0.95)
            centres = (centre(item.box) for item in items if item.box)
            # Thresholds have been applied already, so every box counts as certain.
            boxes = [([_SCALE * x - side / 2, _SCALE * y - side / 2, side, side], 1.0, 0) for x, y in centres]
            for track, *_, position in trackers[name].update(boxes):
                if position is not None:
                    if (name, track) not in numbers:
                        numbers[name, track] = count = count + 1
                    items[position].track = numbers[name, track]
        yield scene
