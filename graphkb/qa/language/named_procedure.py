"""The procedure that a question names."""

import re
from collections.abc import Mapping

from graphkb.analysis.cohort import ALL_PROCEDURES
from graphkb.names import snake_case
from graphkb.procedures import Procedure
from graphkb.store.catalogue import Catalogue

_WITHIN = r"(?:in|across|among|amongst|for|over) +(?:(?:all|of|the|our|my) +)*"
_CASES = r" +(?:cases|videos|operations|procedures|surgeries|ops)"
_EXCEPTED = re.compile(
    r"\b(ex(clu|cept)\w*|outside|other|others|non|not|no|but|besides?|apart|aside|without|minus|ignor\w+|omit\w*|out"
    r"|leav\w+|drop\w*|skip\w*|remov\w+|bar|save|unlike|than|versus|vs|against|compared|rather|instead)\b"
    r"[\W_]*(?:(?:of|from|to|with|for|in|all|the|our|my|any) +)*$",
    re.I,
)
_ALL = re.compile(r"\b(?:in|across|among|for|over|pooling) +(?:all (?:the +)?|both +|every +)procedures?\b", re.I)


def take_procedure(catalogue: Catalogue, question: str) -> tuple[str, str | None]:
    """Lift "in appendectomy cases" or "across all procedures" out of a question that names just one of them."""
    found = _mentions(catalogue.procedures, question)
    if not found:
        question, pooled = _ALL.subn(" ", question)
        return question, ALL_PROCEDURES if pooled else None
    (name, match), *others = found
    is_plural = match["plural"] or match["cases"]
    # A phase may have its procedure's name.
    if (
        others
        or _EXCEPTED.search(question[: match.start()])
        or _ALL.search(question)
        or not (is_plural or (match["within"] and name not in catalogue.vocabulary.phases))
    ):
        return question, None
    return f"{question[: match.start()]} {'' if match['within'] else 'cases'} {question[match.end() :]}", name


def names_a_procedure(catalogue: Catalogue, question: str) -> bool:
    return any(name not in catalogue.vocabulary.phases for name, _ in _mentions(catalogue.procedures, question))


def _mentions(procedures: Mapping[str, Procedure], question: str) -> list[tuple[str, re.Match[str]]]:
    found: list[tuple[str, re.Match[str]]] = []
    typed = snake_case(question)
    spellings = [(snake_case(word), name) for name, each in procedures.items() for word in (name, *each.words)]
    # The longest first: "open appendectomy" is no mention of "appendectomy".
    for spelling, name in sorted(spellings, key=lambda pair: -len(pair[0])):
        if spelling and spelling[:-1] in typed:
            stem = spelling.removesuffix("ies") if spelling.endswith("ies") else spelling.removesuffix("y")
            ending = "(?:(?P<plural>s))?" if stem == spelling else "(?:y|(?P<plural>ies))"
            words = stem.replace("_", r"[\W_]+")
            pattern = rf"\b(?P<within>{_WITHIN})?{words}{ending}(?P<cases>{_CASES})?\b"
            for match in re.finditer(pattern, question, re.I):
                if not any(match.start() < other.end() and other.start() < match.end() for _, other in found):
                    found.append((name, match))
    return found
