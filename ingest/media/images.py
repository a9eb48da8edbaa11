"""A folder of numbered images, read as a video."""

import filecmp
import math
import re
from bisect import bisect_left
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from graphkb.errors import MediaError, NotFoundError
from graphkb.ingest.media import image_file, stereo
from graphkb.ingest.media.pixels import WHOLE, Picture, Size, at_most
from graphkb.ingest.media.read_ahead import read_ahead
from graphkb.records import natural_order
from graphkb.scene import Box
from graphkb.times import LATEST_INDEX, LATEST_TIME, TICK, format_time

SUFFIXES = frozenset(".jpg .jpeg .png .bmp .tif .tiff .webp".split())
_COPY_MARK = re.compile(r"( \(\d+\)| - Copy| copy)$")
_TIME_OF_DAY = re.compile(r"([01]\d|2[0-3])([0-5]\d){2}")
_DATE = re.compile(r"(?<!\d)((19|20)\d\d(\D?\d\d){2}|(\d\d\D?){2}(19|20)\d\d)(?!\d)")
_PROBES = 8


def files_in(folder: Path, suffixes: frozenset[str]) -> list[Path]:
    """Hidden files, such as the ._ sidecars of macOS, are left out."""
    found = (path for path in folder.iterdir() if path.suffix.lower() in suffixes and path.name[0] != ".")
    return sorted((path for path in found if path.is_file()), key=lambda path: natural_order(path.name))


def is_sequence(files: list[Path]) -> bool:
    return len(files) > 1 and _numbers([file for file in files if not _is_copy(file)]) is not None


class ImageFolder:
    """Image number n is at n / rate seconds, which keeps it in step with labels that use the same numbers."""

    stopped_at = None
    offsets = (0.0,)

    def __init__(self, path: Path, rate: float = 1.0, stills: bool = False) -> None:
        self.path, self.rate, self.stills = path, rate, stills
        files = [path] if path.is_file() else [file for file in files_in(path, SUFFIXES) if not _is_copy(file)]
        if not files:
            raise MediaError(path.name, "The folder has no images.")
        numbers = _numbers(files)
        if numbers is None and not stills and len(files) > 1:
            raise MediaError(
                path.name,
                "The images do not each have a number of their own, so their times are unknown. "
                "Number them, or pass --stills if they are unrelated.",
            )
        if stills and numbers and max(numbers) / rate > LATEST_INDEX:
            numbers = None
        numbered = sorted(zip(numbers or range(len(files)), files, strict=True))
        self.numbers = [number for number, _ in numbered]
        self.times = [round(number / rate, 6) for number in self.numbers]
        self.files = [file for _, file in numbered]
        self.duration = round(self.times[-1] + 1 / rate, 6)

    def close(self) -> None:
        """It keeps nothing open."""

    def check_times(self) -> None:
        if not self.stills and self._are_times_of_day():
            raise MediaError(
                self.files[0].name,
                "The images are named by the time of day, which is no count of seconds or frames. "
                "Number them from the start of the operation, or pass --stills if they are unrelated.",
            )
        if not self.stills and self.times[-1] > LATEST_TIME:
            raise MediaError(
                self.files[-1].name,
                f"An image's number puts it later than {format_time(LATEST_TIME)}, the longest that a video can be. "
                "Pass --image-rate if the numbers count frames, or --stills if the images are unrelated.",
            )

    def window(self) -> Box:
        """One eye of a stereo recording, or else the whole image."""
        return WHOLE if self.stills else stereo.seen_eye(self._probes())

    def sizer(self) -> Callable[[float], Size]:
        """What gives the size of the picture at any time."""
        return lambda time: image_file.size(self.files[self._position(time)])

    def seconds_to(self, time: float) -> float:
        return 0.0

    def count(self, fps: float | None) -> int:
        return len(self._chosen(fps))

    def sample(self, fps: float | None, size: Size, window: Box = WHOLE, readers: int = 1) -> Generator[Picture]:
        """readers: how many images to decode at once."""
        chosen = self._chosen(fps)
        step = 1 / min(fps or math.inf, self.rate)
        ends = [self.times[i] for i in chosen[1:]] + [math.inf]

        def read(i: int, end: float) -> Generator[Picture]:
            whole = self._read(i)
            left, top, right, bottom = (edge * side for edge, side in zip(window, whole.size * 2, strict=True))
            image = whole.resize(size, Image.Resampling.BILINEAR, (left, top, right, bottom))
            yield Picture(self.times[i], round(min(step, end - self.times[i]), 6), np.asarray(image))

        return read_ahead(map(read, chosen, ends), readers, depth=1)

    def picture(self, time: float, width: int | None = None) -> Picture:
        position = self._position(time)
        image = self._read(position)
        return Picture(self.times[position], 1 / self.rate, np.asarray(image.resize(at_most(image.size, width))))

    def _are_times_of_day(self) -> bool:
        """A count also has numbers that no clock shows, such as 101560, unless it is short or starts near 0."""
        first, last = self.numbers[0], self.numbers[-1]
        if first < 10000 or not all(_TIME_OF_DAY.fullmatch(f"{number:06d}") for number in self.numbers):
            return False
        name = self.files[0].stem
        return f"{first:06d}" in name and (bool(_DATE.search(name)) or (self.rate == 1 and first // 100 != last // 100))

    def _position(self, time: float) -> int:
        position = bisect_left(self.times, time - TICK)
        if position == len(self.times) or self.times[position] >= time + 1 / self.rate - TICK:
            raise NotFoundError(f"The folder has no image at {time} s.")
        return position

    def _read(self, position: int) -> Image.Image:
        try:
            return image_file.read(self.files[position], lambda: 0.0 if self.stills else self._lightest)
        except OSError as error:
            cause = f"Image number {self.numbers[position]} is not a readable image."
            raise MediaError(self.files[position].name, cause) from error

    @cached_property
    def _lightest(self) -> float:
        """Tells how many of 16 bits a recording uses, which one dark image would not."""
        found = 0.0
        for position in self._spread():
            with suppress(OSError):
                found = max(found, image_file.lightest(self.files[position]))
        return found

    def _probes(self) -> Generator[np.ndarray]:
        for position in self._spread():
            with suppress(MediaError):  # it may be one that is never sampled
                yield np.asarray(self._read(position))

    def _spread(self) -> list[int]:
        return sorted({len(self.files) * (2 * i + 1) // (2 * _PROBES) for i in range(_PROBES)})

    def _chosen(self, fps: float | None) -> list[int]:
        slots = [math.floor((time + TICK) * (fps or self.rate)) for time in self.times]
        return [i for i, slot in enumerate(slots) if i == 0 or slot != slots[i - 1]]


def _is_copy(file: Path) -> bool:
    original = file.with_stem(_COPY_MARK.sub("", file.stem) or file.stem)
    return original != file and original.exists() and filecmp.cmp(original, file, shallow=False)


def _numbers(files: list[Path]) -> list[int] | None:
    """The one number in the names that differs from file to file."""
    groups = [[int(digits) for digits in re.findall(r"\d+", file.stem)] for file in files]
    if len({len(group) for group in groups}) > 1 or not groups[0]:
        return None
    columns = list(zip(*groups, strict=True))
    varying = [column for column in columns if len(set(column)) > 1] or columns[-1:]
    return list(varying[0]) if len(varying) == 1 and len(set(varying[0])) == len(files) else None
