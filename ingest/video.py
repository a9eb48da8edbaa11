"""Decoding a video file by timestamp."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np

from graphkb.errors import InputError

SUFFIXES = frozenset(".mp4 .m4v .mov .mkv .webm .avi .mpg .mpeg .vob .ts .mts .m2ts .wmv".split())
# A playlist could name other files or hosts, so only plain containers are opened.
_OPTIONS = {"protocol_whitelist": "file", "format_whitelist": "mov,matroska,avi,mpeg,mpegts,mpegvideo,asf,h264,hevc"}
_SLACK = 0.002  # some containers round timestamps to milliseconds
_LOOK_AHEAD = 16  # packets; H.264 and HEVC reorder no further
_LONGEST_HOLD = 0.5  # a longer wait for the next frame is missing time, not a slow frame rate
Size = tuple[int, int]


class Picture(NamedTuple):
    time: float
    duration: float
    image: np.ndarray  # RGB, in display orientation


class VideoFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.stopped_at: float | None = None  # set by `sample` when the file ends early or is damaged
        with self._open() as (container, stream):
            self._native_step = 1 / float(stream.average_rate or stream.guessed_rate or 25)
            declared = stream.duration * stream.time_base if stream.duration else (container.duration or 0) / 1e6
            self.duration = float(declared)
            first = next(self._decode(container, stream, None), None)
            if first is None:
                raise InputError(f"{path.name} has no frame that can be decoded.")
            self._origin = first.time or 0.0

    def count(self, fps: float | None) -> int:
        """About how many pictures `sample` gives."""
        return math.ceil(self.duration * min(fps or math.inf, 1 / self._native_step) - _SLACK)

    def sample(self, fps: float | None, size: Size) -> Iterator[Picture]:
        """The first frame of each 1/fps seconds, or every frame, stretched to size."""
        if fps and fps * self._native_step > 0.999:
            fps = None
        reformatter = av.video.reformatter.VideoReformatter()
        held: Picture | None = None
        slot, time, end = -1, -self._native_step, 0.0
        with self._open() as (container, stream):
            for frame in self._decode(container, stream, fps):
                step = float(frame.duration * stream.time_base) if frame.duration else self._native_step
                stamp = None if frame.time is None else frame.time - self._origin
                # A missing or backward timestamp (a recorder's clock restarting) carries on from the last.
                time = stamp if stamp is not None and stamp > time else time + step
                end = time + step
                start = time
                if fps:
                    if slot == (slot := _slot(time, fps)):
                        continue
                    start, step = (slot / fps if time - slot / fps < _LONGEST_HOLD else time), 1 / fps
                start = round(start, 6)
                if held:
                    wait = start - held.time
                    joined = wait <= max(1.5 * held.duration, _LONGEST_HOLD)
                    yield held._replace(duration=round(wait if joined else held.duration, 6))
                held = Picture(start, step, _to_array(reformatter, frame, size))
        if end < self.duration - max(1.0, 0.001 * self.duration):
            self.stopped_at = round(end, 3)
        else:
            end = max(end, self.duration)
        self.duration = round(max(end, self.duration), 6)
        if held:
            yield held._replace(duration=round(min(held.duration, end - held.time), 6))

    def picture(self, time: float) -> np.ndarray:
        """The frame that `sample` gives for a time, at its display size."""
        wanted = self._origin + time - _SLACK
        with self._open() as (container, stream):
            # Streams with no index can land after the wanted frame, so step further back until one does not.
            for margin in (0, 2, 20, math.inf):
                container.seek(int(max(0, wanted + 2 * _SLACK - margin) / stream.time_base), stream=stream)
                frames = self._decode(container, stream, None)
                frame = next(frames, None)
                if frame and ((frame.time or 0) <= wanted + 2 * _SLACK or margin == math.inf):
                    break
            while frame and (frame.time or 0) < wanted:
                frame = next(frames, None)
            if frame is None:
                raise InputError(f"The video has no frame at {time} s.")
            size = (round(frame.width * (stream.sample_aspect_ratio or 1)), frame.height)
            upright = size[::-1] if _quarter_turns(frame) % 2 else size
            return _to_array(av.video.reformatter.VideoReformatter(), frame, upright)

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        try:
            container = av.open(str(self.path.resolve()), container_options=_OPTIONS, metadata_errors="ignore")
        except av.FFmpegError as error:
            cause = error.strerror if isinstance(error, PermissionError) else "it is damaged, or is not a video"
            raise InputError(f"Cannot read {self.path.name}: {cause}.") from error
        with container:
            stream: Any = container.streams.best("video")
            if stream is None:
                raise InputError(f"{self.path.name} has no video stream.")
            stream.thread_type = "AUTO"
            yield container, stream

    def _decode(self, container: Any, stream: Any, fps: float | None) -> Iterator[av.VideoFrame]:
        """With fps, frames that are not wanted and that no other frame depends on are left out."""
        # AVI has no presentation times: its nth frame to come out is shown at the time of its nth packet.
        is_avi, times = container.format.name == "avi", deque[int]()
        for packet, wanted in self._packets(container, stream, None if is_avi else fps):
            stream.codec_context.skip_frame = "DEFAULT" if wanted else "NONREF"
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                continue  # a damaged packet: its time is left without a frame
            if is_avi and packet.dts is not None:
                times.append(packet.dts)
            for frame in frames:
                if times:
                    frame.pts = times.popleft()
                yield frame

    def _packets(self, container: Any, stream: Any, fps: float | None) -> Iterator[tuple[Any, bool]]:
        waiting: deque[tuple[Any, int | None]] = deque()
        earliest: dict[int, int] = {}  # slot: pts

        def release() -> tuple[Any, bool]:
            packet, slot = waiting.popleft()
            return packet, slot is None or earliest[slot] == packet.pts

        try:
            for packet in container.demux(stream):
                if packet.size:
                    slot = None
                    if fps and packet.pts is not None:
                        slot = _slot(float(packet.pts * stream.time_base) - self._origin, fps)
                        earliest[slot] = min(packet.pts, earliest.get(slot, packet.pts))
                    waiting.append((packet, slot))
                    if len(waiting) > _LOOK_AHEAD:
                        yield release()
        except av.FFmpegError:
            pass  # a cut-off file: `sample` sees that it ended early
        while waiting:
            yield release()
        flush = av.Packet()
        flush.time_base = stream.time_base
        yield flush, True


def _slot(time: float, fps: float) -> int:
    return math.floor((time + _SLACK) * fps)


def _quarter_turns(frame: av.VideoFrame) -> int:
    return round(frame.rotation / 90) % 4


def _to_array(reformatter: Any, frame: av.VideoFrame, size: Size) -> np.ndarray:
    turns = _quarter_turns(frame)
    width, height = size[::-1] if turns % 2 else size
    return np.rot90(reformatter.reformat(frame, width, height, "rgb24", threads=1).to_ndarray(), turns)
