"""Finding media, tying it to a video by its content, and opening it again for pictures."""

import hashlib
import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from graphkb.errors import InputError, MediaError, NotFoundError
from graphkb.ingest.media import images, video
from graphkb.ingest.media.images import ImageFolder
from graphkb.ingest.media.survey import survey
from graphkb.ingest.media.video import VideoFile
from graphkb.media_index import MediaFile, MediaIndex
from graphkb.records import Part, Video, id_from

log = logging.getLogger(__name__)
Media = VideoFile | ImageFolder


def find_media(paths: Iterable[Path]) -> list[Path]:
    """Each video file or folder of images under the paths."""
    found = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        if path.is_file():
            found.append(path)
        elif not path.is_dir():
            raise InputError(f"{path} is not a regular file or a folder.")
        elif videos := images.files_in(path, video.SUFFIXES):
            found += videos
            if any(inner.suffix.lower() in video.SUFFIXES for inner in path.glob("[!.]*/*")):
                log.warning("The videos in the subfolders of %s are left out. Name those folders too.", path)
        elif images.files_in(path, images.SUFFIXES):
            found.append(path)
        else:
            raise InputError(f"{path} has no videos and no images directly inside it.")
    return found


def default_id(path: Path) -> str:
    return id_from(path.resolve().name if path.is_dir() else path.stem)


def is_images(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in images.SUFFIXES


def identify(
    index: MediaIndex, path: Path, image_rate: float = 1.0, stills: bool = False, stored: Video | None = None
) -> tuple[str, MediaFile]:
    """A file's content hash, and its entry for the index. A part of the stored video is not read again if untouched."""
    try:
        entry = MediaFile(str(path.resolve()), _stamp(path))
        if is_images(path):
            folder = ImageFolder(path, image_rate, stills)
            return _hash(folder.files, repr(folder.times)), replace(entry, image_rate=image_rate, stills=stills)
        for part in stored.parts if stored else []:
            if (known := index.get(part.hash)) and known.stretches and replace(known, stretches=[]) == entry:
                return part.hash, known
        entry = replace(entry, stretches=survey(path))
        return _hash([path]), entry
    except OSError as error:
        raise MediaError(path.name, f"The file cannot be read: {error.strerror}.") from error


def open_media(entries: Sequence[MediaFile]) -> Media:
    first = entries[0]
    if not first.stretches:
        return ImageFolder(Path(first.path), first.image_rate, first.stills)
    return VideoFile(*(Path(entry.path) for entry in entries), surveys=[entry.stretches for entry in entries])


def parts_of(media: Media, hashes: Sequence[str]) -> list[Part]:
    return [Part(order, *part) for order, part in enumerate(zip(media.offsets, hashes, strict=True))]


def joint_hash(hashes: Sequence[str]) -> str:
    return hashes[0] if len(hashes) == 1 else _hash([], " ".join(hashes))


def completes(index: MediaIndex, path: Path, earlier_hash: str) -> bool:
    """Whether the file starts with all the bytes of an earlier one, which was then a half-made copy of it."""
    if not (earlier := index.get(earlier_hash)) or not path.is_file():
        return False
    digest, left = hashlib.sha256(), earlier.stamp[0]
    with path.open("rb") as file:
        while block := file.read(min(left, 2**20)):
            digest.update(block)
            left -= len(block)
    return digest.hexdigest() == earlier_hash


def stored_files(index: MediaIndex, stored: Video) -> list[MediaFile]:
    """A video's files, provided that their content is still the same. No message here holds a path."""
    advice = f"Attach it with `graphkb import media PATH --id {stored.id}`."
    entries = []
    for part in stored.parts or [Part(0, 0.0, "none")]:
        entry = index.get(part.hash)
        if entry is None or not (path := Path(entry.path)).exists():
            raise NotFoundError(f"{stored.id} has no media file on this machine. {advice}")
        if entry.stamp != _stamp(path):
            try:
                content, entry = identify(index, path, entry.image_rate, entry.stills)
            except InputError as error:
                raise NotFoundError(f"The media file of {stored.id} can no longer be read. {advice}") from error
            if content != part.hash:
                raise NotFoundError(f"The media file of {stored.id} has changed since it was stored. {advice}")
            index.put(content, entry)
        entries.append(entry)
    return entries


def _hash(files: Iterable[Path], preamble: str = "") -> str:
    digest = hashlib.sha256(preamble.encode())
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]  # a copy can keep the second, but not the third
