"""From a question to a template and its slots."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

from graphkb.errors import InputError
from graphkb.qa.language.lexicon import MOST_READINGS, Lexicon, Reading, meanings
from graphkb.qa.language.templates import Scope, Template, fixed_words, templates

LONGEST_QUESTION = 500
_PAST = re.compile(r"\b(was|were|did)\b", re.IGNORECASE)


class Parse(NamedTuple):
    tokens: list[str]
    time: float | None  # named in the question
    template: Template | None
    slots: dict[str, Any]


class _Placed(NamedTuple):
    tokens: list[str]  # less those that only give the time or the scope
    time: float | None
    scopes: list[Scope]


def parse(question: str, lexicon: Lexicon, at_a_frame: bool = False) -> Parse:
    """at_a_frame: the caller gave a time, so a wording that fits a frame and an operation means the frame."""
    prefers_frame, likeliest = at_a_frame and not _PAST.search(question), None
    for meaning in meanings(lexicon.read(question)):
        variants = [_placed(tokens, prefers_frame) for tokens in _variants(meaning)]
        likeliest = likeliest or variants[0]
        for scope in variants[0].scopes:
            fitting = [variant for variant in variants if scope in variant.scopes]
            for template in templates(scope):
                for tokens, time, _ in fitting:
                    if (slots := template.match(tokens, lexicon.vocabulary)) is not None:
                        return Parse(tokens, time, template, slots)
    assert likeliest
    return Parse(likeliest.tokens, likeliest.time, None, {})


def _variants(meaning: Sequence[tuple[Reading, Reading]]) -> Iterator[list[str]]:
    """A name that is also one of the templates' own words, as in "20 clips of", may be meant as either."""
    choices = ([name, plain] if name and is_fixed(plain) else [name or plain] for plain, name in meaning)
    return ([token for part in parts for token in part] for parts in islice(product(*choices), MOST_READINGS))


def is_fixed(plain: Reading) -> bool:
    return all(":" in token or token in fixed_words() for token in plain)


def _placed(tokens: list[str], prefers_frame: bool) -> _Placed:
    hints = {token[2:] for token in tokens if token.startswith("S:")}
    text, time = " ".join(token for token in tokens if not token.startswith("S:")), None
    if match := re.search(r"\bat (?:time |second )?[TN]:(\S+)(?: (second|minute))?", text):
        time = float(match[1]) * (60 if match[2] == "minute" else 1)
        text = text[: match.start()] + text[match.end() :]
    scopes: list[Scope] = ["operation", "cohort", "frame"]
    if "frame" in hints or time is not None:
        scopes = ["frame"]
    elif hints:
        scopes = ["cohort"] if "cohort" in hints else ["operation", "cohort"]
    elif prefers_frame:
        scopes = ["frame", "operation", "cohort"]
    return _Placed(text.split(), time, scopes)


def check_length(question: str) -> None:
    if not 0 < len(question.strip()) <= LONGEST_QUESTION:
        raise InputError(f"A question has 1 to {LONGEST_QUESTION} characters.")
