"""Each stage of ingestion alone, in processor time for one sampled frame; and the whole of it with each model."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from graphkb.ingest.media.video import VideoFile
from graphkb.ingest.tracking import with_tracks
from graphkb.models.predictor import Predictor
from graphkb.records import MODEL, Run
from graphkb.timeline.sightings import Sightings

from harness import fresh_store, seconds
from ingestion import CLIP_SECONDS, loop_clips

CLIPS = 2
FRAMES = CLIPS * CLIP_SECONDS


def stage(name: str, work: Callable[[], Any], clock: Callable[[], float] = time.process_time) -> Any:
    started, result = clock(), work()
    print(f"{name:44} {1000 * (clock() - started) / FRAMES:6.1f} ms a frame", flush=True)
    return result


def main() -> None:
    with fresh_store() as (kb, folder):
        warm_up, video = loop_clips(folder / "warm.mp4", 1), loop_clips(folder / "clips.mp4", CLIPS)
        kb.ingest(warm_up, device="cpu")
        predictor = Predictor("fast", "cpu")
        size, step = (predictor.card.width, predictor.card.height), predictor.backend.batch_size
        pictures = stage("decoding, at 1 frame/s", lambda: list(VideoFile(video).sample(1, size)))
        batches = [[picture.image for picture in pictures[i : i + step]] for i in range(0, FRAMES, step)]
        outputs = iter(stage("the networks", lambda: [predictor.backend(np.stack(batch)) for batch in batches]))
        predictor.backend = lambda _: next(outputs)
        scenes = stage("making graphs", lambda: [scene for batch in batches for scene in predictor.predict(batch)])
        for scene, picture in zip(scenes, pictures, strict=True):
            scene.time = picture.time
        scenes = stage("tracks, and neighbours' actions", lambda: list(predictor.with_neighbours(with_tracks(scenes))))

        def write() -> None:
            with kb.store.update() as update:
                update.add_run(Run("written", MODEL, predictor.covers, predictor.classes), scenes, Sightings.smoothed)

        write()
        stage("events and writing (elapsed, with Neo4j)", write, time.perf_counter)
        for model in ("fast", "accurate"):
            kb.ingest(warm_up, model=model, device="cpu")
            rate = FRAMES / seconds(kb.ingest, video, model, model=model, device="cpu")
            print(f"all of it with {model}: {rate:.1f} frames/s", flush=True)


if __name__ == "__main__":
    main()
