"""Finding media, tying it to a video by its content, and opening it again for pictures."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from graphkb.errors import InputError, NotFoundError
from graphkb.ingest import images, video
from graphkb.ingest.images import ImageFolder
from graphkb.ingest.video import VideoFile
from graphkb.media_index import MediaFile, MediaIndex
from graphkb.records import Video

Media = VideoFile | ImageFolder


def find_media(paths: Iterable[Path]) -> list[Path]:
    """Each operation under the paths: a video file, or a folder of images."""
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
        elif images.files_in(path, images.SUFFIXES):
            found.append(path)
        else:
            raise InputError(f"{path} has no videos and no images directly inside it.")
    return found


def default_id(path: Path) -> str:
    return path.resolve().name if path.is_dir() else path.stem


def open_media(path: Path, image_rate: float = 1.0, stills: bool = False) -> Media:
    if path.is_dir() or path.suffix.lower() in images.SUFFIXES:
        return ImageFolder(path, image_rate, stills)
    return VideoFile(path)


def content_hash(media: Media) -> str:
    digest = hashlib.sha256()
    if isinstance(media, ImageFolder):
        digest.update(repr(media.times).encode())
    for path in media.files if isinstance(media, ImageFolder) else [media.path]:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def remember(index: MediaIndex, media: Media, media_hash: str) -> None:
    entry = MediaFile(str(media.path.resolve()), _stamp(media.path))
    if isinstance(media, ImageFolder):
        entry = replace(entry, image_rate=media.rate, stills=media.stills)
    index.put(media_hash, entry)


def reopen(index: MediaIndex, stored: Video) -> Media:
    """A video's media, provided that its content is still the same. No message here holds a path."""
    advice = f"Attach it with `graphkb import media PATH --id {stored.id}`."
    entry = index.get(stored.parts[0].hash) if stored.parts else None
    if entry is None or not (path := Path(entry.path)).exists():
        raise NotFoundError(f"{stored.id} has no media file on this machine. {advice}")
    try:
        media = open_media(path, entry.image_rate, entry.stills)
    except (InputError, OSError) as error:
        raise NotFoundError(f"The media file of {stored.id} can no longer be read. {advice}") from error
    if entry.stamp != _stamp(path):
        if content_hash(media) != stored.parts[0].hash:
            raise NotFoundError(f"The media file of {stored.id} has changed since it was stored. {advice}")
        remember(index, media, stored.parts[0].hash)
    return media


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]
