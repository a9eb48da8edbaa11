"""A folder of labelled pictures: its files, and which picture a name or a label file means."""

import filecmp
import glob
import logging
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from graphkb.errors import InputError
from graphkb.models.training.labels.samples import Boxes
from graphkb.models.training.splits import Split

log = logging.getLogger(__name__)
_PICTURES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
_MASK_FOLDERS = {"masks", "mask"}
_LAYOUT_FOLDERS = {"images", "jpegimages", "frames", "data", "labels", "annotations", *_MASK_FOLDERS}
_SPLIT_WORDS: dict[Split, str] = {
    "train": "train|training",
    "validation": "val|valid|validation",
    "test": "test|testing",
}
SPLIT_WORD = "|".join(_SPLIT_WORDS.values())


@dataclass
class Item:
    picture: Path
    boxes: Boxes = field(default_factory=list)
    mask: Path | None = None
    unlabelled: set[str] = field(default_factory=set)  # classes of which this picture's labels say nothing
    splits: set[Split] = field(default_factory=set)  # every one that a folder, a list or a label file puts it in
    operation: str = ""


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        # Unlike Path.rglob, this follows links to folders and passes over hidden files.
        found = (self.root / name for name in glob.iglob("**", root_dir=self.root, recursive=True))  # noqa: PTH207
        self._files = sorted((path for path in found if path.is_file()), key=lambda path: (len(path.parts), path))
        self.pictures, self.masks = list[Path](), list[Path]()
        for path in self.files(*_PICTURES):
            is_mask = _MASK_FOLDERS & {part.lower() for part in self.parts(path)[:-1]}
            (self.masks if is_mask else self.pictures).append(path)
        self._by_name, self._by_stem = defaultdict[str, list[Path]](list), defaultdict[str, list[Path]](list)
        for picture in self.pictures:
            self._by_name[picture.name.lower()].append(picture)
            self._by_stem[picture.stem.lower()].append(picture)

    def files(self, *suffixes: str) -> list[Path]:
        """The shallowest first."""
        return [path for path in self._files if path.suffix.lower() in suffixes]

    def parts(self, path: Path) -> tuple[str, ...]:
        return path.parts[len(self.root.parts) :]

    def place(self, path: Path) -> tuple[str, ...]:
        """The same for a picture and its label file, in whichever of the usual folders each is."""
        folders = (part.lower() for part in self.parts(path)[:-1])
        return (*(folder for folder in folders if folder not in _LAYOUT_FOLDERS), path.stem.lower())

    def paired(self, labels: Sequence[Path]) -> dict[Path, Path]:
        """Each picture that has one of these label files, and that file."""
        by_place = {self.place(path): path for path in labels}
        pairs = {picture: label for picture in self.pictures if (label := by_place.get(self.place(picture)))}
        if missing := [picture for picture in self.pictures if picture not in pairs]:
            if not pairs:
                example = missing[0].stem + labels[0].suffix
                raise InputError(f"No picture has a label file of the same name, such as {example}.")
            log.warning(
                "%d of %d pictures have no label file, such as %s.", len(missing), len(self.pictures), missing[0]
            )
        return pairs

    def picture_named(self, name: str, source: Path) -> Path | None:
        """name: as the source file gives it, perhaps with another machine's folders or with no suffix."""
        *folders, last = re.split(r"[\\/]+", name.lower())
        found = self._by_name.get(last) or self._by_stem.get(last, [])
        splits = splits_named(*self.parts(source))
        preferences: list[Callable[[Path], int]] = [
            lambda path: _shared(folders[::-1], [part.lower() for part in path.parts[-2::-1]]),
            lambda path: _shared(source.parts, path.parts),
            lambda path: bool(splits & splits_named(*self.parts(path)[:-1])),
            lambda path: path.parent == source.parent.joinpath(*folders),
        ]
        for preference in preferences:
            if len(found) > 1:
                best = max(map(preference, found))
                found = [path for path in found if preference(path) == best]
        if not all(filecmp.cmp(found[0], other, shallow=False) for other in found[1:]):
            raise InputError(f"{source} names {name}, which fits both {found[0]} and {found[-1]}.")
        return found[0] if found else None


def splits_named(*names: str) -> set[Split]:
    """Those that these names of files or folders give. One such as train_test_split gives none."""
    found = set[Split]()
    for name in names:
        own = [
            split
            for split, word in _SPLIT_WORDS.items()
            if re.search(rf"(?<![a-z])({word})(set|data|images)?(?![a-z])", name.lower())
        ]
        found.update(own if len(own) == 1 else ())
    return found


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    """How many parts both start with."""
    return sum(takewhile(bool, map(operator.eq, one, other)))
