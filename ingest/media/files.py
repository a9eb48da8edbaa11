"""Tying media to a video by its content, and opening it again for pictures."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from graphkb.errors import InputError, MediaError, NotFoundError
from graphkb.files import digest_of
from graphkb.ingest.media import images
from graphkb.ingest.media.images import ImageFolder
from graphkb.ingest.media.survey import survey
from graphkb.ingest.media.video import VideoFile
from graphkb.media_index import Images, MediaFile, MediaIndex
from graphkb.records import Part, Video

Media = VideoFile | ImageFolder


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
            folder.check_times()
            return _list_images(index, folder), replace(entry, image_rate=image_rate, stills=stills)
        for part in stored.parts if stored else []:
            for place in known.places if (known := index.get(part.hash)) else []:
                if place.stretches and replace(place, stretches=[]) == entry:
                    return part.hash, place
        entry = replace(entry, stretches=survey(path))
        return digest_of(path), entry
    except OSError as error:
        raise MediaError(path.name, f"The file cannot be read: {error.strerror}.") from error


def identify_again(index: MediaIndex, place: MediaFile) -> tuple[str, MediaFile]:
    return identify(index, Path(place.path), place.image_rate, place.stills)


def open_media(entries: Sequence[MediaFile]) -> Media:
    first = entries[0]
    if not first.stretches:
        return ImageFolder(Path(first.path), first.image_rate, first.stills)
    return VideoFile(*(Path(entry.path) for entry in entries), surveys=[entry.stretches for entry in entries])


def parts_of(media: Media, hashes: Sequence[str]) -> list[Part]:
    return [Part(order, *part) for order, part in enumerate(zip(media.offsets, hashes, strict=True))]


def joint_hash(hashes: Sequence[str]) -> str:
    return hashes[0] if len(hashes) == 1 else hashlib.sha256(" ".join(hashes).encode()).hexdigest()


def completes(index: MediaIndex, path: Path, content: str, earlier_hash: str) -> bool:
    """Whether earlier media was a half-made copy: this starts with all its bytes, or has all its images."""
    if now := index.images(content):
        before = index.images(earlier_hash)
        if not before and (known := index.get(earlier_hash)) and not known.stretches:  # from an earlier release
            return identify(index, path, known.image_rate, known.stills)[0] == earlier_hash
        return before is not None and set(before.digests) <= set(now.digests)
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
    return [_stored_file(index, stored.id, part.hash) for part in stored.parts or [Part(0, 0.0, "none")]]


def _stored_file(index: MediaIndex, video_id: str, content: str) -> MediaFile:
    touched = []
    for place in known.places if (known := index.get(content)) else []:
        with suppress(OSError):
            if place.stamp == _stamp(Path(place.path)):
                return place
            touched.append(place)
    problem = f"{video_id} has no media file on this machine."
    for place in touched:
        try:
            found, entry = identify_again(index, place)
        except InputError:
            problem = f"The media file of {video_id} can no longer be read."
            continue
        if found == content:
            index.put(content, entry)
            return entry
        problem = f"The media file of {video_id} has changed since it was stored."
    raise NotFoundError(f"{problem} Attach it with `graphkb import media PATH --id {video_id}`.")


def _list_images(index: MediaIndex, folder: ImageFolder) -> str:
    """Returns the folder's hash, which is that of its times and of all its images."""
    whole, digests = hashlib.sha256(repr(folder.times).encode()), []
    for number, path in zip(folder.numbers, folder.files, strict=True):
        whole.update(image := path.read_bytes())
        digests.append((number, hashlib.sha256(image).hexdigest()))
    index.put_images(whole.hexdigest(), Images(folder.rate, digests))
    return whole.hexdigest()


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]  # a copy can keep the second, but not the third
