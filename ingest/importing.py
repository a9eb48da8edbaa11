"""Importing labels and metadata: all of an import appears, or none of it."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from graphkb import vocabulary
from graphkb.errors import InputError
from graphkb.ingest.formats import backup, media, scenes
from graphkb.ingest.formats.datasets import cholec80, cholect45, cholect50, ssg_vqa, visual_genome
from graphkb.ingest.formats.reading import Request
from graphkb.ingest.formats.replacing import refuse_losses
from graphkb.ingest.formats.tables import metadata, out_of_body
from graphkb.records import Video, check_rate
from graphkb.store.store import Store
from graphkb.times import format_time

log = logging.getLogger(__name__)
IMPORTERS: dict[str, Callable[[Request], None]] = {
    "cholect50": cholect50.import_labels,
    "cholect45": cholect45.import_triplets,
    "cholec80-phases": cholec80.import_phases,
    "ssg-vqa": ssg_vqa.import_graphs,
    "visual-genome": visual_genome.import_visual_genome,
    "vrd": visual_genome.import_vrd,
    "scenes": scenes.import_scenes,
    "metadata": metadata.import_metadata,
    "out-of-body": out_of_body.import_intervals,
    "media": media.import_media,
    "store": backup.import_backup,
}


@dataclass
class Imported:
    videos: list[str]
    counts: dict[str, int]


def import_files(
    store: Store,
    format: str,
    path: Path,
    id: str | None = None,
    fps: float | None = None,
    id_column: str | None = None,
    replace: bool = False,
    keep_columns: str | Sequence[str] = (),
    before_ingest: bool = False,
) -> Imported:
    format = vocabulary.check_known(format.lower(), IMPORTERS, "import format")
    check_rate(fps)
    if replace and format in ("metadata", "media"):
        raise InputError(f"--replace does not apply to {format}.")
    if keep_columns and format != "metadata":
        raise InputError("--keep-column is for metadata only.")
    if before_ingest and format != "out-of-body":
        raise InputError("--before-ingest is for out-of-body only. Other imports come in any order.")
    kept = [keep_columns] if isinstance(keep_columns, str) else keep_columns
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"{path} does not exist, or is not a regular file.")
    before = store.snapshot()
    try:
        with store.update() as update:
            request = Request(path, update, before, store.media, id, fps, id_column, replace, kept, before_ingest)
            IMPORTERS[format](request)
            refuse_losses(request)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    store.forget_unused_media([part.hash for video in before.videos for part in video.parts])
    after = store.snapshot()
    for video in filter(
        None, map(after.find_video, update.video_ids if format not in ("metadata", "out-of-body") else [])
    ):
        _report_lengths(video)
    return Imported(update.video_ids, {what: count for what, count in update.counts.items() if count})


def _report_lengths(video: Video) -> None:
    """Unbroken accounts of one operation that end far apart suggest a wrong frame rate or a wrong id."""
    spans = {run.source: run.spans for run in video.runs} | {"phases": video.phase_time()}
    ends = {name: parts[0][1] for name, parts in spans.items() if len(parts) == 1 and parts[0][1] - parts[0][0] > 9}
    if ends and video.media_duration and video.media_duration < max(ends.values()):
        ends["its media"] = video.media_duration
    if ends and max(ends.values()) - min(ends.values()) > 5:
        listed = ", ".join(f"{name} at {format_time(end)}" for name, end in ends.items())
        log.warning("%s's sources end at different times: %s.", video.id, listed)
