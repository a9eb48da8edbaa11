"""Spelling and checking the names that users type."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from graphkb.errors import InputError


@lru_cache(4096)
def snake_case(text: str) -> str:
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", text).casefold()).strip("_")


def squashed(text: str) -> str:
    """The same for `SpecimenBag`, `specimen-bag` and `specimen bag`."""
    return snake_case(text).replace("_", "")


def suggestions(word: str, known: Iterable[str]) -> list[str]:
    return difflib.get_close_matches(word, list(known), 3, 0.7)


def check_known(name: str, known: Iterable[str], what: str) -> str:
    names = sorted(known)
    if name in names:
        return name
    near = suggestions(name, names)
    hint = f"Did you mean {' or '.join(near)}?" if near else f"Known: {', '.join(names[:30]) or 'none'}."
    raise InputError(f"There is no {what} '{name}'. {hint}")
