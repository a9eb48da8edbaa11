"""The whole store as one gzipped JSON Lines file."""

import gzip
import json
import zlib
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from graphkb.errors import InputError
from graphkb.ingest.formats.reading import Request, located
from graphkb.media_index import MediaFile, MediaIndex
from graphkb.records import Event, Part, Phase, Run
from graphkb.scene import Hidden, Relation, SceneGraph, SceneObject
from graphkb.store.snapshot import Snapshot

_VERSION = 2
_RUN_FIELDS = ("source", "covers", "names", "stills", "provenance", "created", "out_of_body")


def write_backup(snapshot: Snapshot, media: MediaIndex, path: Path) -> None:
    unfinished = path.with_name(f"{path.name}.part")
    unfinished.touch(0o600)
    try:
        with gzip.open(unfinished, "wt", compresslevel=3, encoding="utf-8") as file:
            file.writelines(json.dumps(record, separators=(",", ":")) + "\n" for record in _records(snapshot, media))
        if snapshot.is_intact():  # else the caller starts again, and an older backup is not lost meanwhile
            unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def _records(snapshot: Snapshot, media: MediaIndex) -> Iterator[Any]:
    """A header; then each video, followed by each of its runs, followed by that run's frames."""
    yield {"graphkb_backup": _VERSION, "videos": len(snapshot.videos)}
    for video in snapshot.videos:
        files = {part.hash: asdict(entry) for part in video.parts if (entry := media.get(part.hash))}
        yield {
            "video": video.id,
            "metadata": video.metadata,
            "phases": snapshot.phase_sets(video),
            "parts": video.parts,
            "media_duration": video.media_duration,
            "out_of_body": video.out_of_body,
            "media": files,
            "runs": len(video.runs),
        }
        for run in video.runs:
            described = {name: getattr(run, name) for name in _RUN_FIELDS}
            yield {"run": described, "frames": run.frames, "events": snapshot.events([run])[0]}
            for scene in snapshot.scenes(run):
                objects = [[o.name, o.kind, o.box, o.score, o.location, o.track] for o in scene.objects]
                yield [scene.time, scene.duration, objects, scene.relations, *filter(None, [scene.hidden])]


def import_backup(request: Request) -> None:
    path, update = request.path, request.update
    if request.id is not None:
        raise InputError("A backup keeps its own ids, so --id does not apply.")
    try:
        with gzip.open(path, "rt", encoding="utf-8") as file, located(path):
            header = json.loads(file.readline())
            if header["graphkb_backup"] > _VERSION:
                raise InputError(f"{path} was written by a newer graphkb. Upgrade graphkb.")
            files: dict[str, MediaFile] = {}
            for _ in range(header["videos"]):
                record = json.loads(file.readline())
                video = record["video"]
                update.set_metadata(video, record["metadata"])
                for source, phases in record["phases"].items():
                    update.set_phases(video, source, [Phase(*phase) for phase in phases])
                if record["parts"]:
                    update.set_media(video, [Part(*part) for part in record["parts"]], record["media_duration"])
                if record.get("out_of_body") is not None:
                    update.set_out_of_body(video, record["out_of_body"])
                files |= {content: MediaFile.from_record(entry) for content, entry in record["media"].items()}
                for _ in range(record["runs"]):
                    run = json.loads(file.readline())
                    scenes = (_scene(*json.loads(file.readline())) for _ in range(run["frames"]))
                    update.add_run(Run(video, **run["run"]), scenes, [Event(*event) for event in run["events"]])
            if file.read(1):  # reaching the end is also what makes gzip check its sum
                raise ValueError("there is more after the last video")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is damaged, or was not written by `graphkb export store`.") from error
    for content, entry in files.items():
        if request.media.get(content) is None:
            request.media.put(content, entry)


def _scene(
    time: float, duration: float, objects: list[list], relations: list[list], hidden: Hidden | None = None
) -> SceneGraph:
    edges = [Relation(*row) for row in relations]
    return SceneGraph(time, duration, [SceneObject(*row) for row in objects], edges, hidden)
