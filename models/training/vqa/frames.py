"""The stored frames that the question models train and are scored on, read from Neo4j in batches."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from io import BytesIO
from typing import NamedTuple

import numpy as np
from PIL import Image

from graphkb.errors import NotFoundError
from graphkb.models.training.vqa.baseline import RegionEncoder
from graphkb.qa.answering.executor import Slots
from graphkb.qa.generation.dataset import sample_seconds
from graphkb.qa.language.templates import Template
from graphkb.records import PictureReader, Run
from graphkb.scene import SceneGraph
from graphkb.store.snapshot import Snapshot

_BATCH = 500


class Source(NamedTuple):
    run: Run
    graph: SceneGraph
    template: Template | None = None  # of a question that comes with the graph
    slots: Slots | None = None


class Regions:
    """The baseline's RoI features. A frame with no picture has none."""

    def __init__(self, pictures: PictureReader) -> None:
        self._pictures = pictures
        self._known: dict[tuple[str, float], np.ndarray | None] = {}

    def __call__(self, source: Source) -> np.ndarray | None:
        run, graph = source[:2]
        if (key := (run.id, graph.time)) not in self._known:
            self._known[key] = self._read(run, graph) if any(item.box for item in graph.objects) else None
        return self._known[key]

    def _read(self, run: Run, graph: SceneGraph) -> np.ndarray | None:
        try:
            picture = self._pictures(run.video, graph.time, False)
        except NotFoundError:
            return None
        return self._encoder(np.asarray(Image.open(BytesIO(picture))), graph)

    @cached_property
    def _encoder(self) -> RegionEncoder:
        return RegionEncoder()


def runs_of(snapshot: Snapshot, videos: Sequence[str]) -> list[Run]:
    """Every run of instruments or anatomy: the labels' and the model's alike."""
    chosen = {video.id: video for video in map(snapshot.video, videos)}
    return [run for video in chosen.values() for run in video.runs if run.names]


def sample(snapshot: Snapshot, runs: Sequence[Run], each: int) -> list[Source]:
    """Up to so many frames of each run, from each phase in turn."""
    moments = [
        (run, float(second))
        for run in runs
        for second in sorted(sample_seconds(snapshot.video(run.video), run, each, 0))
    ]
    return [Source(run, graph) for (run, _), graph in zip(moments, read(snapshot, moments), strict=True) if graph]


def read(snapshot: Snapshot, moments: Sequence[tuple[Run, float]]) -> Iterator[SceneGraph | None]:
    for first in range(0, len(moments), _BATCH):
        yield from snapshot.frames_at(moments[first : first + _BATCH])
