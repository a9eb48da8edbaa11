"""Telling an earlier export, which a new one may replace, from a user's other files."""

import re
import zlib
from functools import cache
from pathlib import Path

import numpy as np

from graphkb.errors import InputError
from graphkb.files import is_stream
from graphkb.ingest.formats.exports import coco, timelines
from graphkb.ingest.media.overlay import encode

_OPENINGS = {
    "scenes": rb'\{"video": "[^\n]*"source": [^\n]*"objects": ',
    **{name: ",".join(columns).encode() + rb"(,kind)?\r?\n" for name, columns in timelines.COLUMNS.items()},
    "coco": re.escape(coco.OPENING.encode()),
    "ssg-vqa": rb'\{"scenes": \[',
    "store": rb'\{"graphkb_backup":',
}
_HEAD = 2**16  # bytes


def check_replaceable(path: Path, format: str) -> None:
    if path.is_file() and not is_stream(path) and path.stat().st_size and not is_export(path, format):
        raise InputError(
            f"{path} exists, and is not an earlier export of {format}. Choose another place, or remove it."
        )


def is_export(path: Path, format: str) -> bool:
    with path.open("rb") as file:
        head = file.read(_HEAD)
    if format == "pictures":
        return head.startswith(_picture_opening())
    if format == "store":
        try:
            head = zlib.decompressobj(wbits=31).decompress(head, 100)
        except zlib.error:
            return False
    return bool(re.match(_OPENINGS[format], head))


@cache
def _picture_opening() -> bytes:
    """Our JPEGs all have the same header and quantisation tables, up to the marker that gives their size."""
    return encode(np.zeros((1, 1, 3), np.uint8)).partition(b"\xff\xc0")[0]
