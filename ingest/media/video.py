"""An operation's video, in one file or several, sampled by time."""

import itertools
import math
from bisect import bisect_right
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from graphkb.errors import NotFoundError
from graphkb.ingest.media import pixels, stereo
from graphkb.ingest.media.decoder import SLACK, Decoded, Decoder, Piece, open_decoder, slot_of
from graphkb.ingest.media.pixels import WHOLE, Converter, Picture, Size
from graphkb.ingest.media.read_ahead import read_ahead
from graphkb.ingest.media.survey import ends_early, survey
from graphkb.media_index import Stretch
from graphkb.scene import Box
from graphkb.times import LATEST_TIME, format_time

SUFFIXES = frozenset(
    ".mp4 .m4v .mov .qt .3gp .3g2 .mj2 .f4v .flv .mkv .mk3d .webm .avi .divx .wmv .asf .wtv .mxf .gxf .dv .dif "
    ".mpg .mpeg .mpe .m2p .m2v .vob .vro .ts .m2t .mts .m2ts .tod .ogv .nut .rm .rmvb .ivf .y4m "
    ".h264 .264 .h265 .265 .hevc .dcm .dicom".split()
)
_LONGEST_HOLD = 0.5  # a longer wait for the next frame is missing time, not a slow frame rate
_SHORTEST_SEGMENT, _USUAL_SEGMENT = 4.0, 10.0  # seconds
_PICTURES_AHEAD = 256  # for each segment
_BORDER_PROBES, _PROBE_WIDTH = 12, 640


