"""Telling from pictures' names which operation each is of."""

import re
from collections import Counter
from collections.abc import Sequence

from graphkb.models.training.labels.folder import SPLIT_WORD, Folder, Item

SPLIT_FOLDER = re.compile(rf"(obj_)?({SPLIT_WORD})[ _-]?(set|data|images|seg|\d*)")
_ROBOFLOW_ENDING = re.compile(r"(_(jpe?g|png|bmp|tiff?|webp))*\.rf\.\w+$")
_CVAT_REPEAT = re.compile(r"(?<=^frame_\d{6})_\d{1,3}$")  # a project's export numbers the names that its tasks share
_LABEL_STUDIO_START = re.compile(r"[0-9a-f]{8}(-|__)")
_FRAME_NUMBER = re.compile(r"[\W_]*(frame|img|image)?[\W_]*\d+\D*$")
_CLOCK = re.compile(
    r"(^|[\W_]+t?)\d\d?([-_.:]|h\W?)[0-5]\d(\2|m\W?)[0-5]\d(\.\d+|\D{1,7}\d{3,})?\D*$"  # 00-04-02, 0h04m02s120
    r"|(?<=\d)[\W_]+t?(\d\d[-_.:][0-5]\d|\d+m[0-5]?\d|\d+\.\d+)\D*$"  # after a case's number: 04-02, 4m02s, 242.5
)
_CASE_NAME = re.compile(r"[^\W\d]*[\W_]?\d{1,4}|")


def name_operations(items: Sequence[Item], folder: Folder) -> bool:
    """Each is a picture's folders and its name less the frame number or time. Returns whether that tells them apart."""
    stems = _original_stems([item.picture.stem.lower() for item in items])
    prefixes = [(_CLOCK if _CLOCK.search(stem) else _FRAME_NUMBER).sub("", stem) for stem in stems]
    for item, prefix in zip(items, prefixes, strict=True):
        folders = [part for part in folder.place(item.picture)[:-1] if not SPLIT_FOLDER.fullmatch(part)]
        item.operation = "/".join(filter(None, [*folders, prefix])) or folder.root.name
    sizes = Counter(name for name, _ in {(item.operation, stem) for item, stem in zip(items, stems, strict=True)})
    # Random names and timestamps would make each picture an operation of its own.
    strays = sum(
        sizes[item.operation] == 1 and not _CASE_NAME.fullmatch(prefix)
        for item, prefix in zip(items, prefixes, strict=True)
    )
    return len(sizes) > 1 and 2 * strays <= len(items)


def _original_stems(stems: Sequence[str]) -> list[str]:
    """Without what labelling tools add. A start that several pictures share is no hash, but a date or a case's id."""
    stems = [_CVAT_REPEAT.sub("", _ROBOFLOW_ENDING.sub("", stem)) for stem in stems]
    starts = Counter(stem[:8] for stem in set(stems))
    return [
        stem[start.end() :] if (start := _LABEL_STUDIO_START.match(stem)) and starts[stem[:8]] == 1 else stem
        for stem in stems
    ]
