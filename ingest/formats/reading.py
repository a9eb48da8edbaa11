"""What every reader of users' files shares."""

import json
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bs4 import UnicodeDammit

from graphkb.errors import InputError
from graphkb.media_index import MediaIndex
from graphkb.records import natural_order, video_key
from graphkb.scene import Box
from graphkb.store.snapshot import Snapshot
from graphkb.store.writing.update import Update
from graphkb.times import LATEST_TIME, format_time

LARGEST_FILE = 2 * 2**30
MOST_OBJECTS = 500  # in one frame
_BOX_SLACK = 0.1  # labellers' boxes often spill a little over the edge


@dataclass(frozen=True)
class Request:
    """One import: what to read, and where it goes."""

    path: Path
    update: Update
    before: Snapshot
    media: MediaIndex
    id: str | None = None
    fps: float | None = None
    id_column: str | None = None
    replace: bool = False
    keep_columns: Sequence[str] = ()
    before_ingest: bool = False
    source: str | None = None
    start: float | None = None  # of the time that an events table covers
    end: float | None = None
    spellings: dict[tuple[str, str], str] = field(default_factory=dict)  # of the user's own names
    notes: set[str] = field(default_factory=set)  # warnings to give once, if the import succeeds
    losses: list[str] = field(default_factory=list)  # stored labels that the import would drop unasked
    unread: list[Path] = field(default_factory=list)  # in the folder, and perhaps meant to be imported too

    def files(
        self,
        suffixes: Sequence[str],
        subfolder: str = "",
        is_own: Callable[[Path], bool] = lambda path: True,
        alike: Sequence[str] = (),
    ) -> list[Path]:
        """The file itself, or the format's own in the folder or in the data set's usual subfolder of it.

        alike: the suffixes of files that may hold the same kind of data, but are not read.
        """
        if self.path.is_file():
            return [self.path]
        folder = self.path / subfolder if (self.path / subfolder).is_dir() else self.path
        shown = sorted(_files_under(folder, [*suffixes, *alike]))
        found = [path for path in shown if path.parent == folder and path.suffix.lower() in suffixes and is_own(path)]
        # A file may lie beside the copy that was saved from it.
        beside = {path.with_suffix("") for path in shown if path.parent == folder and path.suffix.lower() in suffixes}
        self.unread.extend(
            path.relative_to(folder)
            for path in shown
            if path.with_suffix("") not in beside and path.stem.lower() != "readme"
        )
        unread = f" Subfolders and other formats are not read: {listed(self.unread)}." if self.unread else ""
        if not found:
            raise InputError(f"{folder} has no {' or '.join(suffixes)} files of this format.{unread}")
        if unread:
            self.notes.add(f"{folder}:{unread}")
        return sorted(found, key=lambda path: natural_order(path.name))

    def ids(self, defaults: Iterable[str]) -> list[str]:
        """The video id for each of the inputs, whose own ids these are."""
        ids = list(defaults)
        if self.id is not None and len(ids) > 1:
            raise InputError(f"--id names one video, but {self.path} holds {len(ids)}.")
        keys = [video_key(name) for name in ids]
        if len(set(keys)) < len(keys):
            twice = next(name for name, key in zip(ids, keys, strict=True) if keys.count(key) > 1)
            raise InputError(f"{self.path} holds two files for {twice}. Import them one at a time.")
        return ids if self.id is None else [self.id]


def _files_under(folder: Path, suffixes: Sequence[str]) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        if error.filename == str(folder):
            raise error

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        shown = (name for name in names if not name.startswith((".", "~$")))  # ~$ is Excel's lock
        yield from (Path(parent, name) for name in shown if name.lower().endswith(tuple(suffixes)))


def listed(items: Sequence[object], most: int = 5) -> str:
    return ", ".join(map(str, items[:most])) + f" and {len(items) - most} more" * (len(items) > most)


@contextmanager
def located(path: Path | str, place: str = "") -> Iterator[None]:
    """Report whatever is wrong with the data read inside the block, with its file and place."""
    where = f"{path}, {place}" if place else str(path)
    try:
        yield
    except KeyError as error:
        raise InputError(f"{where}: {error} is missing.") from error
    except json.JSONDecodeError as error:
        raise InputError(f"{where}: this is not valid JSON ({error}).") from error
    except ValueError as error:
        raise InputError(f"{where}: {str(error).rstrip('.')}.") from error
    except (TypeError, AttributeError, IndexError, OverflowError) as error:
        raise InputError(f"{where}: this is not laid out as the format requires ({error}).") from error
    except RecursionError as error:
        raise InputError(f"{where}: it is nested too deeply.") from error


def read_text(path: Path) -> str:
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is larger than {LARGEST_FILE >> 30} GiB. Split it.")
    if not (content := path.read_bytes()):
        return ""
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{path} is not a text file. Save it as UTF-8.")
    return text


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Numbered lines, without the empty ones."""
    lines = re.split(r"\r\n|\r|\n", read_text(path))
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


def read_json(path: Path) -> Any:
    with located(path):
        return json.loads(read_text(path))


def checked_time(seconds: float) -> float:
    if seconds > LATEST_TIME:
        raise ValueError(f"it is at {format_time(seconds)}, but a video may last {LATEST_TIME // 3600} hours at most")
    return seconds


def number(value: Any, what: str, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        bounds = f" from {low:.10g} to {high:.10g}" if math.isfinite(high) else ""
        raise ValueError(f"{what} should be a number{bounds}, not {json.dumps(value)[:40]}")
    return float(value)


def pick(choices: Sequence[Any], index: Any, what: str) -> Any:
    """Never lets -1 mean the last one."""
    if isinstance(index, bool) or index not in range(len(choices)):
        raise ValueError(f"{what} {str(index)[:40]} is not one of the {len(choices)} listed")
    return choices[int(index)]


def unit_box(corners: Sequence[Any], width: float = 1.0, height: float = 1.0) -> Box:
    """A checked box from 0 to 1, from xyxy corners in a picture of this size."""
    if len(corners) != 4:
        raise ValueError(f"a box has 4 numbers, not {len(corners)}")
    sides = zip(corners, (width, height) * 2, strict=True)
    x1, y1, x2, y2 = (number(value, "a box's edge", -math.inf, math.inf) / side for value, side in sides)
    if not (-_BOX_SLACK <= x1 <= x2 <= 1 + _BOX_SLACK and -_BOX_SLACK <= y1 <= y2 <= 1 + _BOX_SLACK):
        raise ValueError(f"{list(corners)} is not a box (left, top, right, bottom) within {width:g} x {height:g}")
    x1, y1, x2, y2 = (min(1.0, max(0.0, edge)) for edge in (x1, y1, x2, y2))
    return x1, y1, x2, y2


def limited(objects: list[Any]) -> list[Any]:
    if not isinstance(objects, list):
        raise TypeError("expected a list")
    if len(objects) > MOST_OBJECTS:
        raise ValueError(f"a frame may have {MOST_OBJECTS} objects, and this has {len(objects)}")
    return objects
