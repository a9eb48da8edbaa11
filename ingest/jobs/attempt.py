"""One job's work, on a thread of its own, so that its worker can give it up if it gets stuck."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from typing import Any

import psutil

from graphkb.errors import GraphKBError, StoreError
from graphkb.ingest.pipeline import Progress
from graphkb.store.claim import Claim, ClaimLost
from graphkb.store.store import Store

BEAT = 1.0  # seconds
# In beats without progress. They are counted and not timed, so a paused process loses none.
PATIENCE, PATIENCE_WITH_A_MODEL, PATIENCE_TO_STOP = 120, 1800, 5
_LEAST_READ = 2**14  # bytes in a beat; watching itself reads a few
_THREAD = "graphkb-attempt"


class Stalled(GraphKBError):
    """Nothing advanced for too long."""


def any_given_up() -> bool:
    """Whether such work lingers. Python would wait for its threads at exit."""
    return any(thread.name == _THREAD and thread.is_alive() for thread in threading.enumerate())


class Attempt:
    """Progress is a finished frame, bytes read from a file, or a request that Neo4j has yet to answer."""

    def __init__(self, store: Store, claim: Claim, progress: Progress | None) -> None:
        self._store, self._claim, self._progress = store, claim, progress
        self.state: dict[str, Any] = {}
        self._started, self._patience = 0.0, PATIENCE
        self._is_lost, self._ended = False, threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)
        self._outcome: Future[None] = Future()
        self.is_given_up = False

    def run(self, work: Callable[[], None]) -> None:
        def perform() -> None:
            try:
                work()
                self._outcome.set_result(None)
            except BaseException as error:
                self._outcome.set_exception(error)

        thread = threading.Thread(target=perform, name=_THREAD, daemon=True)
        try:
            self._heart.start()
            thread.start()
            self._watch()
        except KeyboardInterrupt:
            self._is_lost = True
            with suppress(ClaimLost):
                self._watch()  # it removes what it has written
            raise
        finally:
            self._is_lost, self.is_given_up = True, not self._outcome.done()
            self._ended.set()
        thread.join()
        self._outcome.result()

    @contextmanager
    def loading_a_model(self) -> Iterator[None]:
        """Compiling one, or waiting while another process does, shows no progress."""
        self._patience = PATIENCE_WITH_A_MODEL
        yield
        self._patience = PATIENCE

    def advance(self, video: str, done: int, expected: int) -> None:
        if self._is_lost:
            raise ClaimLost
        if done == 1:
            self._started = time.monotonic()
        left = (time.monotonic() - self._started) * (expected - done) / (done - 1) if done > 1 else None
        self.state = {"frames_done": done, "frames_expected": expected, "seconds_left": left and round(left, 1)}
        if self._progress:
            self._progress(video, done, expected)

    def _watch(self) -> None:
        """Return when the work ends."""
        idle, seen, read = 0, self._marks(), _bytes_read()
        while not wait([self._outcome], BEAT).done:
            self._store.jobs.pulse(self._claim)
            is_reading = -read + (read := _bytes_read()) >= _LEAST_READ
            is_waiting = bool(self._store.connection.waiting_threads - {self._heart.ident})
            has_moved = seen != (seen := self._marks())
            # Once the job is lost, only clearing up is worth waiting for.
            idle = 0 if is_waiting or has_moved or (is_reading and not self._is_lost) else idle + 1
            if self._is_lost and idle >= PATIENCE_TO_STOP:
                raise ClaimLost
            if idle >= self._patience:
                raise Stalled(f"It made no progress for {idle * BEAT:g} s. Its file's disk or share may not answer.")

    def _marks(self) -> object:
        return self.state, self._patience

    def _beat(self) -> None:
        while not self._is_lost and not self._ended.wait(BEAT):
            with suppress(StoreError):  # the work itself fails if the store stays away
                if not self._claim.report(self._store.connection, **self.state):
                    self._is_lost = True


def _bytes_read() -> int:
    if sys.platform == "linux":
        with suppress(AttributeError, psutil.Error):  # not every kernel counts them
            return psutil.Process().io_counters().read_chars
    return round(time.process_time() * 2**17)  # the nearest sign of reading is the work that goes with it
