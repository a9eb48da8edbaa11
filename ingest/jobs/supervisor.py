"""The server's worker: a process of its own, which lives while jobs wait."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from graphkb.errors import StoreError
from graphkb.ingest.jobs.running import POLL
from graphkb.store.store import Store

_COMMAND = [sys.executable, "-P", "-m", "graphkb", "worker", "--until-empty", "--while-stdin-is-open"]
_SECONDS_TO_STOP = 20


@contextmanager
def supervising(store: Store) -> Iterator[None]:
    """If the worker crashes, or its guard ends it, its job fails and a new worker takes the next."""
    ended = threading.Event()

    def watch() -> None:
        worker = None
        reading, writing = os.pipe()  # it closes however this process ends
        while not ended.wait(POLL):
            with suppress(StoreError):
                if (worker is None or worker.poll() is not None) and any(store.jobs.waiting()):
                    worker = subprocess.Popen(_COMMAND, stdin=reading, start_new_session=True)
        os.close(reading)
        os.close(writing)
        if worker:
            with suppress(subprocess.TimeoutExpired):
                worker.wait(_SECONDS_TO_STOP)
            worker.kill()
            worker.wait()

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
