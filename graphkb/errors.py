"""Failures that a user can act on. Every front shows their message and no traceback."""


class GraphKBError(Exception):
    """The base of every expected failure."""


class InputError(GraphKBError):
    """A file, option or query is wrong."""


class NotFoundError(InputError):
    """A video, run or frame is not in the store."""


class StoreError(GraphKBError):
    """Neo4j cannot be fetched, started, reached or used."""
