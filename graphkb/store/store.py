"""The store as the rest of graphkb uses it."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from neo4j import ManagedTransaction
from neo4j.exceptions import DatabaseUnavailable

from graphkb import paths
from graphkb.errors import StoreError
from graphkb.media_index import MediaIndex
from graphkb.store import catalogue, schema
from graphkb.store.claim import Claim
from graphkb.store.connection import Address, Connection
from graphkb.store.jobs import JobQueue
from graphkb.store.local import LocalServer
from graphkb.store.snapshot import Catalogue, Snapshot
from graphkb.store.update import Update, delete_video

Result = TypeVar("Result")
READ_ATTEMPTS = 25  # under load, a request can take as long as a small import, and lose the race several times
KEPT_CHANGING = "A run was replaced while it was being read. Try again."


class Store:
    def __init__(self, home: Path | None = None, address: Address | None = None) -> None:
        """Connect to the server that NEO4J_URI names, or else to the home's own, starting it if need be."""
        home = home or paths.home()
        self.media = MediaIndex(home)
        self.connection = Connection(address or Address.from_environment() or Address.of(LocalServer(home)))
        self.jobs = JobQueue(self.connection, home)
        self._refreshing = threading.Lock()
        self._catalogue = Catalogue({})
        self._revision: object = None
        self._video_revisions: dict[str, str] = {}
        try:
            self._prepare()
            self.jobs.fail_the_dead()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.connection.close()

    def update(self, claim: Claim | None = None) -> Update:
        return Update(self.connection, self.snapshot, claim)

    def delete(self, video_id: str) -> None:
        """Remove a video and all that came from it. Its media file itself is left alone."""
        snapshot = self.snapshot()
        video = snapshot.find_video(video_id)
        had_jobs = self.jobs.forget(video_id)
        if not delete_video(self.connection, video_id) and not had_jobs:
            snapshot.video(video_id)  # raises, with suggestions
        self.forget_unused_media([part.hash for part in video.parts] if video else [])

    def forget_unused_media(self, hashes: list[str]) -> None:
        used = {part.hash for video in self.snapshot().videos for part in video.parts}
        for unused in set(hashes) - used:
            self.media.forget(unused)

    def snapshot(self) -> Snapshot:
        revision = self.connection.read("MATCH (s:GraphKB) RETURN s.revision")
        with self._refreshing:
            if revision != self._revision:
                self.connection.transact(self._refresh)
            return Snapshot(self.connection, self._catalogue, self.jobs)

    def read(self, work: Callable[[Snapshot], Result]) -> Result:
        """Run work on a snapshot, and again on a fresh one if a run that it read was replaced meanwhile."""
        for _ in range(READ_ATTEMPTS):
            snapshot = self.snapshot()
            try:
                result = work(snapshot)
            except Exception:
                if snapshot.is_intact():
                    raise
            else:
                if snapshot.is_intact():
                    return result
        raise StoreError(KEPT_CHANGING)

    def stream(self, work: Callable[[Snapshot], Iterable[Result]]) -> Iterator[Result]:
        """Like `read`, for output that cannot be taken back: it fails instead of starting again."""
        snapshot = self.snapshot()
        yield from work(snapshot)
        if not snapshot.is_intact():
            raise StoreError(KEPT_CHANGING)

    def _prepare(self) -> None:
        deadline = time.monotonic() + 60
        while True:
            try:
                return schema.prepare(self.connection)
            except StoreError as error:  # a server listens a moment before its database is up
                if not isinstance(error.__cause__, DatabaseUnavailable) or time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    def _refresh(self, transaction: ManagedTransaction) -> None:
        """Read again only the videos that changed."""
        # Neo4j lets a reader see half of a commit, so this waits for the lock that every change holds.
        locked = transaction.run(f"{schema.TAKE_TURNS} RETURN s.revision").values()
        revisions = {row[0]: row[1] for row in transaction.run("MATCH (v:Video) RETURN v.key, v.revision")}
        stale = [key for key in revisions if revisions[key] != self._video_revisions.get(key)]
        if stale or len(revisions) != len(self._video_revisions):
            videos = {key: video for key, video in self._catalogue.by_key.items() if key in revisions}
            for key, *row in transaction.run(catalogue.VIDEOS, keys=stale):
                videos[key] = catalogue.video_from(*row)
            self._catalogue, self._video_revisions = Catalogue(catalogue.in_order(videos)), revisions
        self._revision = locked
