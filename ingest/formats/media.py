"""Attaching a video's media without running the models: for pictures of labels, or after moving a file."""

from pathlib import Path

from graphkb.errors import InputError
from graphkb.ingest.formats.reading import Request
from graphkb.ingest.media import files as media
from graphkb.ingest.media import finding, recognising
from graphkb.records import Video


def import_media(request: Request) -> None:
    paths = finding.find_media(request.path)
    stored = None if request.id is None else request.before.find_video(request.id)
    if stored and len(stored.parts) > 1:
        return _attach_parts(request, stored, paths)
    ids = finding.default_ids(paths, [request.path])
    if request.id is None:
        ids = [
            recognising.stored_id(request.media, request.before, name, [path])
            for name, path in zip(ids, paths, strict=True)
        ]
    for path, video in zip(paths, request.ids(ids), strict=True):
        attach(request, video, path, request.fps or 1.0)


def attach(request: Request, video: str, path: Path, image_rate: float) -> None:
    stored = request.before.find_video(video)
    stills = bool(stored and any(run.stills for run in stored.runs))
    content, entry = media.identify(request.media, path, image_rate, stills, stored)
    if stored and any(run.provenance.get("media", content) != content for run in stored.runs):
        raise InputError(f"The model run of {stored.id} came from a file other than {path.name}. Ingest it instead.")
    if stored and request.id is None:
        recognising.check_attached(request.media, stored, [path], [content])
    opened = media.open_media([entry])
    request.update.set_media(video, media.parts_of(opened, [content]), opened.duration)
    request.media.put(content, entry)


def _attach_parts(request: Request, stored: Video, paths: list[Path]) -> None:
    for path in paths:
        content, entry = media.identify(request.media, path, stored=stored)
        if content not in (part.hash for part in stored.parts):
            raise InputError(f"{path.name} is not one of the {len(stored.parts)} files of {stored.id}.")
        request.media.put(content, entry)
    request.update.set_media(stored.id, stored.parts, stored.media_duration or stored.duration)
