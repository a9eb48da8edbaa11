"""Finding the videos and image sequences under a folder, and giving each an id of its own."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from graphkb.errors import InputError, MediaError
from graphkb.ingest.media import dicom, images, video
from graphkb.records import id_from, natural_order, video_key

log = logging.getLogger(__name__)
_DICOM_SUFFIXES = ("", ".dcm", ".dicom", ".dic", ".ima")
_LARGE = 2**20  # bytes from which a file of an unknown kind could be a video
_LISTED = 5


@dataclass
class Found:
    media: list[Path] = field(default_factory=list)  # video files, or folders of images
    left_out: list[Path] = field(default_factory=list)


@dataclass
class _Folder:
    path: Path
    videos: list[Path] = field(default_factory=list)
    images: list[Path] = field(default_factory=list)
    unknown: list[Path] = field(default_factory=list)  # large files, and DICOM files with no video
    inner: list["_Folder"] = field(default_factory=list)

    @property
    def has_videos(self) -> bool:
        return bool(self.videos) or any(folder.has_videos for folder in self.inner)

    @property
    def has_sequences(self) -> bool:
        return images.is_sequence(self.images) or any(folder.has_sequences for folder in self.inner)


def find_media(path: Path, stills: bool = False) -> list[Path]:
    """The file itself, or each video file or folder of images under the folder. It warns of what it leaves out."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path} is not a regular file or a folder.")
    found = look_in(path, stills)
    left_out = some_of([each.relative_to(path) for each in found.left_out if each != path])
    if not found.media:
        raise InputError(f"{path} has no videos and no images of an operation.{left_out and f' It has {left_out}.'}")
    if left_out:
        log.warning("Left out of %s: %s. To take a file or a subfolder too, name it.", path, left_out)
    return found.media


def look_in(path: Path, stills: bool = False) -> Found:
    """A folder's own videos, or else those of its subfolders. Images count only where there is no video at all."""
    top, found = _scan(path, set()), Found()
    wants_videos = top.has_videos and not (stills and top.images and not top.videos)

    def visit(folder: _Folder) -> None:
        found.left_out += folder.unknown
        if wants_videos and folder.videos:
            found.media += folder.videos
            found.left_out += [inner.path for inner in folder.inner if inner.has_videos]
        elif not wants_videos and _is_operation(folder, stills, folder is top):
            found.media.append(folder.path)
            found.left_out += [inner.path for inner in folder.inner]
        else:
            found.left_out += folder.images if folder.inner or folder is top else [folder.path]
            for inner in folder.inner:
                visit(inner)

    visit(top)
    return found


def default_ids(paths: Sequence[Path], named: Sequence[Path]) -> list[str]:
    """Each one's own name, or its folder's where that name does not tell cases apart, as `video.mp4` does not.

    named: the paths that the user gave, under which these were found.
    """
    names = [_own_name(path) for path in paths]
    parents = [_parent(path) for path in paths]
    keys = [video_key(name) for name in names]
    folders_with, held = Counter(key for key, _ in set(zip(keys, parents, strict=True))), Counter(parents)
    given = set(named)
    unclear = {
        parent
        for path, parent, key in zip(paths, parents, keys, strict=True)
        if folders_with[key] > 1 or not ({path, path.parent} & given or any(map(str.isdigit, key)))
    }
    labels = _labels(unclear)
    return [
        id_from(labels[parent] + f"_{name}" * (held[parent] > 1)) if parent in unclear else name
        for name, parent in zip(names, parents, strict=True)
    ]


def possible_ids(path: Path) -> list[str]:
    """All that `default_ids` may give it, among any neighbours."""
    name, folders = _own_name(path), _parent(path).parts[1:]
    labels = ["_".join(folders[start:end]) for end in range(len(folders), 0, -1) for start in range(end)]
    return [name, *(id_from(label + ending) for label in labels for ending in ("", f"_{name}"))]


def part_order(path: Path) -> tuple[list[Any], ...]:
    """Natural order by stem, so that op.mp4 comes before op (1).mp4 and op-2.mp4."""
    return tuple(map(natural_order, (str(path.parent), _own_name(path), path.name)))


def some_of(paths: Sequence[Path]) -> str:
    return ", ".join(map(str, paths[:_LISTED])) + f" and {len(paths) - _LISTED} more" * (len(paths) > _LISTED)


def _parent(path: Path) -> Path:
    return (path.resolve() if path.is_dir() else path.absolute()).parent


def _own_name(path: Path) -> str:
    if path.is_dir():
        return id_from(path.resolve().name)
    return id_from(path.name if path.suffix[1:].isdecimal() else path.stem)  # DICOM's names are like 1.2.840.5


def _labels(folders: set[Path]) -> dict[Path, str]:
    """The fewest last names that tell folders apart. A shared ending with no digit, such as `videos`, is left off."""
    parts = {folder: folder.parts[1:] for folder in folders}
    while len(parts) > 1 and all(parts.values()):
        ending, *others = {each[-1] for each in parts.values()}
        if others or any(map(str.isdigit, ending)):
            break
        parts = {folder: each[:-1] for folder, each in parts.items()}
    labels: dict[Path, str] = {}
    for depth in range(1, 1 + max((len(folder.parts) for folder in folders), default=0)):
        labels = {folder: id_from("_".join(each[-depth:])) for folder, each in parts.items()}
        if len(set(map(video_key, labels.values()))) == len(labels):
            break
    return labels


def _is_operation(folder: _Folder, stills: bool, is_named: bool) -> bool:
    """Whether its images are one, and not a cover or a logo beside the cases."""
    if not folder.images or stills or images.is_sequence(folder.images):
        return bool(folder.images)
    if len(folder.images) == 1:
        return is_named and not folder.inner and not folder.unknown
    return not folder.has_sequences  # reading it will say that they need numbers, or --stills


def _scan(path: Path, seen: set[Path]) -> _Folder:
    """Hidden files and folders, such as the ._ sidecars of macOS, are left out."""
    folder = _Folder(path)
    seen.add(path.resolve())
    entries = (entry for entry in path.iterdir() if entry.name[0] != ".")
    for entry in sorted(entries, key=lambda entry: natural_order(entry.name)):
        suffix = entry.suffix.lower()
        try:
            if entry.is_dir():
                if entry.resolve() not in seen:
                    folder.inner.append(_scan(entry, seen))
            elif not entry.is_file():
                folder.unknown.append(entry)
            elif suffix in images.SUFFIXES:
                folder.images.append(entry)
            elif _is_video(entry, suffix):
                folder.videos.append(entry)
            elif entry.stat().st_size >= _LARGE:
                folder.unknown.append(entry)
        except (OSError, dicom.NotVideo):
            folder.unknown.append(entry)
    return folder


def _is_video(path: Path, suffix: str) -> bool:
    """A damaged one counts, so that its job fails with the cause."""
    if suffix in _DICOM_SUFFIXES or suffix[1:].isdecimal():
        try:
            return dicom.content_of(path) is not None or suffix in video.SUFFIXES
        except dicom.NotVideo:
            raise
        except MediaError:
            return True
    return suffix in video.SUFFIXES
