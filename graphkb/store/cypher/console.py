"""Users' Cypher, run in worker processes.

The driver reads a whole row before anyone can measure it, and one row can be gigabytes. Only a separate
process can be stopped at a memory limit without harming the server.
"""

import contextlib
import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import asdict, dataclass
from typing import Any

import psutil

from graphkb import tables
from graphkb.errors import InputError, StoreError
from graphkb.store.connection import Connection
from graphkb.store.cypher.readonly import TOO_LARGE, too_slow

DEFAULT_ROWS, MOST_ROWS = 10_000, 1_000_000
DEFAULT_SECONDS, MOST_SECONDS = 30.0, 3600.0
_LONGEST_QUERY = 100_000
_MOST_MEMORY = 500 * 2**20
WORKERS = 4
_GRACE = 3.0  # seconds for a worker to start, and for Neo4j's own timeout to speak first


@dataclass
class CypherResult:
    columns: list[str]
    rows: list[dict[str, Any]]
    truncated: bool

    def to_csv(self) -> str:
        return tables.to_csv(self.rows, self.columns)


class Console:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._idle: list[subprocess.Popen[str]] = []
        self._turns = threading.Semaphore(WORKERS)

    def run(
        self,
        query: str,
        parameters: dict[str, Any] | None = None,
        limit: int = DEFAULT_ROWS,
        timeout: float = DEFAULT_SECONDS,
    ) -> CypherResult:
        if not 0 < len(query.strip()) <= _LONGEST_QUERY:
            raise InputError(f"A query has 1 to {_LONGEST_QUERY} characters.")
        # To Neo4j a timeout of 0 means none.
        if not (1 <= limit <= MOST_ROWS and 0.01 <= timeout <= MOST_SECONDS):
            raise InputError(f"The limit is 1 to {MOST_ROWS} rows, and the timeout 0.01 to {MOST_SECONDS:g} s.")
        if not isinstance(parameters, dict | None):
            raise InputError("Parameters are an object of names and values.")
        asked = {"query": query, "parameters": parameters or {}, "limit": limit, "timeout": timeout}
        request = json.dumps(asked | {"bookmarks": self._connection.bookmarks})
        if not self._turns.acquire(timeout=timeout):
            raise StoreError(f"{WORKERS} Cypher queries are already running. Try again shortly.")
        try:
            reply = self._ask(request, timeout)
        finally:
            self._turns.release()
        if "error" in reply:
            raise InputError(reply["error"])
        if "store_error" in reply:
            raise StoreError(reply["store_error"])
        return CypherResult(**reply)

    def close(self) -> None:
        while self._idle:
            _end(self._idle.pop())

    def _ask(self, request: str, timeout: float) -> dict[str, Any]:
        try:
            worker = self._idle.pop()
        except IndexError:
            command = [sys.executable, "-P", "-m", "graphkb.store.cypher.readonly"]
            pipe = subprocess.PIPE
            worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, start_new_session=True)
            request = f"{json.dumps(asdict(self._connection.address))}\n{request}"
        deadline = time.monotonic() + timeout + _GRACE
        with ThreadPoolExecutor(1) as pool:
            try:
                reply = pool.submit(_exchange, worker, request)
                while not wait([reply], 0.02).done:
                    if time.monotonic() > deadline:
                        raise InputError(too_slow(timeout))
                    if psutil.Process(worker.pid).memory_info().rss > _MOST_MEMORY:
                        raise InputError(TOO_LARGE)
                if not reply.result():
                    raise StoreError("The process that runs Cypher stopped. Try again.")
            except BaseException:
                _end(worker)
                raise
        self._idle.append(worker)
        return json.loads(reply.result())


def _exchange(worker: subprocess.Popen[str], request: str) -> str:
    assert worker.stdin and worker.stdout
    with contextlib.suppress(BrokenPipeError):
        print(request, file=worker.stdin, flush=True)
    return worker.stdout.readline()


def _end(worker: subprocess.Popen[str]) -> None:
    worker.kill()
    with contextlib.suppress(BrokenPipeError), worker:
        pass
