"""Exports of stored runs."""

import json
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from graphkb.errors import InputError
from graphkb.files import filling, replacing
from graphkb.ingest.formats import backup, scenes
from graphkb.ingest.formats.datasets import ssg_vqa
from graphkb.ingest.formats.exports import coco, pictures, timelines
from graphkb.ingest.formats.exports.earlier_export import check_replaceable
from graphkb.names import check_known
from graphkb.records import Run
from graphkb.store.snapshot import Snapshot
from graphkb.store.store import Store

log = logging.getLogger(__name__)
_TABLES = {"events": timelines.events_csv, "phases": timelines.phases_csv, "out-of-body": timelines.out_of_body_csv}
_TEXTS = ("scenes", *_TABLES, "coco")
FORMATS = (*_TEXTS, "ssg-vqa", "pictures", "store")


def export_text(store: Store, format: str, videos: Sequence[str], source: str | None) -> Iterator[str]:
    """A format that is one text, in pieces."""
    if check_known(format, FORMATS, "export format") not in _TEXTS:
        raise InputError(f"Exporting {format} needs --output.")

    def pieces(snapshot: Snapshot) -> Iterator[str]:
        if format in _TABLES:
            return _TABLES[format](snapshot, videos, source)
        runs = snapshot.runs(videos, source)
        if format == "coco":
            used = {snapshot.video(run.video).procedure for run in runs}
            procedures = [each for name, each in snapshot.catalogue.procedures.items() if name in used]
            return coco.coco_chunks(runs, procedures, lambda run: pictures.sized_scenes(store.media, snapshot, run))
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
        for video in videos:  # a wrong id is refused before any file is touched
            snapshot.video(video)
        runs = [] if format in _TABLES else snapshot.runs(videos, source)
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
