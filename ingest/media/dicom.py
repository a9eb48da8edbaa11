"""The video in a DICOM file, read in place. Only the tags that describe pixels and timing are looked at."""

import io
import itertools
import os
import struct
from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from graphkb.errors import MediaError
from graphkb.ingest.media.pixels import to_8_bits

Span = tuple[int, int]  # a first byte and a length
_PIXEL_DATA = (0x7FE0, 0x0010)
_TIMING = ["FrameTime", "FrameTimeVector", "CineRate", "RecommendedDisplayFrameRate"]
_IMAGE_GROUP = 0x0028


class NotVideo(MediaError):
    """A sound DICOM file of another kind, such as a snapshot, a report or a DICOMDIR."""


@dataclass(frozen=True)
class Stream:
    """An MPEG-2, H.264 or HEVC file, which lies in one or more fragments."""

    fragments: list[Span]
    rate: float
    is_cut: bool

    def open(self, path: Path, first_byte: int, end_byte: int) -> io.RawIOBase:
        return _Joined(path, self.fragments, first_byte, end_byte)


@dataclass(frozen=True)
class Frames:
    """Pictures one after another, each plain or compressed on its own."""

    times: list[float]
    step: float
    pixel_shape: float
    image: Any  # a pydicom Dataset, with only the tags that describe the pixels
    first_byte: int
    options: dict[str, Any]  # for pydicom's decoder

    def read(self, file: BinaryIO, index: int) -> np.ndarray | None:
        """8-bit RGB, or None if the frame is damaged."""
        from pydicom.pixels import apply_color_lut, get_decoder

        file.seek(self.first_byte)
        try:
            values, _ = get_decoder(self.image.file_meta.TransferSyntaxUID).as_array(file, index=index, **self.options)
        except (ValueError, RuntimeError, struct.error):
            return None
        colours, bits = self.image.PhotometricInterpretation, self.image.BitsStored
        if colours == "PALETTE COLOR":
            values = apply_color_lut(values, self.image)[..., :3]
            bits = 8 * values.itemsize
        if values.dtype != np.uint8 or bits != 8:
            values = to_8_bits(values, 2 ** (bits - (values.dtype.kind == "i")) - 1)
        if values.ndim == 2:
            values = np.dstack([255 - values if colours == "MONOCHROME1" else values] * 3)
        return np.ascontiguousarray(values)


def content_of(path: Path) -> Stream | Frames | None:
    """None unless the file is DICOM, whatever its name."""
    try:
        with path.open("rb") as file:
            is_dicom, status = file.read(132)[128:] == b"DICM", os.fstat(file.fileno())
    except OSError as error:
        raise MediaError(path.name, f"The file cannot be read: {error.strerror}.") from error
    return _content(path, status.st_size, status.st_ctime_ns) if is_dicom else None


@lru_cache(8)  # each segment of a video opens it again
def _content(path: Path, size: int, _changed: int) -> Stream | Frames:
    from pydicom.errors import BytesLengthException, InvalidDicomError

    try:
        with path.open("rb") as file:
            return _parse(file, path.name, size)
    except (
        *(InvalidDicomError, BytesLengthException, struct.error, OSError, EOFError),
        *(ValueError, TypeError, AttributeError, LookupError, NotImplementedError),
    ):
        raise MediaError(path.name, "The DICOM file is damaged.") from None  # the cause may quote a tag


def _parse(file: BinaryIO, name: str, size: int) -> Stream | Frames:
    import pydicom
    from pydicom.pixels import as_pixel_options, get_decoder

    tags = pydicom.dcmread(file, stop_before_pixels=True)
    syntax, count = tags.file_meta.TransferSyntaxUID, int(tags.get("NumberOfFrames") or 1)
    is_stream = syntax in pydicom.uid.MPEGTransferSyntaxes
    if count < 2 and not is_stream:
        raise NotVideo(name, "The DICOM file holds no video.")
    times = _times(tags, count)
    if times is None and not is_stream:
        raise NotVideo(name, "The DICOM file states no frame rate, so it is not read as a video.")
    step = float(np.median(np.diff(times))) if times and count > 1 else 0.04
    if not is_stream and (syntax.is_deflated or not get_decoder(syntax).is_available):
        raise MediaError(name, f"The DICOM file is stored as {syntax.name}, which cannot be decoded. Export it again.")
    if struct.unpack("<HH" if syntax.is_little_endian else ">HH", file.read(4)) != _PIXEL_DATA:
        raise ValueError("no pixels")
    representation = file.read(4 if syntax.is_implicit_VR else 8)[:2]
    first_byte = file.tell()
    fragments = _fragments(file) if syntax.is_encapsulated else []
    if is_stream:
        start, length = fragments[-1]
        return Stream([*fragments[:-1], (start, min(length, size - start))], 1 / step, start + length > size)
    assert times
    image = tags.group_dataset(_IMAGE_GROUP)
    image.file_meta = pydicom.FileMetaDataset()
    image.file_meta.TransferSyntaxUID = syntax
    options = as_pixel_options(image, pixel_keyword="PixelData", pixel_vr="OB" if representation == b"OB" else "OW")
    if len(fragments) == count:  # else pydicom searches for each frame from the first
        origin = fragments[0][0]
        options["extended_offsets"] = ([start - origin for start, _ in fragments], [length for _, length in fragments])
    tall, wide = image.get("PixelAspectRatio") or (1, 1)
    return Frames(times, step, wide / tall if wide and tall else 1.0, image, first_byte, options)


def _times(tags: Any, count: int) -> list[float] | None:
    """Each frame's seconds from the first."""
    interval, intervals, *rates = (tags.get(keyword) for keyword in _TIMING)
    if count > 1 and intervals and len(intervals) == count and min(intervals[1:]) > 0:
        return list(itertools.accumulate((float(each) / 1000 for each in intervals[1:]), initial=0.0))
    steps = [float(interval or 0) / 1000, *(1 / float(rate) for rate in rates if rate)]
    step = next((step for step in steps if step > 0), None)
    if count > 10**8:
        raise ValueError("too many frames")
    return [i * step for i in range(count)] if step else None


def _fragments(file: BinaryIO) -> list[Span]:
    from pydicom.encaps import parse_basic_offsets, parse_fragments

    parse_basic_offsets(file)
    found = []
    for offset in parse_fragments(file)[1]:
        file.seek(offset + 4)
        found.append((offset + 8, int.from_bytes(file.read(4), "little")))
    return found


class _Joined(io.RawIOBase):
    """Fragments of a file, read as one file from first_byte to end_byte. An end of 0 is the end of the last."""

    def __init__(self, path: Path, fragments: list[Span], first_byte: int, end_byte: int) -> None:
        self._file, self._fragments = path.open("rb"), fragments
        self._starts = list(itertools.accumulate((length for _, length in fragments), initial=0))
        self._first, self._end, self._position = first_byte, end_byte or self._starts[-1], first_byte

    def close(self) -> None:
        self._file.close()
        super().close()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(self._first, (self._first, self._position, self._end)[whence] + offset)
        return self._position - self._first

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._end:
            return 0
        i = bisect_right(self._starts, self._position) - 1
        self._file.seek(self._fragments[i][0] + self._position - self._starts[i])
        count = self._file.readinto(memoryview(buffer)[: min(self._starts[i + 1], self._end) - self._position])
        self._position += count
        return count
