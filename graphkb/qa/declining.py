"""Why a question that fits no template gets no answer."""

import re
from functools import cache

from graphkb import vocabulary
from graphkb.qa.answer import Answer
from graphkb.qa.lexicon import Lexicon, words
from graphkb.qa.templates import templates

_JUDGEMENT = "That is a clinical judgement. graphkb is a research tool, and reports only what is labelled or detected."
_RULES = (
    (
        r"\b(cvs|critical view)\b",
        "The critical view of safety is a rater's judgement. It cannot be inferred from boxes, and graphkb stores "
        "no such rating.",
    ),
    (
        r"\b(injur\w+|complications?|safe(ly)?|unsafe|should|correct(ly)?|diagnos\w+|cancer\w*|mistakes?|leak\w*)\b",
        _JUDGEMENT,
    ),
    (
        r"\b(cbd|chd|bile duct|hepatic duct)\b",
        "The bile ducts, apart from the cystic duct, are not in the vocabulary, so graphkb cannot tell one.",
    ),
    (
        r"\b(how sure|how confident|person check|reviewed|checked)\b",
        "graphkb keeps no review history. Every answer does give its confidence, and whether it comes from "
        "labels or the model: ask 'Is the cystic duct present?'.",
    ),
    (r"\b(most like|similar)\b", "graphkb has no measure of how alike two cases are."),
)


def decline(answer: Answer, question: str, tokens: list[str], lexicon: Lexicon) -> Answer:
    plain = " ".join(words(question))
    for pattern, reason in _RULES:
        if re.search(pattern, plain):
            return answer.refuse("cannot_answer", reason)
    unknown = [token for token in tokens if ":" not in token and token not in _template_words()]
    for position, word in enumerate(tokens):
        if word in unknown and len(word) > 2:
            # The misspelt word may be the first of two, as in "cistic duct".
            following = "".join(f"_{token[2:].rpartition('_')[2]}" for token in tokens[position + 1 : position + 2])
            near = vocabulary.suggestions(word, lexicon.names) or vocabulary.suggestions(
                word + following, lexicon.names
            )
            if near:
                answer.suggestions = list(dict.fromkeys(lexicon.names[spelling] for spelling in near))
                hint = " or ".join(answer.suggestions)
                return answer.refuse("cannot_answer", f"'{word}' is not in the vocabulary. Did you mean {hint}?")
    problem = f"'{unknown[0]}' is not in the vocabulary or in any template" if unknown else "This fits no template"
    return answer.refuse("cannot_answer", f"{problem}. `graphkb templates` lists what can be asked.")


@cache
def _template_words() -> set[str]:
    return {word for template in templates() for form in template.forms for word in form.literals}
