"""The frames that exports may show, as JPEG files or as sizes for COCO."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import cache
from pathlib import Path

from graphkb import intervals
from graphkb.errors import InputError, NotFoundError
from graphkb.files import digest_of, file_name, filling
from graphkb.ingest.formats.exports.coco import picture_name
from graphkb.ingest.formats.exports.earlier_export import Ledger, Shown, has_our_header
from graphkb.ingest.media.decoder import SLACK
from graphkb.ingest.media.files import open_media, stored_files
from graphkb.ingest.media.finding import some_of
from graphkb.ingest.media.overlay import encode
from graphkb.ingest.media.pictures import Pictures
from graphkb.ingest.media.pixels import Size
from graphkb.media_index import MediaIndex
from graphkb.records import Run, Video
from graphkb.scene import SceneGraph
from graphkb.store.snapshot import Snapshot

log = logging.getLogger(__name__)
_SIZE_WITHOUT_MEDIA = (854, 480)


def sized_scenes(index: MediaIndex, snapshot: Snapshot, run: Run) -> Iterator[tuple[SceneGraph, Size]]:
    """A frame with no picture has the size of the one before it."""
    size = _SIZE_WITHOUT_MEDIA
    size_at: Callable[[float], Size] | None = None
    with closing(Pictures(index)) as pictures, ExitStack() as opened:
        with suppress(InputError):
            media = opened.enter_context(closing(open_media(stored_files(index, snapshot.video(run.video)))))
            size_at = media.sizer()
        is_withheld = _withholding(pictures, snapshot, run)
        for scene in snapshot.scenes(run):
            if not is_withheld(scene):
                with suppress(InputError, OSError):
                    size = size_at(scene.time) if size_at else size
                yield scene, size


def write_pictures(index: MediaIndex, ledger: Ledger, snapshot: Snapshot, runs: Sequence[Run], output: Path) -> None:
    with closing(Pictures(index)) as pictures:
        _remove_listed(index, ledger, pictures, snapshot, output)  # first, so that they go even if the export fails
        for video in snapshot.videos:
            _remove_withheld(index, pictures, snapshot, video, output)
        _warn_of_strays(ledger, snapshot, output)
        for run in runs:
            stored_files(index, snapshot.video(run.video))  # missing media is said at once
            if _holds_media(index, snapshot.video(run.video), output / file_name(run.video)):
                raise InputError(f"{output} holds the images that {run.video} was read from. Choose another folder.")
        with filling(output) as folder:
            for run in runs:
                _write_run(ledger, pictures, snapshot, run, folder, output)
            ledger.save()


def _write_run(ledger: Ledger, pictures: Pictures, snapshot: Snapshot, run: Run, folder: Path, output: Path) -> None:
    is_withheld, missing = _withholding(pictures, snapshot, run), []
    for scene in snapshot.scenes(run):
        name = picture_name(run, scene.time)
        if is_withheld(scene):
            _remove_if_ours(output / name)
            continue
        try:
            picture = pictures.picture(snapshot, run.video, scene.time)
        except NotFoundError as error:  # labels often run on a little past their video's end
            missing.append(str(error))
            continue
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(encode(picture.image))
        digest = ledger.admit(folder / name, output / name)
        part = max(part for part in snapshot.video(run.video).parts if part.offset <= picture.time + SLACK)
        start = picture.time - part.offset
        ledger.add_picture(Shown(part.hash, name, digest, start, start + picture.duration))
    if len(missing) == run.frames > 0:
        raise NotFoundError(missing[0])
    if missing:
        log.warning("%s Frames left out for that reason: %d.", missing[0], len(missing))


def _withholding(pictures: Pictures, snapshot: Snapshot, run: Run) -> Callable[[SceneGraph], bool]:
    is_withheld = pictures.withholding(snapshot, run.video)
    return lambda scene: scene.hidden == "out_of_body" or is_withheld(scene.time, scene.time + scene.duration)


def _remove_listed(index: MediaIndex, ledger: Ledger, pictures: Pictures, snapshot: Snapshot, output: Path) -> None:
    """By their media, since the id that they were exported under may be gone, or be another operation's."""
    hidden = snapshot.hidden_content()
    holds_media = cache(lambda folder: any(_holds_media(index, video, folder) for video in snapshot.videos))
    for media in ledger.media() if any(hidden.values()) else []:
        times = intervals.union([*hidden.get(media, []), *pictures.shared.hidden_elsewhere(snapshot, media)])
        for shown in ledger.pictures_of(media) if times else []:
            path = output / shown.name
            is_withheld = intervals.overlaps(times, shown.start + SLACK, shown.end - SLACK)
            if is_withheld and path.is_file() and not holds_media(path.parent) and digest_of(path) == shown.digest:
                path.unlink()


def _warn_of_strays(ledger: Ledger, snapshot: Snapshot, output: Path) -> None:
    stored = {file_name(video.id) for video in snapshot.videos}
    firsts = (
        next(folder.glob("[0-9]*.jpg"), None) for folder in sorted(output.glob("*/")) if folder.name not in stored
    )
    if strays := [first.parent for first in firsts if first and has_our_header(first) and not ledger.has(first)]:
        log.warning("Not checked for out-of-body pictures, since no stored video has the id: %s.", some_of(strays))


def _remove_withheld(index: MediaIndex, pictures: Pictures, snapshot: Snapshot, video: Video, output: Path) -> None:
    """Earlier exports may have come from any source, at any rate."""
    folder = output / file_name(video.id)
    if folder.is_dir() and not _holds_media(index, video, folder):
        is_withheld = pictures.withholding(snapshot, video.id)
        for path in sorted(folder.glob("*.jpg")):
            if re.fullmatch(r"\d{6,}(\.\d{3})?", path.stem) and is_withheld(float(path.stem), float(path.stem)):
                _remove_if_ours(path)


def _remove_if_ours(path: Path) -> None:
    if has_our_header(path):
        path.unlink()


def _holds_media(index: MediaIndex, video: Video, folder: Path) -> bool:
    entries = filter(None, (index.get(part.hash) for part in video.parts))
    return str(folder.resolve()) in (place.path for entry in entries for place in entry.places)
