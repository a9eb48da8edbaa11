"""Cholec80 and CholecT50 in a folder. Their labels and pictures join by operation and second, across subfolders."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from graphkb import intervals
from graphkb.errors import InputError
from graphkb.ingest.formats.datasets import cholec80, cholec80_tools, cholect50
from graphkb.ingest.media import images, video
from graphkb.ingest.media.images import ImageFolder
from graphkb.ingest.training_footage import Recording
from graphkb.intervals import Interval
from graphkb.models.training import splits
from graphkb.models.training.frames.labels import Footage, FrameLabels, frames_at
from graphkb.models.training.relations.examples import Row
from graphkb.procedures import default_procedure

_SETS = (".", "cholec80", "cholect50", "cholect50-whole")
_OPERATION = r"vid(?:eo)?(\d+)"
_SLACK = 2  # seconds by which a whole recording and its labels may differ in length


class CholecFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._tools = dict(self._named((".", "tool_annotations"), r"[-_]tools?\.(txt|csv|tsv)"))
        self._triplets = dict(self._named(("labels",), r"\.json"))
        self._media: dict[str, list[Path]] = defaultdict(list)
        for operation, path in self._named((".", "videos", "frames"), r"(\.\w+)?"):
            if images.files_in(path, images.SUFFIXES) if path.is_dir() else path.suffix.lower() in video.SUFFIXES:
                self._media[operation].append(path)

    @property
    def with_triplets(self) -> list[str]:
        return sorted(self._triplets)

    @property
    def pictured(self) -> list[str]:
        """The operations that have both labels and pictures."""
        return sorted(self._media.keys() & {*self._tools, *self._triplets})

    def frame_labels(self, hold_out: Sequence[str]) -> FrameLabels:
        if not self.pictured:
            raise InputError(
                f"{self.root} has no operation with both frame labels, such as tool_annotations/video01-tool.txt or "
                "labels/VID01.json, and pictures, such as videos/video01.mp4 or frames/video01/."
            )
        held_out = splits.held_out(hold_out, splits.PUBLIC)
        footage = [self._footage(operation) for operation in self.pictured if operation not in held_out]
        return FrameLabels(footage, default_procedure(), held_out)

    def triplets(self, operation: str) -> dict[int, list[Row]]:
        """By second."""
        labels = cholect50.read_labels(self._triplets[operation])
        return {int(frame.index / labels.rate): frame.rows for frame in reversed(labels.frames)}

    def recording(self, operation: str, seconds: float) -> Recording | None:
        """The one with the most pictures. seconds: where the labels end."""
        found = (self._recording(path, operation, seconds) for path in self._media.get(operation, []))
        return max(found, key=lambda recording: len(recording.times()), default=None)

    def _footage(self, operation: str) -> Footage:
        """Where Cholec80 and CholecT50 disagree, as over a half-hidden tip, a class is neither present nor absent."""
        said: dict[bool, dict[str, list[Interval]]] = {True: defaultdict(list), False: defaultdict(list)}
        end = 0.0
        for time, names, shown in self._statements(operation):
            end = max(end, time[1])
            for name in names:
                said[name in shown][name].append(time)
        present, absent = (
            {
                name: intervals.subtract(intervals.union(times), intervals.union(said[not side].get(name, [])))
                for name, times in said[side].items()
            }
            for side in (True, False)
        )
        recording = self.recording(operation, end)
        assert recording
        return Footage(operation, frames_at(recording.times(), present, absent), recording.pictures)

    def _statements(self, operation: str) -> Iterator[tuple[Interval, list[str], set[str]]]:
        """A stretch of time, the instruments that were looked for, and those in view."""
        if operation in self._tools:
            names, scenes = cholec80_tools.read_tools(self._tools[operation], cholec80.RATE)
            for scene in scenes:
                yield (scene.time, scene.time + scene.duration), names, {item.name for item in scene.objects}
        if operation in self._triplets:
            labels = cholect50.read_labels(self._triplets[operation])
            for frame in labels.frames:
                time = frame.index / labels.rate, (frame.index + 1) / labels.rate
                yield time, labels.instruments, {triplet.instrument for triplet, _ in frame.rows}

    def _recording(self, path: Path, operation: str, seconds: float) -> Recording:
        if not path.is_dir():
            return Recording(video.VideoFile(path))
        by_second = ImageFolder(path)
        numbers = by_second.times
        if (
            operation in self._triplets
            and path.resolve() == cholect50.frames_folder(self._triplets[operation]).resolve()
        ):
            return Recording(by_second)
        gaps = {after - before for before, after in pairwise(numbers)}
        if gaps == {1} and numbers[0] <= 1 and abs(len(numbers) - seconds) <= _SLACK:
            return Recording(by_second, lead=numbers[0])
        spare = seconds - numbers[-1] / cholec80.RATE
        if spare >= -_SLACK and (spare <= _SLACK + seconds / 10 or all(gap % cholec80.RATE == 0 for gap in gaps)):
            return Recording(ImageFolder(path, cholec80.RATE))
        raise InputError(
            f"The pictures in {path} are numbered {numbers[0]:.0f} to {numbers[-1]:.0f}, which is neither each of its "
            f"labels' {seconds:.0f} seconds nor frames at 25 a second. Attach them with `graphkb import media`, at "
            "their rate, and train with --store."
        )

    def _named(self, subfolders: Iterable[str], ending: str) -> Iterator[tuple[str, Path]]:
        for folder in (self.root / name / subfolder for name in _SETS for subfolder in subfolders):
            for path in sorted(folder.iterdir()) if folder.is_dir() else []:
                if number := re.fullmatch(_OPERATION + ending, path.name, re.IGNORECASE):
                    yield splits.cholec80(int(number[1])), path
