"""Attaching a video's media without running the models: for pictures of labels, or after moving a file."""

from pathlib import Path

from graphkb.errors import InputError
from graphkb.ingest import media
from graphkb.ingest.formats.reading import Request
from graphkb.records import Part


def import_media(request: Request) -> None:
    paths = media.find_media([request.path])
    for path, video in zip(paths, request.ids(map(media.default_id, paths)), strict=True):
        attach(request, video, path, request.fps or 1.0)


def attach(request: Request, video: str, path: Path, image_rate: float) -> None:
    opened = media.open_media(path, image_rate)
    content, stored = media.content_hash(opened), request.before.find_video(video)
    if stored and any(run.provenance.get("media", content) != content for run in stored.runs):
        raise InputError(f"The model run of {stored.id} came from a file other than {path.name}. Ingest it instead.")
    request.update.set_media(video, [Part(0, 0.0, content)], opened.duration)
    media.remember(request.media, opened, content)
