"""Failures that a user can act on. Every front shows their message and no traceback."""


class GraphKBError(Exception):
    """The base of every expected failure."""


class InputError(GraphKBError):
    """A file, option or query is wrong."""


class MediaError(InputError):
    """A media file cannot be used. Its name may identify a patient, so the cause is also kept without it."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.name, self.cause = name, cause

    def __str__(self) -> str:
        return f"{self.name}: {self.cause}"


class NotFoundError(InputError):
    """A video, run or frame is not in the store."""


class StoreError(GraphKBError):
    """Neo4j cannot be fetched, started, reached or used."""


class StoreUnreachable(StoreError):
    """Neo4j does not answer, even after retries."""
