"""From a decoded frame to upright RGB, and finding what in it is black."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import av
import numpy as np

from graphkb.scene import Box

Size = tuple[int, int]
WHOLE: Box = (0.0, 0.0, 1.0, 1.0)
_DARK, _LIT_SHARE = 24, 0.02  # a frame is black when less than this share of it is lighter than this level
_BORDER_LEVEL, _BORDER_LIT_SHARE = 16, 0.04  # likewise for a row or column of a border
_USUAL_SHAPE = 16 / 9
_SMALLEST_VIEW, _LARGEST_WINDOW = 0.15, 0.92  # shares of the frame's area


class Picture(NamedTuple):
    time: float
    duration: float
    image: np.ndarray  # RGB, in display orientation


class Converter:
    """For one thread. It keeps its scaler from frame to frame."""

    def __init__(self) -> None:
        self._reformatter = av.video.reformatter.VideoReformatter()
        self._field_filters: dict[tuple, Any] = {}

    def __call__(self, frame: av.VideoFrame, size: Size, window: Box = WHOLE) -> np.ndarray:
        """The part of the frame in the window, stretched to size."""
        turns = _quarter_turns(frame)
        whole = (round(size[0] / (window[2] - window[0])), round(size[1] / (window[3] - window[1])))
        left, top = (
            min(round(edge * side), side - kept) for edge, side, kept in zip(window, whole, size, strict=False)
        )
        width, height = whole[::-1] if turns % 2 else whole
        frame = self._one_field(frame) if frame.interlaced_frame else frame
        scaled = self._reformatter.reformat(frame, width, height, "rgb24", src_color_range=frame.color_range, threads=1)
        return np.rot90(scaled.to_ndarray(), turns)[top : top + size[1], left : left + size[0]]

    def _one_field(self, frame: av.VideoFrame) -> av.VideoFrame:
        """Two fields show two moments. One alone needs no neighbouring frame, and has about a model's lines."""
        key = (frame.width, frame.height, frame.format.name)
        if key not in self._field_filters:
            graph = self._field_filters[key] = av.filter.Graph()
            source = graph.add_buffer(
                width=frame.width, height=frame.height, format=frame.format, time_base=frame.time_base
            )
            graph.link_nodes(source, graph.add("field", "top"), graph.add("buffersink")).configure()
        self._field_filters[key].push(frame)
        return self._field_filters[key].pull()


def display_size(frame: av.VideoFrame, pixel_shape: float) -> Size:
    size = (round(frame.width * pixel_shape), frame.height)
    return size[::-1] if _quarter_turns(frame) % 2 else size


def at_most(size: Size, width: int | None) -> Size:
    return (width, max(1, round(size[1] * width / size[0]))) if width and width < size[0] else size


def is_black(image: np.ndarray) -> bool:
    sample = image[::8, ::8]
    lightest = np.maximum(np.maximum(sample[..., 0], sample[..., 1]), sample[..., 2])
    return bool(np.count_nonzero(lightest > _DARK) < _LIT_SHARE * lightest.size)


def window_inside_borders(images: Iterable[np.ndarray]) -> Box:
    """The 16:9 window round all that is ever lit, or as near to that shape as the frame allows.

    The models learnt on 16:9 frames with dark sides, so such sides stay. It reads no more images than it needs.
    """
    lit, window = (1.0, 1.0, 0.0, 0.0), WHOLE
    for image in images:
        height, width, _ = image.shape
        is_lit = image.max(axis=2) > _BORDER_LEVEL
        columns, rows = (np.flatnonzero(is_lit.mean(axis) > _BORDER_LIT_SHARE) for axis in (0, 1))
        if not len(columns) or not len(rows):
            continue
        left, top = min(lit[0], columns[0] / width), min(lit[1], rows[0] / height)
        right, bottom = max(lit[2], (columns[-1] + 1) / width), max(lit[3], (rows[-1] + 1) / height)
        lit, stretch = (left, top, right, bottom), _USUAL_SHAPE * height / width
        x1, x2 = _widened(left, right, (bottom - top) * stretch)
        y1, y2 = _widened(top, bottom, (right - left) / stretch)
        if (x2 - x1) * (y2 - y1) > _LARGEST_WINDOW:
            return WHOLE
        if (right - left) * (bottom - top) >= _SMALLEST_VIEW:
            window = (x1, y1, x2, y2)
    return window


def in_whole_frame(box: Box, window: Box) -> Box:
    left, top, right, bottom = window
    x1, x2 = (round(left + x * (right - left), 4) for x in box[::2])
    y1, y2 = (round(top + y * (bottom - top), 4) for y in box[1::2])
    return x1, y1, x2, y2


def _widened(low: float, high: float, length: float) -> tuple[float, float]:
    """At least that long, and as near to the middle as it can be."""
    length = min(max(length, high - low), 1.0)
    start = min(max((1 - length) / 2, high - length), low)
    return round(float(start), 4), round(float(start + length), 4)


def _quarter_turns(frame: av.VideoFrame) -> int:
    return round(frame.rotation / 90) % 4
