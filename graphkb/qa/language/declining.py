"""Why a question that fits no template gets no answer."""

import re
from collections.abc import Iterable

from graphkb.names import suggestions
from graphkb.procedures import Procedure
from graphkb.qa.answer import Answer
from graphkb.qa.language.lexicon import Lexicon, words
from graphkb.qa.language.templates import fixed_words
from graphkb.qa.language.terms import is_group_of_objects

CLINICAL_JUDGEMENT = (
    "That is a clinical judgement. graphkb is a research tool, and reports only what is labelled or detected."
)
_RULES = (
    (
        r"^(can you |could you )?(delete|erase|blur|rename|anonymi[sz]e|relabel|retry|cancel)\b",
        "A question never changes anything. `graphkb --help` lists the commands that do.",
    ),
    (r"\b(p values?|significan\w+)\b", "graphkb runs no statistical tests. Ask for the figures as CSV."),
    (
        r"\b(cvs|critical view)\b",
        "The critical view of safety is a rater's judgement. It cannot be inferred from boxes, and graphkb stores "
        "no such rating.",
    ),
    (
        r"\b(injur\w+|complications?|safe(ly)?|unsafe|should|correct(ly)?|diagnos\w+|cancer\w*|mistakes?|leak\w*)\b",
        CLINICAL_JUDGEMENT,
    ),
    (
        r"\b(cbd|chd|bile duct|hepatic duct)\b",
        "The common bile duct and the hepatic ducts are not in the vocabulary, so graphkb cannot tell one.",
    ),
    (
        r"\b(person check|reviewed|signed off)\b",
        "graphkb keeps no review history. Every answer does give its confidence, and whether it comes from "
        "labels or the model.",
    ),
)


def ruled_out(question: str, lexicon: Lexicon) -> str | None:
    """A few words are enough to decline, whatever a model makes of the rest."""
    plain = re.sub(r" correct$", "", " ".join(words(question)))  # "the hook is idle, correct?"
    for pattern, reason in _RULES:
        if any(not _is_in_a_name(match[0], plain, lexicon) for match in re.finditer(pattern, plain)):
            return reason
    return None


def _is_in_a_name(found: str, plain: str, lexicon: Lexicon) -> bool:
    """A procedure may have a phase called "leak test"."""
    names = (spelling.replace("_", "") for spelling in lexicon.spellings)
    return any(found.replace(" ", "") in name and name in plain.replace(" ", "") for name in names)


def no_groups_in_frames(vocabulary: Procedure, names: Iterable[str | None]) -> str | None:
    group = next((name for name in names if is_group_of_objects(vocabulary, name)), None)
    members = group and " or ".join(vocabulary.members(group))
    return group and f"{group} is a group, which a question about one frame cannot use. Ask about {members}."


def decline(answer: Answer, tokens: list[str], lexicon: Lexicon) -> Answer:
    unknown = [token for token in tokens if ":" not in token and token not in fixed_words()]
    for position, word in enumerate(tokens):
        if word in unknown and len(word) > 2:
            # The misspelt word may be the first of two, as in "cistic duct".
            following = "".join(f"_{token[2:].rpartition('_')[2]}" for token in tokens[position + 1 : position + 2])
            answer.suggestions = near_names([word], lexicon) or near_names([word + following], lexicon)
            if answer.suggestions:
                return answer.refuse(
                    "cannot_answer", f"'{word}' is not in the vocabulary.{did_you_mean(answer.suggestions)}"
                )
    problem = f"'{unknown[0]}' is not in the vocabulary or in any template" if unknown else "This fits no template"
    return answer.refuse("cannot_answer", f"{problem}. `graphkb templates` lists what can be asked.")


def near_names(typed: list[str], lexicon: Lexicon) -> list[str]:
    return list(dict.fromkeys(lexicon.spellings[near][2:] for near in suggestions("_".join(typed), lexicon.spellings)))


def did_you_mean(names: list[str]) -> str:
    return f" Did you mean {' or '.join(names)}?" if names else ""