class VideoFile:
    def __init__(self, *paths: Path, surveys: Sequence[list[Stretch]] | None = None) -> None:
        """Each file starts where the one before it ends. surveys: their stretches, if known."""
        self.stopped_at: float | None = None  # set by `sample` when a file ends early or is damaged
        self.duration = 0.0
        self.offsets: list[float] = []
        self._pieces: list[Piece] = []
        for path, stretches in zip(paths, surveys or map(survey, paths), strict=True):
            self.offsets.append(self.duration)
            for stretch in stretches:
                self._pieces.append(Piece(path, stretch, self.duration))
                self.duration = round(self.duration + stretch.duration, 6)
        self._native_step = min(piece.stretch.step for piece in self._pieces)
        self._viewer: Decoder | None = None  # stays open between pictures
        self._convert = Converter()

    def close(self) -> None:
        if self._viewer:
            self._viewer.close()
            self._viewer = None

    def count(self, fps: float | None) -> int:
        """About how many pictures `sample` gives."""
        return math.ceil(self.duration * min(fps or math.inf, 1 / self._native_step) - SLACK)

    def window(self) -> Box:
        """The part of the picture to analyse: one eye of a stereo video, inside any wide black borders."""
        with closing(self._keyframes()) as keyframes:
            for_packing, for_eye, for_borders = itertools.tee(keyframes, 3)
            _, stated = next(for_packing, (None, None))
            eye = stated or stereo.seen_eye(image for image, _ in for_eye)
            # Keyframes are quick to reach and settle most videos, but a short one has too few of them to be cut by.
            if pixels.window_inside_borders(stereo.view(image, eye) for image, _ in for_borders) == WHOLE:
                return eye
        with closing(self):
            found = (self._find(time, _PROBE_WIDTH) for time in _spread(self.duration, 2))
            views = (stereo.view(picture.image, eye) for picture in found if picture)
            return pixels.in_whole_frame(pixels.window_inside_borders(views), eye)

    def sizer(self) -> Callable[[float], Size]:
        """What gives the size of the picture at any time. Only a video whose size changes is decoded for it."""
        sizes = set()
        for piece in self._pieces:
            with open_decoder(piece) as decoder:
                sizes |= {pixels.display_size(frame, decoder.pixel_shape) for frame in decoder.size_samples()}
        if len(sizes) == 1:
            (size,) = sizes
            return lambda _: size

        def measure(time: float) -> Size:
            height, width, _ = self.picture(time).image.shape
            return width, height

        return measure

    def sample(self, fps: float | None, size: Size, window: Box = WHOLE, readers: int = 1) -> Generator[Picture]:
        """The first frame of each 1/fps seconds, or every frame, stretched to size.

        readers: how many segments to decode at once. The pictures are the same with any number.
        """
        if fps and fps * self._native_step > 0.999:
            fps = None
        ends: list[tuple[Piece, float, bool]] = []  # of each segment, with whether it is damaged there
        threads = 0 if readers == 1 else math.ceil(readers / max(1.0, self.duration / _USUAL_SEGMENT))

        def read(piece: Piece, start: float, stop: float) -> Generator[Picture]:
            convert, slot, end = Converter(), None, piece.offset
            with open_decoder(piece, threads) as decoder:
                for time, duration, frame in decoder.frames(start, fps):
                    if time >= stop:
                        return ends.append((piece, time, False))
                    end = time + duration
                    if time >= start and (not fps or slot != (slot := slot_of(time, fps))):
                        yield Picture(time, duration, convert(frame, size, window))
                ends.append((piece, end, decoder.ends_damaged))

        if readers == 1:
            pictures = (picture for piece in self._pieces for picture in read(piece, -math.inf, math.inf))
        else:
            pictures = read_ahead((read(*segment) for segment in self._segments()), readers, _PICTURES_AHEAD)
        held: Picture | None = None
        with closing(pictures):
            for picture in _on_the_grid(pictures, fps):
                if held:
                    wait = picture.time - held.time
                    joined = wait <= max(1.5 * held.duration, _LONGEST_HOLD)
                    yield held._replace(duration=round(wait if joined else held.duration, 6))
                held = picture
        end = self._settle(ends)
        if held:
            yield held._replace(duration=round(min(held.duration, end - held.time), 6))

    def picture(self, time: float, width: int | None = None) -> Picture:
        """The frame that `sample` gives for a time, at its display size or at most that width."""
        if found := self._find(time, width):
            return found
        raise NotFoundError(f"The video has no frame at {format_time(time)}.")

    def seconds_to(self, time: float) -> float:
        """How far the open decoder has to go, or infinity if it must start again."""
        current = self._viewer and self._viewer.current
        return time - current.time if current and current.time <= time + current.duration else math.inf

    def _find(self, time: float, width: int | None) -> Picture | None:
        if time > max(self.duration, LATEST_TIME):
            return None
        found: Decoded | None = None
        first = bisect_right(self._pieces, time + SLACK, key=lambda piece: piece.offset) - 1
        for piece in self._pieces[first:]:
            if not self._viewer or self._viewer.piece != piece:
                self.close()
                self._viewer = open_decoder(piece)
            if found := self._viewer.frame_at(time):
                break
        assert self._viewer
        found = found or self._viewer.current  # the very last frame lasts for a while too
        if not found or found.time + found.duration <= time:
            return None
        return self._shown(self._viewer, found, width)

    def _shown(self, decoder: Decoder, found: Decoded, width: int | None) -> Picture:
        size = pixels.display_size(found.frame, decoder.pixel_shape)
        return Picture(found.time, found.duration, self._convert(found.frame, pixels.at_most(size, width)))

    def _keyframes(self) -> Generator[tuple[np.ndarray, Box | None]]:
        """A few pictures, each with the eye that the file states for it."""
        for piece in self._pieces:
            with open_decoder(piece, threads=1) as decoder:
                for time in _spread(piece.stretch.duration, 20):
                    if found := next(decoder.frames(piece.offset + time), None):
                        yield self._shown(decoder, found, _PROBE_WIDTH).image, stereo.stated_eye(found.frame)

    def _segments(self) -> Iterator[tuple[Piece, float, float]]:
        """They start on keyframes, so that no frame is decoded twice."""
        for piece in self._pieces:
            start = -math.inf
            with open_decoder(piece) as decoder:
                for time in decoder.keyframe_times():
                    if time >= max(start, piece.offset) + _SHORTEST_SEGMENT:
                        yield piece, start, time
                        start = time
            yield piece, start, math.inf

    def _settle(self, ends: list[tuple[Piece, float, bool]]) -> float:
        """Record where decoding first stopped short, and return where the video ends."""
        stops = []
        for piece in self._pieces:
            end, is_damaged = max(found[1:] for found in ends if found[0] is piece)
            is_last_of_file = not piece.stretch.end_byte
            if (
                ends_early(end - piece.offset, piece.stretch.duration)
                or piece.stretch.is_cut
                or (is_damaged and is_last_of_file)
            ):
                stops.append(round(end, 3))
            else:
                end = max(end, piece.offset + piece.stretch.duration)
        self.stopped_at = min(stops, default=None)
        self.duration = round(max(end, self.duration), 6)
        return end


def _spread(duration: float, step: float) -> list[float]:
    """A few times from 0, with about a step or more between them."""
    count = min(_BORDER_PROBES, 1 + math.ceil(duration / step))
    return [duration * i / count for i in range(count)]


def _on_the_grid(pictures: Iterator[Picture], fps: float | None) -> Iterator[Picture]:
    """One picture a slot, timed at the slot's start. Two segments can share a slot."""
    last = -math.inf
    for time, duration, image in pictures:
        place = slot_of(time, fps) if fps else round(time, 6)
        if place > last:
            last = place
            if fps:
                time, duration = (place / fps if time - place / fps < _LONGEST_HOLD else time), 1 / fps
            yield Picture(round(time, 6), duration, image)
