"""What one request shares: its view of the store, its data loaders and its budget."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import strawberry
from starlette.concurrency import run_in_threadpool
from strawberry.dataloader import DataLoader

from graphkb.analysis.disagreement import Disagreement, disagreements
from graphkb.api import KnowledgeBase
from graphkb.errors import InputError
from graphkb.records import Run, Video
from graphkb.scene import SceneGraph
from graphkb.store.snapshot import Snapshot

MOST_OBJECTS = 30_000
OVER_BUDGET = f"This query asks for more than {MOST_OBJECTS} objects. Ask for smaller pages, or use `graphkb export`."
Item = TypeVar("Item")


class _Read(NamedTuple):
    """A Snapshot method that takes many runs, its other arguments, and one run."""

    method: Callable[..., Any]
    arguments: tuple[tuple[str, Any], ...]
    run: Run


class Context:
    def __init__(self, kb: KnowledgeBase, snapshot: Snapshot, cypher_turns: asyncio.Semaphore) -> None:
        self.kb, self.snapshot, self.cypher_turns = kb, snapshot, cypher_turns
        self._spent = 0
        self._frames: DataLoader[tuple[Run, float], SceneGraph | None] = DataLoader(
            lambda moments: run_in_threadpool(snapshot.frames_at, moments), cache=False
        )
        self._lists: DataLoader[_Read, Any] = DataLoader(self._read_lists, cache=False)
        self._comparisons: DataLoader[tuple[Video, str | None], list[Disagreement]] = DataLoader(
            lambda asked: run_in_threadpool(self._compare, asked), cache=False
        )

    @property
    def over_budget(self) -> bool:
        return self._spent > MOST_OBJECTS

    def spend(self, count: int) -> None:
        self._spent += count
        if self.over_budget:
            raise InputError(OVER_BUDGET)

    def counted(self, items: Sequence[Item]) -> list[Item]:
        self.spend(len(items))
        return list(items)

    async def frame(self, run: Run, time: float) -> SceneGraph | None:
        self.spend(1)
        return await self._frames.load((run, time))

    async def of_run(self, method: Callable[..., list[list[Item]]], run: Run, **arguments: Any) -> list[Item]:
        """One run's list. Runs that are asked the same thing share one query."""
        return await self._lists.load(_Read(method, tuple(arguments.items()), run))

    async def disagreements(self, video: Video, source: str | None) -> list[Disagreement]:
        return await self._comparisons.load((video, source))

    def _compare(self, asked: list[tuple[Video, str | None]]) -> list[list[Disagreement]]:
        found = defaultdict(list)
        for source in {source for _, source in asked}:
            videos = {video.id: video for video, other in asked if other == source}
            for item in disagreements(self.snapshot, list(videos.values()), source):
                found[item.video, source].append(item)
        return [found[video.id, source] for video, source in asked]

    async def _read_lists(self, reads: list[_Read]) -> list[Any]:
        groups: dict[tuple, dict[str, Run]] = defaultdict(dict)
        for read in reads:
            groups[read[:2]][read.run.id] = read.run
        results = {}
        for (method, arguments), runs in groups.items():
            self.spend(0)
            lists = await run_in_threadpool(method, self.snapshot, list(runs.values()), **dict(arguments))
            results[method, arguments] = dict(zip(runs, lists, strict=True))
        return [results[read[:2]][read.run.id] for read in reads]


Info = strawberry.Info[Context, None]
