"""From a question to a template and its slots."""

import re
from typing import Any, NamedTuple

from graphkb.errors import InputError
from graphkb.qa.language.lexicon import Lexicon
from graphkb.qa.language.templates import Scope, Template, templates

LONGEST_QUESTION = 500
_PAST = re.compile(r"\b(was|were|did)\b", re.IGNORECASE)


class Parse(NamedTuple):
    tokens: list[str]
    time: float | None  # named in the question
    template: Template | None
    slots: dict[str, Any]


def parse(question: str, lexicon: Lexicon, at_a_frame: bool = False) -> Parse:
    """at_a_frame: the caller gave a time, so a wording that fits a frame and an operation means the frame."""
    tokens = lexicon.tokens(question)
    hints = {token[2:] for token in tokens if token.startswith("S:")}
    text, time = " ".join(token for token in tokens if not token.startswith("S:")), None
    if match := re.search(r"\bat (?:time |second )?[TN]:(\S+)(?: (second|minute))?", text):
        time = float(match[1]) * (60 if match[2] == "minute" else 1)
        text = text[: match.start()] + text[match.end() :]
    tokens = text.split()
    scopes: list[Scope] = ["operation", "cohort", "frame"]
    if "frame" in hints or time is not None:
        scopes = ["frame"]
    elif hints:
        scopes = ["cohort"] if "cohort" in hints else ["operation", "cohort"]
    elif at_a_frame and not _PAST.search(question):
        scopes = ["frame", "operation", "cohort"]
    for scope in scopes:
        for template in templates(scope):
            if (slots := template.match(tokens)) is not None:
                return Parse(tokens, time, template, slots)
    return Parse(tokens, time, None, {})


def check_length(question: str) -> None:
    if not 0 < len(question.strip()) <= LONGEST_QUESTION:
        raise InputError(f"A question has 1 to {LONGEST_QUESTION} characters.")
