"""What the benchmarks share. Each runs in a home of its own, never in the user's store."""

import http.client
import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

import graphkb
from graphkb.api import KnowledgeBase
from graphkb.store.local import LocalServer

COMMAND = [sys.executable, "-P", "-m", "graphkb"]
TOKEN = os.environ.setdefault("GRAPHKB_TOKEN", secrets.token_hex())
AUTHORIZED = {"Authorization": f"Bearer {TOKEN}"}


def data_folder() -> Path:
    return Path(os.environ.get("GRAPHKB_DATA") or sys.exit("Set GRAPHKB_DATA to the folder of data sets."))


def use_home(home: Path) -> None:
    os.environ.pop("NEO4J_URI", None)
    os.environ["GRAPHKB_HOME"] = str(home)


@contextmanager
def fresh_store() -> Iterator[tuple[KnowledgeBase, Path]]:
    with tempfile.TemporaryDirectory() as folder:
        use_home(Path(folder))
        try:
            with graphkb.connect() as kb:
                yield kb, Path(folder)
        finally:
            LocalServer().stop()


@contextmanager
def serving() -> Iterator[int]:
    """The port of a `graphkb serve`."""
    with subprocess.Popen([*COMMAND, "serve", "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            yield next(int(found[1]) for line in server.stderr if (found := re.search(r":(\d+)/graphql", line)))
        finally:
            server.terminate()
            sys.stderr.write(server.stderr.read() if server.stderr else "")


class Client:
    def __init__(self, port: int) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)

    def __call__(self, query: str, variables: dict[str, Any]) -> Any:
        body = json.dumps({"query": query, "variables": variables}).encode()
        self._connection.request("POST", "/graphql", body, {"Content-Type": "application/json"} | AUTHORIZED)
        reply = json.loads(self._connection.getresponse().read())
        if "errors" in reply:
            raise RuntimeError(reply["errors"])
        return reply["data"]


def seconds(work: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def milliseconds(times: Iterable[float], percentile: int = 95) -> float:
    return round(1000 * float(np.percentile(list(times), percentile)), 1)
