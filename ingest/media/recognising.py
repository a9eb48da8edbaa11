"""Whether media is what a stored video has already."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from graphkb.errors import InputError, MediaError
from graphkb.ingest.media import files, finding
from graphkb.media_index import MediaIndex
from graphkb.records import Video
from graphkb.store.snapshot import Snapshot


def stored_id(index: MediaIndex, snapshot: Snapshot, default: str, paths: Sequence[Path]) -> str:
    """A default id depends on a file's neighbours, so media keeps the one that it got among earlier neighbours."""
    for name in dict.fromkeys([default, *finding.possible_ids(paths[0])]):
        with suppress(InputError):  # some can be too long for an id
            if (stored := snapshot.find_video(name)) and _has(index, stored, paths, may_read=name != default):
                return stored.id
    return default


def is_same_or_fuller(index: MediaIndex, stored: Video, paths: Sequence[Path], hashes: Sequence[str]) -> bool:
    return 0 < len(stored.parts) <= len(hashes) and all(
        part.hash == content or files.completes(index, path, content, part.hash)
        for part, content, path in zip(stored.parts, hashes, paths, strict=False)
    )


def check_attached(index: MediaIndex, stored: Video, paths: Sequence[Path], hashes: Sequence[str]) -> None:
    """Refuses to put a video's labels on other pictures."""
    if stored.parts and not is_same_or_fuller(index, stored, paths, hashes):
        raise other_file(stored, paths[0])


def other_file(stored: Video, path: Path) -> MediaError:
    advice = f"Give this one another id with --id, or pass --id {stored.id} to replace it."
    return MediaError(path.name, f"{stored.id} is already stored, from another file. {advice}")


def _has(index: MediaIndex, stored: Video, paths: Sequence[Path], may_read: bool) -> bool:
    """Only a file that has moved, and has the right size, is read."""

    def is_part(content: str, path: Path) -> bool:
        if not (known := index.get(content)):
            return False
        if any(place.path == str(path.resolve()) for place in known.places):
            return True
        try:
            is_alike = may_read and (path.is_dir() or path.stat().st_size == known.stamp[0])
            return is_alike and files.identify(index, path, known.image_rate, known.stills)[0] == content
        except (InputError, OSError):
            return False

    return 0 < len(stored.parts) <= len(paths) and all(map(is_part, (part.hash for part in stored.parts), paths))
