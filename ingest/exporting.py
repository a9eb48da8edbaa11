"""Exports of stored runs."""

import json
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from graphkb import tables, vocabulary
from graphkb.errors import InputError
from graphkb.files import filling, replacing
from graphkb.ingest.formats import backup, scenes
from graphkb.ingest.formats.datasets import ssg_vqa
from graphkb.ingest.formats.exports import coco, pictures
from graphkb.ingest.formats.exports.earlier_export import check_replaceable
from graphkb.records import Event, Run
from graphkb.store.snapshot import Snapshot
from graphkb.store.store import Store

log = logging.getLogger(__name__)
FORMATS = ("scenes", "events", "coco", "ssg-vqa", "pictures", "store")
_EVENT_COLUMNS = ("video", "source", "subject", "verb", "target", "start", "end", "duration", "score")


def export_text(store: Store, format: str, videos: Sequence[str], source: str | None) -> Iterator[str]:
    """A format that is one text, in pieces."""
    if vocabulary.check_known(format, FORMATS, "export format") not in FORMATS[:3]:
        raise InputError(f"Exporting {format} needs --output.")

    def pieces(snapshot: Snapshot) -> Iterator[str]:
        runs = snapshot.runs(videos, source)
        if format == "coco":
            return coco.coco_chunks(runs, lambda run: pictures.sized_scenes(store.media, snapshot, run))
        if format == "events":
            return tables.csv_lines(_EVENT_COLUMNS, _event_rows(snapshot, runs, source))
        return (json.dumps(scenes.to_record(run, scene)) + "\n" for run in runs for scene in snapshot.scenes(run))

    return store.stream(pieces)


def export_to(store: Store, format: str, videos: Sequence[str], source: str | None, output: Path) -> None:
    def write(snapshot: Snapshot) -> None:
        if format == "store":
            if videos or source:
                raise InputError("A backup holds the whole store, so it takes no video or source.")
            check_replaceable(output, format)
            backup.write_backup(snapshot, store.media, output)
            return
        runs = snapshot.runs(videos, source)  # refuses a wrong id before any file is touched
        if format == "ssg-vqa":
            with filling(output) as folder:
                for run in runs:
                    ssg_vqa.write_scenes(folder / "scene_graph", run, snapshot.scenes(run))
                for path in folder.glob("*/*"):
                    check_replaceable(output / path.relative_to(folder), format)
        elif format == "pictures":
            pictures.write_pictures(store.media, snapshot, runs if videos else _with_media(snapshot, runs), output)
        else:
            pieces = export_text(store, format, videos, source)
            check_replaceable(output, format)
            with replacing(output) as unfinished, unfinished.open("a", encoding="utf-8", newline="") as file:
                file.writelines(pieces)

    try:
        store.read(write)
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}.") from error


def _with_media(snapshot: Snapshot, runs: Sequence[Run]) -> Sequence[Run]:
    """Labels alone have no pictures. If all are such, the export says how to attach media."""
    kept = [run for run in runs if snapshot.video(run.video).parts]
    if 0 < len(kept) < len(runs):
        log.warning("Videos left out, since they have no media: %d.", len(runs) - len(kept))
    return kept or runs


def _event_rows(snapshot: Snapshot, runs: Sequence[Run], source: str | None) -> Iterator[dict]:
    for run in runs:
        for event in snapshot.events([snapshot.timeline(run.video, source)])[0]:
            duration = round(event.end - event.start, 6)
            yield {"video": run.video, "source": event.source, "duration": duration, **Event.of(event)._asdict()}
