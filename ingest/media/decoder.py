"""Decoding one stretch of a video file, by timestamp."""

import contextlib
import itertools
import math
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

import av

from graphkb.errors import MediaError
from graphkb.ingest.media import dicom
from graphkb.media_index import Stretch

# A playlist could name other files or hosts, so only plain containers are opened.
_FORMATS = (
    "mov,matroska,avi,mpeg,mpegts,mpegvideo,asf,wtv,mxf,gxf,dv,flv,live_flv,ogg,nut,rm,ivf,yuv4mpegpipe,m4v,h264,hevc"
)
SLACK = 0.002  # some containers round timestamps to milliseconds
_LOOK_AHEAD = 16  # packets; H.264 and HEVC reorder no further
_AVI_REORDERING = 0.5  # the most seconds by which a frame is shown later than its packet's place
_NEAR = 3.0  # seconds ahead within which decoding on is quicker than seeking
_SIZE_STEP = 0.2  # seconds; a size that lasts for less can go unnoticed


class Piece(NamedTuple):
    """A stretch of a file, placed in its operation's time."""

    path: Path
    stretch: Stretch
    offset: float = 0.0


class Decoded(NamedTuple):
    time: float
    duration: float
    frame: av.VideoFrame


def slot_of(time: float, fps: float) -> int:
    return math.floor((time + SLACK) * fps)


class Decoder(ABC):
    pixel_shape = 1.0  # a pixel's width over its height

    def __init__(self, piece: Piece) -> None:
        self.piece = piece
        self.ends_damaged = False  # known once the last frame is out
        self._unwanted_before = -math.inf
        self._cursor: Iterator[Decoded] = iter(())
        self.current: Decoded | None = None  # where `frame_at` got to

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def frames(self, start: float = -math.inf, fps: float | None = None) -> Iterator[Decoded]:
        """In time order, from the keyframe before start.

        Frames that no other depends on are left out before start, and with fps unless they open a slot.
        """

    @abstractmethod
    def keyframe_times(self) -> Iterator[float]: ...

    @abstractmethod
    def size_samples(self) -> Iterator[av.VideoFrame]:
        """Frames that have, between them, every size that occurs."""

    def frame_at(self, time: float) -> Decoded | None:
        """The first frame at or after a time."""
        if not (self.current and self._unwanted_before <= time - SLACK < self.current.time + _NEAR):
            self._cursor, self.current = self.frames(time), None
        self._unwanted_before = time - SLACK
        while not self.current or self.current.time < time - SLACK:
            if (following := next(self._cursor, None)) is None:
                return None
            self.current = following
        return self.current


def open_decoder(piece: Piece, threads: int = 0) -> Decoder:
    """threads: 0 leaves their number to FFmpeg."""
    content = dicom.content_of(piece.path)
    if isinstance(content, dicom.Frames):
        return DicomFrameDecoder(piece, content)
    return StreamDecoder(piece, threads, content)


class DicomFrameDecoder(Decoder):
    """For a DICOM file that holds each frame as a picture of its own."""

    def __init__(self, piece: Piece, content: dicom.Frames) -> None:
        super().__init__(piece)
        self._content, self.pixel_shape = content, content.pixel_shape
        self._times = [time + piece.offset - piece.stretch.origin for time in content.times]
        self._file = piece.path.open("rb")

    def close(self) -> None:
        self._file.close()

    def frames(self, start: float = -math.inf, fps: float | None = None) -> Iterator[Decoded]:
        self._unwanted_before, times = start - SLACK, self._times
        for i in range(max(0, bisect_right(times, start + SLACK) - 1), len(times)):
            is_last = i == len(times) - 1
            opens_slot = not fps or not i or slot_of(times[i], fps) != slot_of(times[i - 1], fps)
            if is_last or (opens_slot and times[i] >= self._unwanted_before):
                image = self._content.read(self._file, i)
                self.ends_damaged = image is None
                if image is not None:
                    yield Decoded(times[i], self._content.step, av.VideoFrame.from_ndarray(image))

    def keyframe_times(self) -> Iterator[float]:
        return iter(self._times)

    def size_samples(self) -> Iterator[av.VideoFrame]:
        return (decoded.frame for decoded in itertools.islice(self.frames(), 1))


