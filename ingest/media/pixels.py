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
_STRAIGHT_SHARE = 0.35  # of an edge that is lit; a round view only touches it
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


def to_8_bits(values: np.ndarray, white: float) -> np.ndarray:
    return np.clip(np.rint(values.astype(np.float32) * (255 / white)), 0, 255).astype(np.uint8)


def is_black(image: np.ndarray) -> bool:
    lightest = _lightest(image[::8, ::8])
    return bool(np.count_nonzero(lightest > _DARK) < _LIT_SHARE * lightest.size)


def window_inside_borders(images: Iterable[np.ndarray]) -> Box:
    """The window round all that is ever lit. It reads no more images than it needs.

    A straight border is cut off. The dark sides of a scope's round view stay, up to 16:9, as in the models' training.
    """
    seen, lit = None, None
    for lightest in map(_lightest, images):
        if seen is not None and seen.shape != lightest.shape:
            return WHOLE
        seen = lightest if seen is None else np.maximum(seen, lightest)
        if (lit := _lit_box(seen)) and _area(lit) > _LARGEST_WINDOW:
            return WHOLE
    if seen is None or lit is None or _area(lit) < _SMALLEST_VIEW:
        return WHOLE
    (left, top, right, bottom), (height, width) = lit, seen.shape
    view = seen[round(top * height) : round(bottom * height), round(left * width) : round(right * width)]
    stretch = _USUAL_SHAPE * height / width
    x1, x2 = _widened(left, right, 0 if _has_straight_edges(view.T) else (bottom - top) * stretch)
    y1, y2 = _widened(top, bottom, 0 if _has_straight_edges(view) else (right - left) / stretch)
    return WHOLE if _area((x1, y1, x2, y2)) > _LARGEST_WINDOW else (x1, y1, x2, y2)


def in_whole_frame(box: Box, window: Box) -> Box:
    left, top, right, bottom = window
    x1, x2 = (round(left + x * (right - left), 4) for x in box[::2])
    y1, y2 = (round(top + y * (bottom - top), 4) for y in box[1::2])
    return x1, y1, x2, y2


def _lightest(image: np.ndarray) -> np.ndarray:
    return np.maximum(np.maximum(image[..., 0], image[..., 1]), image[..., 2])


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _has_straight_edges(view: np.ndarray) -> bool:
    return all((line > _BORDER_LEVEL).mean() > _STRAIGHT_SHARE for line in (view[0], view[-1]))


def _lit_box(lightest: np.ndarray) -> Box | None:
    (height, width), columns, rows = lightest.shape, _lit_lines(lightest.T), _lit_lines(lightest)
    if not len(columns) or not len(rows):
        return None
    return columns[0] / width, rows[0] / height, (columns[-1] + 1) / width, (rows[-1] + 1) / height


def _lit_lines(lightest: np.ndarray) -> np.ndarray:
    """Not those next to far lighter ones, into which compression has only smeared some light."""
    means = lightest.mean(axis=1)
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(means, 3), 7).max(axis=1)
    return np.flatnonzero(((lightest > _BORDER_LEVEL).mean(axis=1) > _BORDER_LIT_SHARE) & (means > nearby / 3))


def _widened(low: float, high: float, length: float) -> tuple[float, float]:
    """At least that long, and as near to the middle as it can be."""
    length = min(max(length, high - low), 1.0)
    start = min(max((1 - length) / 2, high - length), low)
    return round(float(start), 4), round(float(start + length), 4)


def _quarter_turns(frame: av.VideoFrame) -> int:
    return round(frame.rotation / 90) % 4
