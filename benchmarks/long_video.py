"""A long operation: the time to show a picture from anywhere in it, and the memory used to ingest it.

Arguments: the hours of video for pictures (1), and for memory (3).
"""

import random
import sys
from fractions import Fraction
from pathlib import Path

import av
import psutil

from graphkb.api import KnowledgeBase

from harness import data_folder, fresh_store, milliseconds, seconds

FORMS = (  # name, codec, size, frames between keyframes
    ("h264.mp4", "libx264", (854, 480), 250),
    ("h264 1080p.mp4", "libx264", (1920, 1080), 50),
    ("h264.ts", "libx264", (854, 480), 50),
    ("hevc.mkv", "libx265", (854, 480), 250),
    ("mpeg2.mpg", "mpeg2video", (720, 576), 12),
    ("mpeg4.avi", "mpeg4", (720, 576), 250),
)
SEEKS = 30


def looped(path: Path, codec: str, size: tuple[int, int], frames: int, hours: float, rate: int = 25) -> Path:
    """One group of real pictures, encoded once and repeated."""
    options = {
        "libx264": {"preset": "veryfast"},
        "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:open-gop=0"},
    }
    clip = min((data_folder() / "clips").glob("VID*.mp4"))
    with av.open(str(clip)) as source, av.open(str(path), "w") as output:
        stream = output.add_stream(codec, rate, options.get(codec, {"b": "1500k"}) | {"g": str(frames)})
        stream.width, stream.height, stream.pix_fmt = *size, "yuv420p"
        packets, tick = [], Fraction(1, rate)
        for number, frame in zip(range(frames), source.decode(video=0), strict=False):
            frame.pts, frame.time_base, frame.pict_type = number, tick, 0
            packets += stream.encode(frame)
        group = [(bytes(packet), packet.pts, packet.dts, packet.is_keyframe) for packet in packets + stream.encode()]
        for offset in range(0, round(hours * 3600 * rate), frames):
            for data, pts, dts, is_keyframe in group:
                packet = av.Packet(data)
                packet.pts, packet.dts, packet.duration, packet.time_base = pts + offset, dts + offset, 1, tick
                packet.stream, packet.is_keyframe = stream, is_keyframe
                output.mux(packet)
    return path


def pictures(kb: KnowledgeBase, folder: Path, hours: float) -> None:
    print("file            keyframes  seek, median ms  seek, p95 ms  next second, median ms")
    for name, codec, size, frames in FORMS:
        path = looped(folder / name, codec, size, frames, hours)
        kb.import_files("media", path, name)
        times = [random.Random(i).randrange(round(hours * 3600) - 1) for i in range(SEEKS)]
        pairs = [[seconds(kb.picture, name, time + step, overlay=False) for step in (0, 1)] for time in times]
        seeks, steps = zip(*pairs, strict=True)
        print(
            f"{name:15} {frames / 25:7.1f} s {milliseconds(seeks, 50):16} {milliseconds(seeks):13}",
            f"{milliseconds(steps, 50):23}",
        )
        path.unlink()


def memory(kb: KnowledgeBase, folder: Path, hours: float) -> None:
    def record(video: str, done: int, total: int) -> None:
        if done % max(1, total // 6) == 0:
            print(f"after {done:6} frames: {psutil.Process().memory_info().rss / 2**20:.0f} MiB", flush=True)

    kb.ingest(looped(folder / "long.mp4", "libx264", (854, 480), 50, hours, rate=2), model="fast", progress=record)


if __name__ == "__main__":
    picture_hours, memory_hours = map(float, sys.argv[1:] or (1, 3))
    with fresh_store() as (kb, folder):
        for measure, hours in ((pictures, picture_hours), (memory, memory_hours)):
            if hours:
                measure(kb, folder, hours)
