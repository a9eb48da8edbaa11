"""Media to a stored run. Decoding, inference and writing overlap, joined by short queues."""

import itertools
import logging
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from graphkb.errors import InputError
from graphkb.ingest import media as media_files
from graphkb.ingest.images import ImageFolder
from graphkb.ingest.media import Media
from graphkb.ingest.tracking import with_tracks
from graphkb.ingest.video import Picture
from graphkb.models.predictor import Predictor
from graphkb.records import ALL_FACTS, MODEL, Need, Part, Run, check_rate
from graphkb.scene import SceneGraph
from graphkb.store.store import Store
from graphkb.times import format_time

log = logging.getLogger(__name__)
Progress = Callable[[str, int, int], None]  # video id, frames done, frames expected


@dataclass(frozen=True)
class Settings:
    fps: float | None = 1.0  # None takes every frame
    stills: bool = False
    min_score: float | None = None
    image_rate: float = 1.0

    @classmethod
    def from_options(
        cls, fps: float | str | None, stills: bool, min_score: float | None, image_rate: float | None
    ) -> "Settings":
        """Images are one a second, unless fps asks for more or they are given a rate of their own."""
        try:
            rate = None if str(fps).lower() == "all" else 1.0 if fps is None else float(fps)
        except ValueError as error:
            raise InputError(f"fps is a number or 'all', not '{fps}'.") from error
        return cls(rate, stills, min_score, max(rate or 1.0, 1.0) if image_rate is None else image_rate)

    def __post_init__(self) -> None:
        check_rate(self.fps)
        check_rate(self.image_rate)
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise InputError(f"The minimum score must be between 0 and 1, not {self.min_score}.")


def ingest(
    store: Store,
    predictor: Predictor,
    path: Path,
    video_id: str | None,
    settings: Settings,
    progress: Progress | None = None,
) -> Run:
    try:
        media = media_files.open_media(path, settings.image_rate, settings.stills)
        media_hash = media_files.content_hash(media)
    except OSError as error:
        raise InputError(f"Cannot read {path.name}: {error.strerror}.") from error
    name = media_files.default_id(path) if video_id is None else video_id
    stored = store.snapshot().find_video(name)
    old_hashes = [part.hash for part in stored.parts] if stored else []
    if stored and video_id is None and old_hashes not in ([], [media_hash]) and stored.run_for(Need(), MODEL):
        raise InputError(
            f"{stored.id} is already stored, from another file than {path.name}. "
            f"Give this one another id with --id, or pass --id {stored.id} to replace it."
        )
    provenance: dict[str, Any] = predictor.provenance | {
        "graphkb": version("surgical-graphkb"),
        "media": media_hash,
        "fps": settings.fps or "all",
        "min_score": settings.min_score,
    }
    run = Run(name, MODEL, list(ALL_FACTS), predictor.card.classes, settings.stills, provenance)
    # Unrelated images are all wanted, however they are numbered.
    fps = None if settings.stills and isinstance(media, ImageFolder) else settings.fps

    def reported(scenes: Iterator[SceneGraph]) -> Iterator[SceneGraph]:
        expected = media.count(fps)
        for done, scene in enumerate(scenes, 1):
            if progress:
                progress(run.video, done, max(done, expected))
            yield scene

    with store.update() as update, closing(_predict(media, predictor, fps, settings.min_score)) as scenes:
        update.add_run(run, reported(scenes if settings.stills else with_tracks(scenes)))
        if media.stopped_at is not None:
            provenance["stopped_at"] = media.stopped_at
            log.warning("%s is cut short: decoding stopped at %s.", path.name, format_time(media.stopped_at))
        update.set_media(run.video, [Part(0, 0.0, media_hash)], media.duration)
        media_files.remember(store.media, media, media_hash)
    store.forget_unused_media(old_hashes)
    return run


def _predict(media: Media, predictor: Predictor, fps: float | None, min_score: float | None) -> Generator[SceneGraph]:
    """This thread decodes, while a pool runs the batches before."""

    def infer(batch: list[Picture]) -> list[SceneGraph]:
        scenes = predictor.predict([picture.image for picture in batch], min_score)
        for scene, picture in zip(scenes, batch, strict=True):
            scene.time, scene.duration = picture.time, picture.duration
        return scenes

    backend, pictures = predictor.backend, media.sample(fps, (predictor.card.width, predictor.card.height))
    pending: deque[Future[list[SceneGraph]]] = deque()
    with ThreadPoolExecutor(backend.parallel) as pool:
        while batch := list(itertools.islice(pictures, backend.batch_size)):
            pending.append(pool.submit(infer, batch))
            if len(pending) > 3 * backend.parallel:
                yield from pending.popleft().result()
        for future in pending:
            yield from future.result()
