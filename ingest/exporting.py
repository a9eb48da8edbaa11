"""Exports of stored runs."""

import json
import logging
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from graphkb.errors import InputError
from graphkb.files import filling, is_stream, replacing
from graphkb.ingest.formats import backup, scenes
from graphkb.ingest.formats.datasets import ssg_vqa
from graphkb.ingest.formats.exports import coco, pictures, timelines
from graphkb.ingest.formats.exports.earlier_export import Ledger, check_is_backup, open_ledger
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
    def write_backup(snapshot: Snapshot) -> None:
        if videos or source:
            raise InputError("A backup holds the whole store, so it takes no video or source.")
        check_is_backup(output)
        backup.write_backup(snapshot, store.media, output)

    def write(ledger: Ledger, snapshot: Snapshot) -> None:
        for video in videos:  # a wrong id is refused before any file is touched
            snapshot.video(video)
        runs: Sequence[Run] = [] if format in _TABLES else snapshot.runs(videos, source)
        if format == "ssg-vqa":
            with filling(output) as folder:
                for run in runs:
                    ssg_vqa.write_scenes(folder / "scene_graph", run, snapshot.scenes(run))
                for path in folder.glob("*/*"):
                    ledger.admit(path, output / path.relative_to(folder))
                ledger.save()
        elif format == "pictures":
            runs = runs if videos else _with_media(snapshot, runs)
            pictures.write_pictures(store.media, ledger, snapshot, runs, output)
        else:
            pieces = export_text(store, format, videos, source)
            with replacing(output) as unfinished:
                with unfinished.open("a", encoding="utf-8", newline="") as file:
                    file.writelines(pieces)
                if not is_stream(output):
                    ledger.admit(unfinished, output)
                    ledger.save()

    try:
        if format == "store":
            return store.read(write_backup)
        with open_ledger(store.media.home, format) as ledger:
            store.read(partial(write, ledger))
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}.") from error


def _with_media(snapshot: Snapshot, runs: Sequence[Run]) -> Sequence[Run]:
    """Labels alone have no pictures. If all are such, the export says how to attach media."""
    kept = [run for run in runs if snapshot.video(run.video).parts]
    if 0 < len(kept) < len(runs):
        log.warning("Videos left out, since they have no media: %d.", len(runs) - len(kept))
    return kept or runs
