"""SSG-VQA's question files, and the two words that mean something else in them."""

import re
from typing import Any, NamedTuple

SOURCE = "ssg-vqa"
LIST_QUESTIONS = {
    "list_anatomy": "Which anatomical structures are present?",
    "list_instruments": "Which tools are present?",
}


class Line(NamedTuple):
    question: str
    answer: str
    family: str | None  # None for the fixed wordings
    asks: str | None = None
    relation: str = "NA"


def in_our_words(question: str) -> str:
    """Their "within" is our "containing", and their "horizontal" follows an edge one way."""
    question = re.sub(r"\bwithin\b", "containing", question, flags=re.IGNORECASE)
    return re.sub(r"\bhorizontal\b", "horizontal from", question, flags=re.IGNORECASE)


def presupposes(question: str) -> bool:
    """Whether it is one of their wordings that take it for granted that the object exists."""
    return bool(re.match(r"\s*(there is|the |what (name|color|type) is|what is the (name|color) of)", question, re.I))


def in_their_words(question: str) -> str:
    return question.replace(" containing ", " within ")


def read_line(line: str) -> Line:
    question, answer, *rest = (part.strip() for part in line.split("|"))
    return (
        Line(question, answer, rest[0].removesuffix(".json"), *rest[1:])
        if len(rest) == 3
        else Line(question, answer, None)
    )


def answer_text(answer: Any) -> str:
    return ", ".join(answer) if isinstance(answer, list) else str(answer)


def write_line(question: str, answer: Any, family: str, asks: str | None, relation: str) -> str:
    fields = [in_their_words(question), answer_text(answer)]
    return "|".join(fields if family == "fixed" else [*fields, f"{family}.json", str(asks), relation])
