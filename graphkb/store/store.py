"""The store as the rest of graphkb uses it."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from neo4j import ManagedTransaction
from neo4j.exceptions import DatabaseUnavailable

from graphkb import paths
from graphkb.errors import StoreError
from graphkb.media_index import MediaIndex
from graphkb.procedures import Procedure
from graphkb.store import catalogue, schema
from graphkb.store.catalogue import Catalogue
from graphkb.store.claim import Claim
from graphkb.store.connection import Address, Connection, StoreReadOnly
from graphkb.store.jobs import JobQueue
from graphkb.store.local import LocalServer
from graphkb.store.snapshot import Snapshot
from graphkb.store.writing import migration
from graphkb.store.writing.update import Update, delete_video

Result = TypeVar("Result")
READ_ATTEMPTS = 25  # under load, a request can take as long as a small import, and lose the race several times
_REVISION = "MATCH (s:GraphKB) RETURN s.revision"
_VIDEO_REVISIONS = "MATCH (v:Video) RETURN v.key, v.revision"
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
        self._may_write = True
        self._video_revisions: dict[str, str] = {}
        try:
            self._prepare()
            self.jobs.fail_the_dead()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.connection.close()

    def update(self, claim: Claim | None = None, procedure: Procedure | None = None) -> Update:
        return Update(self.connection, claim, procedure)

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
        revision = self.connection.read(_REVISION)
        with self._refreshing:
            if revision != self._revision:
                self._refresh()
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
                return migration.prepare(self.connection)
            except StoreError as error:  # a server listens a moment before its database is up
                if not isinstance(error.__cause__, DatabaseUnavailable) or time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    def _refresh(self) -> None:
        """Neo4j lets a reader see half of a commit, so this waits for the lock that every change holds."""

        def under_lock(transaction: ManagedTransaction) -> None:
            revision = transaction.run(f"{schema.TAKE_TURNS} RETURN s.revision").values()
            self._catalogue, self._video_revisions = self._read(lambda *a, **k: transaction.run(*a, **k).values())
            self._revision = revision

        if self._may_write:
            try:
                return self.connection.transact(under_lock)
            except StoreReadOnly:
                self._may_write = False
        # Without the lock, the same catalogue must be read twice running.
        earlier = None
        for _ in range(READ_ATTEMPTS):
            revision, (found, revisions) = self.connection.read(_REVISION), self._read(self.connection.read)
            if earlier == (earlier := (revision, found.by_key)):
                self._catalogue, self._video_revisions, self._revision = found, revisions, revision
                return
        raise StoreError(KEPT_CHANGING)

    def _read(self, query: Callable[..., list[list[Any]]]) -> tuple[Catalogue, dict[str, str]]:
        """Read again only the videos that changed."""
        revisions: dict[str, str] = dict(map(tuple, query(_VIDEO_REVISIONS)))
        stale = [key for key in revisions if revisions[key] != self._video_revisions.get(key)]
        if not stale and len(revisions) == len(self._video_revisions):
            return self._catalogue, revisions
        videos = {key: video for key, video in self._catalogue.by_key.items() if key in revisions}
        videos |= {key: catalogue.video_from(*row) for key, *row in query(catalogue.VIDEOS, keys=stale)}
        return Catalogue(videos, (catalogue.procedure_from(text) for (text,) in query(catalogue.PROCEDURES))), revisions
