"""A store of made-up operations, one of them an hour long, with real pictures and a second source."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

import av

import graphkb
from graphkb.api import KnowledgeBase
from graphkb.procedures import default_procedure
from graphkb.records import ALL_FACTS, MODEL, Phase, Run
from graphkb.store.local import LocalServer

import cohort
from harness import data_folder, use_home

SMALL, LARGE = 5, 200  # videos
HOUR, LONG_VIDEO = 3600, "hour"


@contextmanager
def full_store(videos: int) -> Iterator[Path]:
    """Its home. With BENCHMARK_STORES set to a folder, it is kept there for the next benchmark."""
    with tempfile.TemporaryDirectory() as temporary:
        home = Path(os.environ.get("BENCHMARK_STORES") or temporary).resolve() / str(videos)
        use_home(home)
        try:
            with graphkb.connect() as kb:
                _fill(kb, home, videos)
            yield home
        finally:
            LocalServer().stop()


def _fill(kb: KnowledgeBase, home: Path, videos: int) -> None:
    stored = {video.id: video for video in kb.videos()}
    for number in range(videos - 1):
        if f"case{number}" not in stored:
            with kb.store.update() as update:
                cohort.add_operation(update, number, cohort.operation(number))
    if LONG_VIDEO not in stored or len(stored[LONG_VIDEO].runs) < 2:
        step = HOUR / len(default_procedure().phases)
        phases = [Phase(name, i * step, (i + 1) * step) for i, name in enumerate(default_procedure().phases)]
        with kb.store.update() as update:
            for seed, source in ((0, "labels"), (2, MODEL)):
                joined = (cohort.operation(seed) + cohort.operation(seed + 1))[:HOUR]
                scenes = [replace(scene, time=float(time)) for time, scene in enumerate(joined)]
                update.add_run(Run(LONG_VIDEO, source, list(ALL_FACTS), cohort.NAMES), scenes)
            update.set_phases(LONG_VIDEO, "made-up", phases)
        _write_hour(home / "hour.mp4")
        kb.import_files("media", home / "hour.mp4", LONG_VIDEO)


def _write_hour(path: Path) -> None:
    """A real clip over and over, copied packet by packet, so that it costs as much to decode as the clip does."""
    clip = str(data_folder() / "clips/VID15_1911.mp4")
    with av.open(str(path), "w") as output, av.open(clip) as source:
        original = source.streams.video[0]
        stream = output.add_stream_from_template(original)
        for turn in count():
            shift = turn * original.duration
            if shift * original.time_base >= HOUR:
                break
            source.seek(0)
            for packet in source.demux(original):
                if packet.size:
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    output.mux(packet)
