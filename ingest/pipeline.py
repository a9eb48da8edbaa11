"""Media to a stored run. Decoding, inference and writing overlap, joined by short queues."""

import itertools
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from importlib.metadata import version
from typing import Any

from graphkb.ingest import rerun
from graphkb.ingest.media import files as media_files
from graphkb.ingest.media import pixels
from graphkb.ingest.media.images import ImageFolder
from graphkb.ingest.media.pixels import WHOLE, Picture
from graphkb.ingest.settings import ALL, WorkOrder
from graphkb.ingest.tracking import with_tracks
from graphkb.models.devices import readers_for
from graphkb.models.predictor import Predictor
from graphkb.procedures import Procedure, default_procedure
from graphkb.records import MODEL, Run, Video, video_key
from graphkb.scene import Box, SceneGraph
from graphkb.store.catalogue import Catalogue
from graphkb.store.claim import Claim, outcome
from graphkb.store.store import Store
from graphkb.store.writing.purge import purge_unfinished
from graphkb.timeline.sightings import Sightings

Progress = Callable[[str, int, int], None]  # video id, frames done, frames expected


def ingest(store: Store, load: rerun.Load, claim: Claim, progress: Progress) -> None:
    """Do a job. It ends in the same step in which its run appears."""
    order, snapshot = WorkOrder.from_request(claim.video, claim.request), store.snapshot()
    stored = snapshot.find_video(claim.video)
    settings, files, kept = rerun.plan(store.media, order, stored, load)
    if kept:
        store.media.put_all(files)
        purge_unfinished(store.connection, video_key(order.video), MODEL, claim)
        claim.report(store.connection, skipped=True, **outcome(kept))
        return

    predictor, hashes = load(settings), [content for content, _ in files]
    procedure = _procedure_for(order, stored, predictor, snapshot.catalogue)
    predictor = predictor.for_procedure(procedure)
    provenance: dict[str, Any] = predictor.provenance | {
        "media": media_files.joint_hash(hashes),
        "fps": settings.rate or ALL,
        "min_score": settings.threshold,
        "procedure": procedure.name,
    }
    run = Run(order.video, MODEL, predictor.covers, predictor.classes, bool(settings.stills), provenance)
    media = media_files.open_media([entry for _, entry in files])
    # Unrelated images are all wanted, however they are numbered.
    fps = None if settings.stills and isinstance(media, ImageFolder) else settings.rate
    window, expected = media.window(), media.count(fps)
    store.jobs.check_may_replace(claim)
    claim.report(store.connection, frames_expected=expected, device=predictor.device)
    provenance["graphkb"] = version("surgical-graphkb")
    if window != WHOLE:
        provenance["window"] = window

    def reported(scenes: Iterable[SceneGraph]) -> Iterator[SceneGraph]:
        for done, scene in enumerate(scenes, 1):
            progress(run.video, done, max(done, expected))
            yield scene

    pictures = media.sample(fps, (predictor.card.width, predictor.card.height), window, readers_for(predictor.device))
    predicted = predict(pictures, predictor, settings.threshold)
    with store.update(claim, procedure) as update, closing(pictures), closing(predicted):
        scenes = predicted if settings.stills else predictor.with_neighbours(with_tracks(predicted))
        scenes = reported(scenes if window == WHOLE else _in_whole_frame(scenes, window))
        update.add_run(run, scenes, None if settings.stills else Sightings.smoothed)
        if media.stopped_at is not None:
            provenance["stopped_at"] = media.stopped_at
        update.set_media(run.video, media_files.parts_of(media, hashes), media.duration)
        store.media.put_all(files)
    store.forget_unused_media([part.hash for part in stored.parts] if stored else [])


def _procedure_for(order: WorkOrder, stored: Video | None, predictor: Predictor, catalogue: Catalogue) -> Procedure:
    """The one that was asked for, else the stored video's, else the model's."""
    if asked := order.settings.procedure:
        known = catalogue.procedures.get(asked["name"])
        return known if known and known.to_record() == asked else Procedure.from_record(asked)
    # A row of a case sheet alone gives a video the default procedure, which nobody chose.
    if stored and (stored.recorded or stored.phase_sources or stored.procedure != default_procedure().name):
        return catalogue.procedures[stored.procedure]
    own = predictor.procedure or default_procedure()
    return catalogue.procedures.get(own.name, own)


def predict(pictures: Iterator[Picture], predictor: Predictor, min_score: float | None) -> Generator[SceneGraph]:
    """This thread gathers pictures, while a pool runs the batches before."""

    def infer(batch: list[Picture]) -> list[SceneGraph]:
        scenes = predictor.predict([picture.image for picture in batch], min_score)
        for scene, picture in zip(scenes, batch, strict=True):
            scene.time, scene.duration = picture.time, picture.duration
            if pixels.is_black(picture.image):
                scene.objects, scene.relations, scene.hidden = [], [], "black"
        return scenes

    backend = predictor.backend
    pending: deque[Future[list[SceneGraph]]] = deque()
    with ThreadPoolExecutor(backend.parallel) as pool:
        while batch := list(itertools.islice(pictures, backend.batch_size)):
            pending.append(pool.submit(infer, batch))
            if len(pending) > 3 * backend.parallel:
                yield from pending.popleft().result()
        for future in pending:
            yield from future.result()


def _in_whole_frame(scenes: Iterable[SceneGraph], window: Box) -> Iterator[SceneGraph]:
    """Boxes go with the file's picture. Locations and edges stay as they are without its borders."""
    for scene in scenes:
        for item in scene.objects:
            item.box = item.box and pixels.in_whole_frame(item.box, window)
        yield scene
