"""Running several generators at once, while their items still come in order."""

import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from queue import SimpleQueue
from typing import Generic, TypeVar

Item = TypeVar("Item")
_SPARE = 4  # generators in waiting, so that no thread idles while the first is still being read


class _Buffered(Generic[Item]):
    def __init__(self, items: Generator[Item], depth: int, pool: ThreadPoolExecutor) -> None:
        self._ready: SimpleQueue[Item | None] = SimpleQueue()
        self._room, self._is_stopped = threading.Semaphore(depth), False
        self._filling = pool.submit(self._fill, items)

    def __iter__(self) -> Iterator[Item]:
        while (item := self._ready.get()) is not None:
            self._room.release()
            yield item
        self._filling.result()

    def stop(self) -> None:
        self._is_stopped = True
        self._filling.cancel()
        self._room.release()

    def _fill(self, items: Generator[Item]) -> None:
        try:
            with closing(items):
                for item in items:
                    self._room.acquire()
                    if self._is_stopped:
                        return
                    self._ready.put(item)
        finally:
            self._ready.put(None)


def read_ahead(generators: Iterable[Generator[Item]], threads: int, depth: int) -> Generator[Item]:
    """Like itertools.chain. Each generator runs at most depth items ahead."""
    started: deque[_Buffered[Item]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        try:
            for generator in generators:
                started.append(_Buffered(generator, depth, pool))
                if len(started) == threads + _SPARE:
                    yield from started[0]
                    started.popleft()
            for buffered in started:
                yield from buffered
        finally:
            for buffered in started:
                buffered.stop()
