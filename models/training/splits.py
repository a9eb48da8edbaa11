"""Which operations are held out. The public sets share operations, so ids here are common to all of them."""

import logging
import re
from collections.abc import Collection, Iterable
from typing import Literal

from graphkb.models.checkpoint import Card
from graphkb.names import check_known
from graphkb.records import id_from, natural_order, video_key

log = logging.getLogger(__name__)
_VALIDATION_EVERY = 5  # operations
Split = Literal["train", "validation", "test"]


def cholec80(number: int) -> str:
    return f"cholec80-{number:02d}"


def m2cai16(number: int) -> str:
    return cholec80(66 + number)


def endoscapes(number: int) -> str:
    return m2cai16(5) if number == 4 else f"endoscapes-{number:03d}"


def operation_of(video: str) -> str:
    """One name for an operation: video07, VID07 and the clip VID07_120 are all cholec80-07."""
    number = re.fullmatch(r"vid(\d+)(_\d+)?", video_key(id_from(video)))
    return cholec80(int(number[1])) if number else video


def key_of(name: str) -> str:
    return video_key(id_from(operation_of(name)))


def names_of(operation: str) -> set[str]:
    """In a user's set, an operation is a path, any part of which may be its video's id."""
    return set(map(key_of, [operation, *operation.split("/")]))


PUBLIC = frozenset({*map(cholec80, range(1, 121)), *map(endoscapes, range(1, 202))})
DEMONSTRATION = cholec80(15)  # the demo's clip, which the shipped weights must not have seen
_TEST = {DEMONSTRATION, *map(cholec80, (73, 20, 48)), *map(endoscapes, range(141, 162))}
_VALIDATION = {*map(cholec80, (75, 55)), *map(endoscapes, range(121, 141))}


def split_of(operation: str) -> Split:
    return "test" if operation in _TEST else "validation" if operation in _VALIDATION else "train"


def for_validation(operations: Iterable[str]) -> list[str]:
    ordered = sorted(set(operations), key=natural_order)
    kept = ordered[::-_VALIDATION_EVERY]
    log.info("Kept for validation, of %d operations: %s.", len(ordered), some(kept))
    return kept


def held_out(typed: Iterable[str], operations: Iterable[str]) -> frozenset[str]:
    """The operations that a user names. A name that fits none is an error, or a slip would leave one in training."""
    known, found = {operation: names_of(operation) for operation in operations}, set()
    for name in filter(None, (part.strip() for words in typed for part in words.split(","))):
        meanings = {key_of(name), *([cholec80(int(name))] if name.isdecimal() else [])}
        fitting = [operation for operation, names in known.items() if names & meanings]
        found.update(fitting or [check_known(name, known, "operation")])
    return frozenset(found)


def has_seen(card: Card, operation: str) -> bool:
    return any(key_of(operation) in names_of(seen) for seen in card.training_operations)


def warn_if_seen(hold_out: Collection[str], card: Card, who: str) -> None:
    if leaked := sorted(name for name in hold_out if has_seen(card, name)):
        log.warning(
            "%s trained on %s, so the new model is not free of them. Its card lists them, and `graphkb eval` says so.",
            *(who, some(leaked)),
        )


def some(names: list[str]) -> str:
    return ", ".join(names[:12]) + ", ..." * (len(names) > 12)
