"""From files to stored scene graphs on a GPU, beside stock ultralytics at its best, doing detection alone.

Arguments: the model (accurate), the device (cuda) and the number of 32 s clips in the video (20).
"""

import sys

import graphkb.models  # noqa: F401 (switches ultralytics' reporting off before it is imported)

from harness import fresh_store, seconds
from ingestion import CLIP_SECONDS, RATE, loop_clips


def main(model: str = "accurate", device: str = "cuda", clips: str = "20") -> None:
    from ultralytics import YOLO

    stock = YOLO("yolo11n.yaml")

    def detect(video: str, stride: int) -> int:
        options = {"batch": 32, "half": device == "cuda", "device": device, "vid_stride": stride}
        return sum(1 for _ in stock.predict(video, stream=True, verbose=False, **options))

    with fresh_store() as (kb, folder):
        warm_up, video = loop_clips(folder / "warm.mp4", 1), loop_clips(folder / "long.mp4", int(clips))
        detect(str(warm_up), RATE)
        kb.ingest(warm_up, model=model, device=device)
        print("sampling     frames  stock/s  graphkb/s  ratio")
        for name, fps in (("1 frame/s", 1), ("every frame", RATE)):
            frames = int(clips) * CLIP_SECONDS * fps
            theirs = frames / seconds(detect, str(video), RATE // fps)
            ours = frames / seconds(kb.ingest, video, name, fps=fps, model=model, device=device)
            assert kb.store.snapshot().run(name).frames == frames
            print(f"{name:11}  {frames:6}  {theirs:7.1f}  {ours:9.1f}  {ours / theirs:5.2f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
