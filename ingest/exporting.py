"""Exports of stored runs."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from graphkb import tables, vocabulary
from graphkb.errors import InputError
from graphkb.ingest.formats import backup, coco, scenes, ssg_vqa
from graphkb.ingest.media.files import open_media, stored_files
from graphkb.ingest.media.overlay import encode
from graphkb.ingest.media.pictures import Pictures, Withheld
from graphkb.ingest.media.pixels import Size
from graphkb.records import Run
from graphkb.store.snapshot import Snapshot
from graphkb.store.store import Store

FORMATS = ("scenes", "events", "coco", "ssg-vqa", "pictures", "store")
_EVENT_COLUMNS = ("video", "source", "subject", "verb", "target", "start", "end", "duration", "score")
_SIZE_WITHOUT_MEDIA = (854, 480)


def export_text(store: Store, format: str, videos: Sequence[str], source: str | None) -> Iterator[str]:
    """A format that is one text, in pieces."""
    if vocabulary.check_known(format, FORMATS, "export format") not in FORMATS[:3]:
        raise InputError(f"Exporting {format} needs --output.")

    def pieces(snapshot: Snapshot) -> Iterator[str]:
        runs = snapshot.runs(videos, source)
        if format == "coco":
            return coco.coco_chunks(snapshot, runs, lambda run: _size(store, snapshot, run))
        if format == "events":
            return tables.csv_lines(_EVENT_COLUMNS, _event_rows(snapshot, runs))
        return (json.dumps(scenes.to_record(run, scene)) + "\n" for run in runs for scene in snapshot.scenes(run))

    return store.stream(pieces)


def export_to(store: Store, format: str, videos: Sequence[str], source: str | None, output: Path) -> None:
    def write(snapshot: Snapshot) -> None:
        if format == "store":
            if videos or source:
                raise InputError("A backup holds the whole store, so it takes no video or source.")
            backup.write_backup(snapshot, store.media, output)
            return
        runs = snapshot.runs(videos, source)  # refuses a wrong id before any file is touched
        if format == "ssg-vqa":
            for run in runs:
                ssg_vqa.write_scenes(output / "scene_graph", run, snapshot.scenes(run))
        elif format == "pictures":
            with closing(Pictures(store.media)) as pictures:
                for run in runs:
                    _write_pictures(pictures, snapshot, run, output)
        else:
            pieces = export_text(store, format, videos, source)
            with output.open("w", encoding="utf-8", newline="") as file:
                file.writelines(pieces)

    try:
        store.read(write)
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}.") from error


def _write_pictures(pictures: Pictures, snapshot: Snapshot, run: Run, output: Path) -> None:
    for scene in snapshot.scenes(run):
        if scene.hidden != "out_of_body":
            with suppress(Withheld):
                image = pictures.read(snapshot, run.video, scene.time)
                path = output / coco.picture_name(run, scene.time)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(encode(image))


def _event_rows(snapshot: Snapshot, runs: Sequence[Run]) -> Iterator[dict]:
    for run in runs:
        for event in snapshot.events([run])[0]:
            duration = round(event.end - event.start, 6)
            yield {"video": run.video, "source": run.source, "duration": duration, **event._asdict()}


def _size(store: Store, snapshot: Snapshot, run: Run) -> Size:
    try:
        with closing(open_media(stored_files(store.media, snapshot.video(run.video)))) as media:
            height, width, _ = media.picture(run.spans[0][0]).image.shape
    except InputError:
        return _SIZE_WITHOUT_MEDIA
    return width, height
