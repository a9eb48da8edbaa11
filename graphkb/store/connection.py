"""Which Neo4j to use, and a connection whose failures name their cause."""

import logging
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import neo4j
from neo4j import exceptions

from graphkb import cores
from graphkb.errors import StoreError, StoreUnreachable
from graphkb.store import full_disk
from graphkb.store.local import USERNAME, DiskFull, Failure, LocalServer

# The driver logs each retry; the error that ends them says all that a user needs.
logging.getLogger("neo4j").addHandler(logging.NullHandler())
Item = TypeVar("Item")
Result = TypeVar("Result")
_QUERIES_AT_ONCE = min(4, cores.granted())  # for one request
_FAILURE = "SHOW DATABASE neo4j YIELD statusMessage, currentStatus WHERE statusMessage <> ''"
_MOST_RESTARTS = 2  # for one read: the second is after the log has been mended
_REFUSED_WRITES = ("ForbiddenOnReadOnlyDatabase", "WriteOnReadOnlyAccessDatabase", "Security.Forbidden")


class StoreReadOnly(StoreError):
    """The account or the database allows no writes."""


@dataclass(frozen=True)
class Address:
    uri: str
    username: str
    password: str = field(repr=False)
    database: str | None
    password_origin: str
    home: str | None = None  # of graphkb's own server

    @classmethod
    def from_environment(cls) -> "Address | None":
        if not (uri := os.environ.get("NEO4J_URI")):
            return None
        username, password = os.environ.get("NEO4J_USERNAME", USERNAME), os.environ.get("NEO4J_PASSWORD", "")
        database = os.environ.get("NEO4J_DATABASE") or None
        return cls(uri, username, password, database, "Check NEO4J_USERNAME and NEO4J_PASSWORD.")

    @classmethod
    def of(cls, server: LocalServer) -> "Address":
        server.start()
        origin = f"Delete {server.password_file}, and the next command sets a new password."
        return cls(
            str(server.uri),
            USERNAME,
            server.password_file.read_text().strip(),
            "neo4j",
            origin,
            str(server.folder.parent),
        )


