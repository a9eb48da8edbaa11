"""Importing labels and metadata: all of an import appears, or none of it."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from graphkb.errors import InputError
from graphkb.ingest.formats import backup, media, scenes
from graphkb.ingest.formats.datasets import cholec80, cholec80_tools, cholect45, cholect50, ssg_vqa, visual_genome
from graphkb.ingest.formats.naming import source_name
from graphkb.ingest.formats.reading import Request
from graphkb.ingest.formats.replacing import refuse_losses
from graphkb.ingest.formats.tables import events, metadata, out_of_body, phases
from graphkb.names import check_known
from graphkb.procedures import find_procedure
from graphkb.records import MODEL, Video, check_rate
from graphkb.store.store import Store
from graphkb.times import LATEST_TIME, format_time, parse_time

log = logging.getLogger(__name__)
IMPORTERS: dict[str, Callable[[Request], None]] = {
    "cholect50": cholect50.import_labels,
    "cholect45": cholect45.import_triplets,
    "cholec80-phases": cholec80.import_phases,
    "cholec80-tools": cholec80_tools.import_tools,
    "ssg-vqa": ssg_vqa.import_graphs,
    "visual-genome": visual_genome.import_visual_genome,
    "vrd": visual_genome.import_vrd,
    "scenes": scenes.import_scenes,
    "phases": phases.import_phases,
    "events": events.import_events,
    "metadata": metadata.import_metadata,
    "out-of-body": out_of_body.import_intervals,
    "media": media.import_media,
    "store": backup.import_backup,
}
_WITH_SOURCE = ("scenes", "phases", "events", "cholec80-phases")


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
    procedure: str | Path | None = None,
    source: str | None = None,
    start: float | str | None = None,
    end: float | str | None = None,
) -> Imported:
    format = check_known(format.lower(), IMPORTERS, "import format")
    check_rate(fps)
    options = {
        "--replace": (replace, [name for name in IMPORTERS if name not in ("metadata", "media")]),
        "--procedure": (procedure is not None, [name for name in IMPORTERS if name != "store"]),
        "--keep-column": (bool(keep_columns), ["metadata"]),
        "--before-ingest": (before_ingest, ["out-of-body", "phases", "events"]),
        "--source": (source is not None, list(_WITH_SOURCE)),
        "--from": (start is not None, ["events"]),
        "--to": (end is not None, ["events"]),
    }
    for option, (is_given, formats) in options.items():
        if is_given and format not in formats:
            only = f" It is for {', '.join(formats)} only." if len(formats) < 5 else ""
            raise InputError(f"{option} does not apply to {format}.{only}")
    try:
        source = None if source is None else source_name(source)
    except ValueError as error:
        raise InputError(f"--source: {error}.") from error
    start, end = (None if time is None else parse_time(time) for time in (start, end))
    if end is not None and not (start or 0) < end <= LATEST_TIME:
        raise InputError(f"--to must be after --from, and within {LATEST_TIME // 3600} hours.")
    kept = [keep_columns] if isinstance(keep_columns, str) else keep_columns
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"{path} does not exist, or is not a regular file.")
    before = store.snapshot()
    chosen = None if procedure is None else find_procedure(procedure, before.catalogue.procedures)
    try:
        with store.update(procedure=chosen) as update:
            request = Request(
                path, update, before, store.media, id, fps, id_column, replace, kept, before_ingest, source, start, end
            )
            IMPORTERS[format](request)
            refuse_losses(request, format in _WITH_SOURCE)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    for note in sorted(request.notes):
        log.warning("%s", note)
    store.forget_unused_media([part.hash for video in before.videos for part in video.parts])
    after = store.snapshot()
    for video in filter(
        None, map(after.find_video, update.video_ids if format not in ("metadata", "out-of-body") else [])
    ):
        _report_lengths(video)
        if (run := video.recorded_by(MODEL)) and "model" in run.provenance and run.procedure != video.procedure:
            log.warning("%s's model run looked for the classes of %s. Ingest it again.", video.id, run.procedure)
    return Imported(update.video_ids, {what: count for what, count in update.counts.items() if count})


def _report_lengths(video: Video) -> None:
    """Unbroken accounts from an operation's start that end far apart suggest a wrong frame rate or a wrong id."""
    spans = {run.source: run.spans for run in video.runs} | {"phases": video.phase_time()}
    unbroken = {name: parts[0] for name, parts in spans.items() if len(parts) == 1}
    ends = {name: end for name, (start, end) in unbroken.items() if start < 5 and end - start > 9}
    if ends and video.media_duration and video.media_duration < max(ends.values()):
        ends["its media"] = video.media_duration
    if ends and max(ends.values()) - min(ends.values()) > 5:
        listed = ", ".join(f"{name} at {format_time(end)}" for name, end in ends.items())
        log.warning("%s's sources end at different times: %s.", video.id, listed)
