"""The frames that exports may show, as JPEG files or as sizes for COCO."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from graphkb.errors import InputError, NotFoundError
from graphkb.files import file_name, filling
from graphkb.ingest.formats.exports.coco import picture_name
from graphkb.ingest.formats.exports.earlier_export import check_replaceable, is_export
from graphkb.ingest.media.files import open_media, stored_files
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


def write_pictures(index: MediaIndex, snapshot: Snapshot, runs: Sequence[Run], output: Path) -> None:
    with closing(Pictures(index)) as pictures:
        for video in snapshot.videos:  # first, so that they go even if the export fails
            _remove_withheld(index, pictures, snapshot, video, output)
        for run in runs:
            stored_files(index, snapshot.video(run.video))  # missing media is said at once
            if _holds_media(index, snapshot.video(run.video), output):
                raise InputError(f"{output} holds the images that {run.video} was read from. Choose another folder.")
        with filling(output) as folder:
            for run in runs:
                _write_run(pictures, snapshot, run, folder, output)


def _write_run(pictures: Pictures, snapshot: Snapshot, run: Run, folder: Path, output: Path) -> None:
    is_withheld, missing = _withholding(pictures, snapshot, run), []
    for scene in snapshot.scenes(run):
        name = picture_name(run, scene.time)
        if is_withheld(scene):
            _remove_if_ours(output / name)
            continue
        check_replaceable(output / name, "pictures")
        try:
            image = pictures.read(snapshot, run.video, scene.time)
        except NotFoundError as error:  # labels often run on a little past their video's end
            missing.append(str(error))
            continue
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(encode(image))
    if len(missing) == run.frames > 0:
        raise NotFoundError(missing[0])
    if missing:
        log.warning("%s Frames left out for that reason: %d.", missing[0], len(missing))


def _withholding(pictures: Pictures, snapshot: Snapshot, run: Run) -> Callable[[SceneGraph], bool]:
    is_withheld = pictures.withholding(snapshot, run.video)
    return lambda scene: scene.hidden == "out_of_body" or is_withheld(scene.time, scene.time + scene.duration)


def _remove_withheld(index: MediaIndex, pictures: Pictures, snapshot: Snapshot, video: Video, output: Path) -> None:
    """Earlier exports may have come from any source, at any rate."""
    folder = output / file_name(video.id)
    if folder.is_dir() and not _holds_media(index, video, output):
        is_withheld = pictures.withholding(snapshot, video.id)
        for path in sorted(folder.glob("*.jpg")):
            if re.fullmatch(r"\d{6,}(\.\d{3})?", path.stem) and is_withheld(float(path.stem), float(path.stem)):
                _remove_if_ours(path)


def _remove_if_ours(path: Path) -> None:
    if path.is_file() and is_export(path, "pictures"):
        path.unlink()


def _holds_media(index: MediaIndex, video: Video, output: Path) -> bool:
    """Whether its pictures would go in the very folder that it was read from."""
    folder = str((output / file_name(video.id)).resolve())
    entries = filter(None, (index.get(part.hash) for part in video.parts))
    return any(place.path == folder for entry in entries for place in entry.places)
