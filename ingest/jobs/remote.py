"""What runs on a cluster's nodes. It needs the store and the files, and keeps nothing."""

import os
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from graphkb.errors import StoreError
from graphkb.ingest.jobs.worker import Worker
from graphkb.ingest.settings import Settings
from graphkb.media_index import MediaFile, MediaIndex
from graphkb.models.devices import describe
from graphkb.store.claim import Claim
from graphkb.store.connection import Address, Connection
from graphkb.store.store import Store

Entries = list[tuple[str, MediaFile]]


class Reach(NamedTuple):
    version: str
    store_error: str | None
    sizes: list[int | None]  # of each path: 0 for a folder, and None if it cannot be read


def reach(address: Address, paths: list[Path]) -> Reach:
    """What this machine can see."""
    connection, store_error = Connection(address), None
    try:
        if not connection.holds_store():
            store_error = f"The Neo4j that it finds at {address.uri} is another one."
    except StoreError as error:
        store_error = str(error)
    finally:
        connection.close()
    sizes = [path.stat().st_size * path.is_file() if os.access(path, os.R_OK) else None for path in paths]
    return Reach(version("surgical-graphkb"), store_error, sizes)


def media_entries(store: Store, video: str) -> Entries:
    stored = store.snapshot().find_video(video)
    return [(part.hash, entry) for part in (stored.parts if stored else []) if (entry := store.media.get(part.hash))]


class RemoteWorker:
    def __init__(self, address: Address) -> None:
        self._store = Store(address=address)
        self._worker = Worker(self._store)

    def load(self, settings: Settings) -> str:
        predictor = self._worker.predictor(settings)
        return f"the {predictor.name} model on {describe(predictor.device)}"

    def ping(self) -> None:
        """Ray runs this beside a job, if the process can run anything."""

    def run(self, claim: Claim, known: Entries) -> Entries:
        """Where the video's files are belongs in the caller's home, so that comes and goes with the job."""
        with tempfile.TemporaryDirectory() as home:
            self._store.media = MediaIndex(Path(home))
            self._store.media.put_all(known)
            self._worker.run(claim)
            return media_entries(self._store, claim.video)