class StreamDecoder(Decoder):
    """For what FFmpeg reads: a video file, or the one inside a DICOM file."""

    def __init__(self, piece: Piece, threads: int, embedded: dicom.Stream | None) -> None:
        super().__init__(piece)
        self._threads, self._embedded = threads, embedded
        self._opened = contextlib.ExitStack()
        self._open()

    def close(self) -> None:
        self._opened.close()

    def frames(self, start: float = -math.inf, fps: float | None = None) -> Iterator[Decoded]:
        self._unwanted_before = start - SLACK
        time, step = -math.inf, self.piece.stretch.step
        for frame in self._decode(self._packets_from(start), fps):
            # AVI has no presentation times: a frame is shown at the time of the packet that let it out.
            stamp = frame.dts if self._is_avi else frame.pts
            shown = max(time + step, self.piece.offset) if stamp is None else self._seconds(stamp)
            if shown > time:  # else it repeats a timestamp
                time = shown
                step = frame.duration * self._tick if frame.duration else self.piece.stretch.step
                yield Decoded(time, step, frame)

    def keyframe_times(self) -> Iterator[float]:
        times = (self._time_of(packet) for packet in self.packets(self.stream) if packet.is_keyframe)
        return (time for time in times if time is not None)

    def size_samples(self) -> Iterator[av.VideoFrame]:
        return self._decode(self._spaced_keyframes(), None)  # a size changes only at a keyframe

    def _spaced_keyframes(self) -> Iterator[Any]:
        last = -math.inf
        for packet in self.packets(self.stream):
            if packet.is_keyframe and ((time := self._time_of(packet)) is None or abs(time - last) >= _SIZE_STEP):
                last = last if time is None else time
                yield packet

    def packets(self, *streams: Any) -> Iterator[Any]:
        self._is_fresh = False
        with contextlib.suppress(av.FFmpegError):  # a cut-off file: its reader sees that it ended early
            yield from (packet for packet in self.container.demux(*streams) if packet.size)

    def _open(self) -> None:
        path, stretch = self.piece.path, self.piece.stretch
        location: Any = str(path.resolve())
        options = {"protocol_whitelist": "file", "format_whitelist": _FORMATS}
        if self._embedded:
            location = self._opened.enter_context(self._embedded.open(path, stretch.first_byte, stretch.end_byte))
            options["framerate"] = str(self._embedded.rate)  # for a bare stream, which may state none
        elif stretch.first_byte or stretch.end_byte:
            location = f"subfile,,start,{stretch.first_byte},end,{stretch.end_byte},,:{location}"
            options["protocol_whitelist"] += ",subfile"
        try:
            self.container: Any = av.open(
                location, "r", format=stretch.format, container_options=options, metadata_errors="ignore"
            )
        except av.FFmpegError as error:
            self.close()
            raise MediaError(path.name, _why_unreadable(path, error)) from error
        self._opened.enter_context(self.container)
        stream: Any = self.container.streams.best("video")
        if stream is None or stream.codec_context is None:
            self.close()
            raise MediaError(path.name, "The file has no video stream that can be decoded.")
        stream.thread_type, stream.thread_count = "AUTO", self._threads
        self.stream, self._tick, self._is_avi = stream, float(stream.time_base), self.container.format.name == "avi"
        self.pixel_shape, self._is_fresh = float(stream.sample_aspect_ratio or 1), True

    def _seconds(self, stamp: int) -> float:
        return stamp * self._tick - self.piece.stretch.origin + self.piece.offset

    def _time_of(self, packet: Any) -> float | None:
        """When its frame is shown. In AVI, the latest that it may be."""
        stamp = packet.dts if self._is_avi else packet.pts
        return None if stamp is None else self._seconds(stamp) + _AVI_REORDERING * self._is_avi

    def _packets_from(self, start: float) -> Iterable[Any]:
        # A stream with no index lands anywhere near a time, so step further back until a keyframe comes first.
        for margin in (0, 2, 5, 12, 60):
            if (seconds := start + SLACK - margin - self.piece.offset) <= 2 * SLACK:
                break
            try:
                self.container.seek(int((seconds + self.piece.stretch.origin) / self._tick), stream=self.stream)
            except av.FFmpegError:
                self._is_fresh = False
                continue
            packets, lead_in = self.packets(self.stream), list[Any]()
            for packet in packets:
                time = self._time_of(packet)
                if packet.is_keyframe and time is not None and time <= start + SLACK:
                    lead_in = [packet]
                elif lead_in:
                    lead_in.append(packet)
                if time is not None and time > start + SLACK:
                    break
            if lead_in:
                return itertools.chain(lead_in, packets)
        if not self._is_fresh:
            self.close()
            self._open()
        return self.packets(self.stream)

    def _decode(self, packets: Iterable[Any], fps: float | None) -> Iterator[av.VideoFrame]:
        stream, skipping = self.stream, None
        for packet, wanted in self._with_wanted(packets, fps):
            if skipping != (not wanted):
                skipping = not wanted
                stream.codec_context.skip_frame = "NONREF" if skipping else "DEFAULT"
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                self.ends_damaged = True
                continue  # a damaged packet: its time is left without a frame
            if frames:
                damaged = any(frame.is_corrupt for frame in frames)
                self.ends_damaged = damaged or (self.ends_damaged and not packet.size)
            yield from frames

    def _with_wanted(self, packets: Iterable[Any], fps: float | None) -> Iterator[tuple[Any, bool]]:
        waiting: deque[tuple[Any, float | None]] = deque()
        earliest: dict[int, float] = {}  # by slot, for the slots round the waiting packets
        is_counting = self._is_avi  # where frames are timed by counting them, none may be left out

        def release() -> tuple[Any, bool]:
            packet, time = waiting.popleft()
            if is_counting or time is None or not waiting:
                return packet, True
            return packet, time >= self._unwanted_before and (not fps or earliest.get(slot_of(time, fps), time) == time)

        for packet in packets:
            if (time := self._time_of(packet)) is None:
                is_counting = True
            elif fps:
                slot = slot_of(time, fps)
                earliest[slot] = min(time, earliest.get(slot, time))
                if len(earliest) > 4 * _LOOK_AHEAD:
                    del earliest[next(iter(earliest))]
            waiting.append((packet, time))
            if len(waiting) > _LOOK_AHEAD:
                yield release()
        while waiting:
            yield release()
        flush = av.Packet()
        flush.time_base = self.stream.time_base
        yield flush, True


def _why_unreadable(path: Path, error: av.FFmpegError) -> str:
    if isinstance(error, PermissionError | FileNotFoundError):
        return f"The file cannot be read: {error.strerror}."
    with path.open("rb") as file:
        head = file.read(8)
    if head[4:] == b"ftyp":
        return "The file is damaged: its index is missing, as when a copy or a recording is cut short."
    return "The file is damaged, or is not a video." if head else "The file is empty."
