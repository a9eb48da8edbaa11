"""Which operations are held out. The public sets share operations, so ids here are common to all of them."""

from typing import Literal

Split = Literal["train", "validation", "test"]


def cholec80(number: int) -> str:
    return f"cholec80-{number:02d}"


def m2cai16(number: int) -> str:
    return cholec80(66 + number)


def endoscapes(number: int) -> str:
    return m2cai16(5) if number == 4 else f"endoscapes-{number:03d}"


_TEST = {*map(cholec80, (73, 20, 48)), *map(endoscapes, range(141, 162))}
_VALIDATION = {*map(cholec80, (75, 55)), *map(endoscapes, range(121, 141))}


def split_of(operation: str) -> Split:
    return "test" if operation in _TEST else "validation" if operation in _VALIDATION else "train"