class Connection:
    def __init__(self, address: Address) -> None:
        self.address = address
        try:
            self._driver = neo4j.GraphDatabase.driver(
                address.uri,
                auth=(address.username, address.password),
                telemetry_disabled=True,
                notifications_min_severity="OFF",
                max_connection_pool_size=max(100, 50 * _QUERIES_AT_ONCE),
                connection_timeout=8,
                liveness_check_timeout=5,  # so that a restart of Neo4j costs a long-lived process no request
                connection_acquisition_timeout=15,
                max_transaction_retry_time=10,
            )
        except (exceptions.ConfigurationError, ValueError) as error:
            raise StoreError(f"NEO4J_URI should look like bolt://host:7687. {error}") from error
        # In a cluster, this makes every read see the writes before it.
        self._bookmarks = neo4j.GraphDatabase.bookmark_manager()
        self._has_answered = False
        self._server = LocalServer(Path(address.home)) if address.home else None
        self.waiting_threads: set[int] = set()

    def close(self) -> None:
        self._driver.close()

    @property
    def bookmarks(self) -> list[str]:
        """For another process, whose reads must see this one's writes."""
        return list(self._bookmarks.get_bookmarks())

    def follow(self, bookmarks: list[str]) -> None:
        self._bookmarks.update_bookmarks(self.bookmarks, bookmarks)

    def holds_store(self) -> bool:
        """Whether graphkb has set this database up. If Neo4j does not answer, it raises without trying again."""
        with self.session(neo4j.READ_ACCESS) as session:
            return bool(session.run("MATCH (s:GraphKB) RETURN s.version").values())

    @contextmanager
    def session(self, mode: str = neo4j.WRITE_ACCESS, fetch_size: int = -1) -> Iterator[neo4j.Session]:
        address = self.address
        try:
            self.waiting_threads.add(threading.get_ident())
            with self._driver.session(
                database=address.database,
                default_access_mode=mode,
                bookmark_manager=self._bookmarks,
                fetch_size=fetch_size,
            ) as session:
                yield session
        except exceptions.AuthError as error:
            raise StoreError(f"Neo4j refused the username or password. {address.password_origin}") from error
        except (exceptions.ServiceUnavailable, exceptions.SessionExpired) as error:
            raise StoreUnreachable(f"Cannot reach Neo4j at {address.uri}. Is it running?") from error
        except exceptions.Neo4jError as error:
            if (error.code or "").endswith(_REFUSED_WRITES):
                raise StoreReadOnly("The store is read-only for this account, so nothing was changed.") from error
            if self._server and _may_be_failure(error):
                failure, folder = self._failure(), self._server.folder
                if full_disk.is_cause_of(f"{error.message} {failure}") or full_disk.is_full(folder):
                    raise DiskFull(folder) from error
            raise StoreError(f"Neo4j reports: {error.message}") from error
        except exceptions.DriverError as error:
            raise StoreError(f"Cannot use Neo4j at {address.uri}: {error}") from error
        except Exception as error:
            # Ctrl-C in the middle of a reply breaks the driver's clean-up, whose error would then hide it.
            earlier = error.__context__
            while isinstance(earlier, Exception):
                earlier = earlier.__context__
            if isinstance(earlier, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            raise
        finally:
            self.waiting_threads.discard(threading.get_ident())

    def read(self, cypher: str, **parameters: Any) -> list[list[Any]]:
        """It is run again if Neo4j or a cluster's member restarts. graphkb's own is restarted if it has failed."""
        for restarts in range(_MOST_RESTARTS):
            try:
                return self._read(cypher, parameters)
            except StoreError as error:
                if not (self._server and self._has_failed(error.__cause__)):
                    raise
            self._server.recover(self._failure, has_restarted=restarts > 0)
            self._has_answered = True
        return self._read(cypher, parameters)

    def _read(self, cypher: str, parameters: dict[str, Any]) -> list[list[Any]]:
        with self.session(neo4j.READ_ACCESS) as session:
            try:  # first without a transaction function, which costs another round trip
                rows = session.run(cypher, parameters).values()
            except (exceptions.Neo4jError, exceptions.DriverError) as error:
                never_there = isinstance(error, exceptions.ServiceUnavailable) and not self._has_answered
                if never_there or not error.is_retryable() or self._has_failed(error):
                    raise
                rows = session.execute_read(lambda transaction: transaction.run(cypher, parameters).values())
        self._has_answered = True
        return rows

    def write(self, cypher: str, **parameters: Any) -> list[list[Any]]:
        return self.transact(lambda transaction: transaction.run(cypher, parameters).values())

    def transact(self, work: Callable[[neo4j.ManagedTransaction], Result]) -> Result:
        """Run work in one write transaction. It is run again after a deadlock or a lost connection."""
        with self.session() as session:
            return session.execute_write(work)

    def _has_failed(self, error: BaseException | None) -> bool:
        return bool(self._server and _may_be_failure(error) and self._failure())

    def _failure(self) -> Failure | None:
        with (
            suppress(exceptions.Neo4jError, exceptions.DriverError),
            self._driver.session(database="system") as session,
        ):
            for message, status in session.run(_FAILURE).values():
                return Failure(message, had_opened=status == "online")
        return None


def _may_be_failure(error: BaseException | None) -> bool:
    return isinstance(error, exceptions.DatabaseError | exceptions.DatabaseUnavailable)


def in_parts(read: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]) -> list[Result]:
    """Split a long scan over several queries, since Neo4j Community gives each one a single core."""
    if len(items) <= _QUERIES_AT_ONCE:
        return read(items)
    size = -(-len(items) // _QUERIES_AT_ONCE)
    with ThreadPoolExecutor(_QUERIES_AT_ONCE) as pool:
        parts = pool.map(read, (items[first : first + size] for first in range(0, len(items), size)))
        return [result for part in parts for result in part]
