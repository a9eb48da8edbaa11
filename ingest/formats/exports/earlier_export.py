"""Telling an earlier export, which a new one may replace, from a user's other files."""

import filecmp
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphkb.errors import InputError
from graphkb.files import digest_of, is_stream, make_folder
from graphkb.ingest.media.overlay import encode

_TABLES = """
CREATE TABLE IF NOT EXISTS files (digest, format, PRIMARY KEY (digest, format)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS pictures (media, name, digest, start, end, PRIMARY KEY (media, name, digest)) WITHOUT ROWID;
"""
_HEAD = 2**16  # bytes


class Shown(NamedTuple):
    """An exported picture, and its time on the clock of the media file that it came from."""

    media: str
    name: str
    digest: str
    start: float
    end: float


class Ledger:
    """The digest of each file that an export wrote. It holds no paths, so an export that was moved is still known."""

    def __init__(self, database: sqlite3.Connection, format: str) -> None:
        self._database, self._format = database, format
        self._files: list[str] = []
        self._pictures: list[Shown] = []

    def admit(self, new: Path, path: Path) -> str:
        """Refuses unless new may take the place of path with no loss. Returns its digest."""
        if _has_content(path) and not filecmp.cmp(new, path, shallow=False) and not self.has(path):
            raise InputError(
                f"{path} exists, and is not an earlier export of {self._format} that graphkb knows to be unchanged. "
                "Choose another place, or remove it."
            )
        self._files.append(digest_of(new))
        return self._files[-1]

    def has(self, path: Path) -> bool:
        query = "SELECT 1 FROM files WHERE digest = ? AND format = ?"
        return bool(self._database.execute(query, (digest_of(path), self._format)).fetchall())

    def add_picture(self, picture: Shown) -> None:
        self._pictures.append(picture)

    def save(self) -> None:
        """Call it before the files take their places, so that a killed export leaves none that is unknown."""
        with self._database as database:
            rows = [(digest, self._format) for digest in self._files]
            database.executemany("INSERT OR IGNORE INTO files VALUES (?, ?)", rows)
            database.executemany("INSERT OR IGNORE INTO pictures VALUES (?, ?, ?, ?, ?)", self._pictures)

    def media(self) -> list[str]:
        return [media for (media,) in self._database.execute("SELECT DISTINCT media FROM pictures")]

    def pictures_of(self, media: str) -> list[Shown]:
        return [Shown(*row) for row in self._database.execute("SELECT * FROM pictures WHERE media = ?", (media,))]


@contextmanager
def open_ledger(home: Path, format: str) -> Iterator[Ledger]:
    path = home / "exports" / "written.sqlite"
    make_folder(path.parent)
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            database.executescript(_TABLES)
            yield Ledger(database, format)
    except sqlite3.Error as error:
        raise InputError(f"Cannot use {path}, which lists earlier exports: {error}.") from error


def check_is_backup(path: Path) -> None:
    """Nobody writes or edits a backup by hand, so its opening tells enough."""
    if _has_content(path):
        try:
            opening = zlib.decompressobj(wbits=31).decompress(_head(path), 100)
        except zlib.error:
            opening = b""
        if not opening.startswith(b'{"graphkb_backup":'):
            raise InputError(
                f"{path} exists, and is not an earlier export of store. Choose another place, or remove it."
            )


def has_our_header(picture: Path) -> bool:
    """For pictures that no ledger lists, such as those of earlier releases."""
    return picture.is_file() and _head(picture).startswith(_picture_opening())


def _has_content(path: Path) -> bool:
    return path.is_file() and not is_stream(path) and path.stat().st_size > 0


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD)


@cache
def _picture_opening() -> bytes:
    """Our JPEGs all have the same header and quantisation tables, up to the marker that gives their size."""
    return encode(np.zeros((1, 1, 3), np.uint8)).partition(b"\xff\xc0")[0]
