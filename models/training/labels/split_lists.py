"""The splits that a set states: in an ultralytics data file, or in lists such as test.txt."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from graphkb.errors import InputError
from graphkb.models.training.labels import label_files
from graphkb.models.training.labels.folder import SPLIT_WORD, Folder, splits_named
from graphkb.models.training.splits import Split

log = logging.getLogger(__name__)
_LIST_NAME = re.compile(rf"(autosplit_)?({SPLIT_WORD})([ _-]?(list|files|images|set|split|ids)|\d*)", re.IGNORECASE)


def stated_splits(folder: Folder) -> dict[Split, set[Path]]:
    stated = defaultdict[Split, set[Path]](set)
    for path in folder.files(*label_files.YAML):
        for split, target in _targets(path, folder):
            stated[split].update(_pictures_in(target, folder))
    settled = stated.keys() - {"test"}
    for path in folder.files(".txt"):
        if _LIST_NAME.fullmatch(path.stem) and not folder.picture_named(path.stem, path):
            for split in splits_named(re.sub("list|files|split|ids", " ", path.stem.lower())) - settled:
                stated[split].update(_pictures_in(path, folder))
    return dict(stated)


def _targets(path: Path, folder: Folder) -> Iterator[tuple[Split, Path]]:
    """The folders and lists that a data file gives for each split."""
    settings = label_files.settings(path)
    for key, value in settings.items() if "names" in settings else ():
        entries = value if isinstance(value, list) else [value]
        for split in splits_named(key) if re.fullmatch(SPLIT_WORD, key, re.IGNORECASE) else ():
            for entry in (str(entry) for entry in entries if entry not in ("", "null", "None", "~")):
                top, written = (Path(str(part).replace("\\", "/")) for part in (settings.get("path", ""), entry))
                if target := _located(top, written, path.parent, folder.root):
                    yield split, target
                elif written.suffix.lower() == ".txt" or (path.parent / top / written).exists():
                    raise InputError(f"{path}: `{key}` is {entry}, which is not under {folder.root}.")
                else:  # Roboflow names a folder for each split, even an empty one that it leaves out
                    log.warning("%s: `%s` is %s, which does not exist.", path, key, entry)


def _located(top: Path, written: Path, beside: Path, root: Path) -> Path | None:
    """A set is often moved after its data file was written, so leading folders are dropped until the rest is found."""
    parts = (top / written).parts
    # Without the folder that names its split, test/images would be found as images.
    needed = next((count for count, part in enumerate(written.parts[::-1], 1) if splits_named(part)), 1)
    for first in range(max(0, len(parts) - needed) + 1):
        for base in (beside, root):
            target = Path(os.path.normpath(base.joinpath(*parts[first:])))
            if target.is_relative_to(root) and target.exists():
                return target
    return None


def _pictures_in(target: Path, folder: Folder) -> list[Path]:
    if target.suffix.lower() != ".txt":
        return [picture for picture in folder.pictures if picture.is_relative_to(target)]
    found, missing = [], []
    for number, line in enumerate(label_files.lines(target), 1):
        if name := line.strip("\"',; \t"):
            if picture := folder.picture_named(name, target) or folder.picture_named(name.split()[0], target):
                found.append(picture)
            else:
                missing.append(f"{target}, line {number}: there is no picture {name}")
    if missing and not found:
        raise InputError(f"{missing[0]}. Each line must name one.")
    if missing:
        log.warning("%s. Lines left out: %d.", missing[0], len(missing))
    return found
