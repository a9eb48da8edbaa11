"""Which operations are held out. The public sets share operations, so ids here are common to all of them."""

import re
from typing import Literal

from graphkb.records import id_from, video_key

Split = Literal["train", "validation", "test"]


def cholec80(number: int) -> str:
    return f"cholec80-{number:02d}"


def m2cai16(number: int) -> str:
    return cholec80(66 + number)


def endoscapes(number: int) -> str:
    return m2cai16(5) if number == 4 else f"endoscapes-{number:03d}"


def operation_of(video: str) -> str:
    """One name for an operation: video07, VID07 and the clip VID07_120 are all cholec80-07."""
    key = video_key(id_from(video))
    number = re.fullmatch(r"vid(\d+)(_\d+)?", key)
    return cholec80(int(number[1])) if number else key


def names_of(operation: str) -> set[str]:
    """In a user's set, an operation is a path, any part of which may be its video's id."""
    return set(map(operation_of, [operation, *operation.split("/")]))


_TEST = {*map(cholec80, (73, 20, 48)), *map(endoscapes, range(141, 162))}
_VALIDATION = {*map(cholec80, (75, 55)), *map(endoscapes, range(121, 141))}


def split_of(operation: str) -> Split:
    return "test" if operation in _TEST else "validation" if operation in _VALIDATION else "train"
