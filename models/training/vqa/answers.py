"""An answer as one string: a class of the baselines, and what scoring compares."""

from typing import Any

DECLINE = "(declined)"


def answer_key(answer: Any) -> str:
    """A list is right in any order, and a list of one is that one."""
    if answer is None:
        return DECLINE
    return ", ".join(sorted(map(str, answer))) if isinstance(answer, list) else str(answer)
