"""The whole pipeline, Neo4j included, beside stock ultralytics doing detection alone."""

import itertools
from pathlib import Path
from statistics import median

import av

import graphkb.models  # noqa: F401 (switches ultralytics' reporting off before it is imported)
from graphkb import cores
from graphkb.ingest.media.video import VideoFile

from harness import data_folder, fresh_store, seconds

CLIP_SECONDS, RATE, ROUNDS = 32, 25, 3


def loop_clips(target: Path, count: int) -> Path:
    """Real clips end to end, without encoding them again."""
    clips = sorted((data_folder() / "clips").glob("VID*.mp4"))
    with av.open(str(target), "w") as output:
        stream, offset = None, 0
        for clip in itertools.islice(itertools.cycle(clips), count):
            with av.open(str(clip)) as source:
                video = source.streams.video[0]
                stream = stream or output.add_stream_from_template(video)
                packets = [packet for packet in source.demux(video) if packet.size]
                for packet in packets:
                    packet.pts, packet.dts, packet.stream = packet.pts + offset, packet.dts + offset, stream
                    output.mux(packet)
                offset += round(len(packets) / RATE / video.time_base)
    return target


def main() -> None:
    import torch
    from ultralytics import YOLO

    stock = YOLO("yolo11n.yaml")

    def detect(video: Path, stride: int, limit: int | None = None) -> None:
        for _ in itertools.islice(stock.predict(str(video), stream=True, vid_stride=stride, verbose=False), limit):
            torch.set_num_threads(cores.granted())  # ultralytics leaves a core unused

    with fresh_store() as (kb, folder):
        warm_up = loop_clips(folder / "warm.mp4", 1)
        detect(warm_up, RATE)
        kb.ingest(warm_up, device="cpu", fps="all")
        print("sampling     frames  stock/s  graphkb/s  ratio  decoding alone/s")
        for name, fps, clips in (("1 frame/s", 1, 15), ("every frame", None, 2)):
            video = loop_clips(folder / f"{clips}.mp4", clips)
            frames = clips * CLIP_SECONDS * (fps or RATE)
            rounds = [
                (
                    seconds(detect, video, RATE if fps else 1),
                    seconds(kb.ingest, video, f"{name} {turn}", fps=fps or "all", device="cpu"),
                )
                for turn in range(ROUNDS)
            ]
            assert kb.store.snapshot().run(f"{name} 0").frames == frames
            theirs, ours = (frames / median(side) for side in zip(*rounds, strict=True))
            decoding = frames / seconds(sum, (1 for _ in VideoFile(video).sample(fps, (448, 256))))
            print(
                f"{name:11}  {frames:6}  {theirs:7.1f}  {ours:9.1f}  {ours / theirs:5.2f}  {decoding:16.0f}", flush=True
            )


if __name__ == "__main__":
    main()
