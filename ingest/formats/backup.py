"""The whole store as one gzipped JSON Lines file."""

import gzip
import json
import logging
import zlib
from collections import deque
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from graphkb import files
from graphkb.errors import InputError, StoreError
from graphkb.ingest.formats.reading import Request, located
from graphkb.media_index import MediaFile, MediaIndex
from graphkb.procedures import Procedure, default_procedure
from graphkb.records import Event, Part, Run, Video
from graphkb.scene import Hidden, Relation, SceneGraph, SceneObject
from graphkb.store.snapshot import Snapshot
from graphkb.store.store import KEPT_CHANGING
from graphkb.timeline.segments import Segment

log = logging.getLogger(__name__)
_VERSION = 3
_RUN_FIELDS = ("source", "covers", "names", "stills", "provenance", "created")
_MOST_LISTED = 12


def write_backup(snapshot: Snapshot, media: MediaIndex, path: Path) -> None:
    with files.replacing(path) as unfinished:
        with gzip.open(unfinished, "wt", compresslevel=3, encoding="utf-8") as file:
            file.writelines(json.dumps(record, separators=(",", ":")) + "\n" for record in _records(snapshot, media))
        if not snapshot.is_intact():  # the caller starts again, and an older backup is not lost meanwhile
            raise StoreError(KEPT_CHANGING)


def _records(snapshot: Snapshot, media: MediaIndex) -> Iterator[Any]:
    """A header; then each video, followed by each of its runs, followed by that run's frames."""
    procedures = [each for each in snapshot.catalogue.procedures.values() if each is not default_procedure()]
    yield {
        "graphkb_backup": _VERSION,
        "videos": len(snapshot.videos),
        "procedures": [procedure.to_record() for procedure in procedures],
        "out_of_body": snapshot.hidden_content(),
    }
    for video in snapshot.videos:
        yield {
            "video": video.id,
            "procedure": video.procedure,
            "metadata": video.metadata,
            "phases": {source: [phase[1:5] for phase in own] for source, own in video.phase_sources.items()},
            "parts": video.parts,
            "media_duration": video.media_duration,
            "out_of_body": video.out_of_body,
            "media": {part.hash: asdict(entry) for part in video.parts if (entry := media.get(part.hash))},
            "runs": len(video.recorded),
        }
        for run in video.recorded:
            described = {name: getattr(run, name) for name in _RUN_FIELDS} | {"out_of_body": run.erased}
            yield {"run": described, "frames": run.frames, "events": list(map(Event.of, snapshot.events([run])[0]))}
            for scene in snapshot.scenes(run):
                objects = [[o.name, o.kind, o.box, o.score, o.location, o.track] for o in scene.objects]
                yield [scene.time, scene.duration, objects, scene.relations, *filter(None, [scene.hidden])]


def import_backup(request: Request) -> None:
    if request.id is not None:
        raise InputError("A backup keeps its own ids, so --id does not apply.")
    path = request.path
    try:
        with gzip.open(path, "rt", encoding="utf-8") as file, located(path):
            restoring = _Restoring(request, (json.loads(line) for line in iter(file.readline, None)))
            restoring.restore()
            if file.read(1):  # reaching the end is also what makes gzip check its sum
                raise ValueError("there is more after the last video")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is damaged, or was not written by `graphkb export store`.") from error
    for content, entry in restoring.files.items():
        if request.media.get(content) is None:
            request.media.put(content, entry)
    if kept := restoring.kept:
        listed = "; ".join(kept[:_MOST_LISTED]) + f"; and {len(kept) - _MOST_LISTED} more" * (len(kept) > _MOST_LISTED)
        log.warning("Kept what is stored, which may be newer: %s. With --replace, the backup's is taken.", listed)


class _Restoring:
    """What is stored stays, unless the backup's is known to be newer or replacing is asked for."""

    def __init__(self, request: Request, records: Iterator[Any]) -> None:
        self._request, self._update, self._records = request, request.update, records
        self.files: dict[str, MediaFile] = {}
        self.kept: list[str] = []

    def restore(self) -> None:
        header = next(self._records)
        if header["graphkb_backup"] > _VERSION:
            raise InputError(f"{self._request.path} was written by a newer graphkb. Upgrade graphkb.")
        stored = self._request.before.catalogue.procedures
        theirs = {record["name"]: Procedure.from_record(record) for record in header.get("procedures", [])}
        procedures = stored | theirs
        if not self._request.replace:
            procedures |= {name: each for name, each in stored.items() if each is not default_procedure()}
        self._update.hide_content({name: _pairs(times) for name, times in header.get("out_of_body", {}).items()})
        for _ in range(header["videos"]):
            record = next(self._records)
            self._video(record, procedures[record.get("procedure", default_procedure().name)])

    def _video(self, record: dict[str, Any], procedure: Procedure) -> None:
        update, name, parts = self._update, record["video"], [Part(*part) for part in record["parts"]]
        found = self._request.before.find_video(name)
        stored = Video(name, procedure=procedure.name) if self._request.replace or not found else found
        if parts and stored.parts and [part.hash for part in parts] != [part.hash for part in stored.parts]:
            raise InputError(
                f"{stored.id} is stored from another file than the backup's. Delete it first, or pass --replace."
            )
        if stored.procedure == procedure.name:
            update.set_procedure(name, procedure)
        update.set_metadata(name, self._new(stored, stored.metadata, record["metadata"], "{}"))
        phases = {source: [_phase(source, *row) for row in rows] for source, rows in record["phases"].items()}
        for source, own in self._new(stored, stored.phase_sources, phases, "{} phases").items():
            update.set_phases(name, source, own)
        if parts and not stored.parts:
            update.set_media(name, parts, record["media_duration"])
        if record["out_of_body"] is not None:  # only ever added, so that a restore uncovers nothing
            update.set_out_of_body(name, _pairs(record["out_of_body"]))
        self.files |= {content: MediaFile.from_record(entry) for content, entry in record["media"].items()}
        for _ in range(record["runs"]):
            self._run(stored, next(self._records))

    def _run(self, stored: Video, record: dict[str, Any]) -> None:
        described = record["run"]
        run = Run(stored.id, erased=_pairs(described["out_of_body"]), **{name: described[name] for name in _RUN_FIELDS})
        scenes = (_scene(*next(self._records)) for _ in range(record["frames"]))
        earlier = next((other for other in stored.recorded if other.source == run.source), None)
        if earlier and earlier.created >= run.created:
            if (earlier.created, earlier.frames) != (run.created, record["frames"]):
                self.kept.append(f"{stored.id}'s {run.source} run")
            deque(scenes, 0)
        else:
            events = [Event(*event).as_segment(run.source) for event in record["events"]]
            self._update.add_run(run, scenes, lambda _: events)

    def _new(self, video: Video, stored: dict[str, Any], theirs: dict[str, Any], what: str) -> dict[str, Any]:
        self.kept += [
            f"{video.id}'s {what.format(key)}" for key in theirs if stored.get(key, theirs[key]) != theirs[key]
        ]
        return {key: value for key, value in theirs.items() if key not in stored}


def _pairs(times: list[list[float]]) -> list[tuple[float, float]]:
    return [(float(start), float(end)) for start, end in times]


def _phase(source: str, name: str, start: float, end: float, score: float = 1.0) -> Segment:
    return Segment("phase", name, float(start), float(end), score, source)


def _scene(
    time: float, duration: float, objects: list[list], relations: list[list], hidden: Hidden | None = None
) -> SceneGraph:
    edges = [Relation(*row) for row in relations]
    return SceneGraph(time, duration, [SceneObject(*row) for row in objects], edges, hidden)
