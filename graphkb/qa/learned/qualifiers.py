"""Words that change what is asked. A model may skim over one, and would then surely answer another question."""

import re

from graphkb.qa.learned.engine import FRAME, Reading

_SMALL_TALK = re.compile(r"\b(yes or no|or not( sure)?|not sure|i (can|do|could) not \w+|is not it|no of)\b")
_NEGATION = r"not|no|never|without|nothing|none|neither|nor|except|idle|unused"
_CASES = r"(cases|videos|operations|procedures|surgeries|ops|patients)"
_ANY_CASES = "the|our|my|all|these|those|other|stored|total|which|what|most|any|some|few|fewer|more|whole|different"
_STATUSES = ("unfinished", "failed", "partial")
# Each pattern, with the templates that take account of it.
_FOR_TEMPLATES = {
    _NEGATION: (
        *("cases_without", "cases_before_any", "longest_without_instrument", "longest_without_action"),
        *("one_clip_per_case", "out_of_body", "out_of_body_time", "disagreement", *_STATUSES),
    ),
    r"(to|the|until) (last|final)": ("last_appearance", "window_before"),
    r"after|later than|following": ("order_after", "verb_order"),
    r"(?<!at )least|shortest|fewest|lowest|fastest|quickest|faster|quicker|shorter|minimum": ("disagreement",),
    r"(percent\w*|share|fraction|proportion) of (the|this) (operation|case|video|procedure|time)": (),
    rf"(many|which|of) (?!(the|our|my|all|these|those|other|of|stored|total) )[^\W\d]+ {_CASES}": _STATUSES,
    rf"(in|among|for) (?!({_ANY_CASES}) )[^\W\d]+ {_CASES}": _STATUSES,
    r"(resident|attending|fellow|trainee|consultant)s|acute|elective|emergency": (),
}
_SAY_NUMBERS = ("median", "median_and_iqr", "one_clip_per_case")  # "25th percentile", "no two from one case"


def unheeded(reading: Reading) -> str | None:
    """Words that the reading leaves out, though they matter."""
    pairs = list(zip(reading.units, reading.roles, strict=True))
    text = _SMALL_TALK.sub(
        " ", " ".join("0" if role in ("group", "field", "count") else unit.text for unit, role in pairs)
    )
    may_count = reading.route in _SAY_NUMBERS or (reading.route == FRAME and reading.readout == "count")
    for unit, role in pairs:
        is_number = unit.kind in ("N", "T") and unit.text != "one"
        if not role and (unit.kind in ("I", "A", "P") or (is_number and not may_count)):
            return unit.typed
    if reading.route != FRAME:
        patterns = [pattern for pattern, routes in _FOR_TEMPLATES.items() if reading.route not in routes]
    else:
        for role in set(reading.roles) - {""}:
            if len(names := {unit.value for unit in reading.with_role(role) if unit.kind in ("I", "A", "V")}) > 1:
                return " and ".join(sorted(names))
        patterns = [r"(exactly|only|just|than|most) one", r"the (second|third)", r"^(is|are) not"]
        related = reading.with_role("verb", "anchor")
        # Only "which tools are not left of the hook" negates a relation.
        if related and not (reading.readout == "name" and reading.with_role("anchor", "subject", "target")):
            patterns.append(_NEGATION)
    return next((match[0] for pattern in patterns if (match := re.search(rf"\b({pattern})\b", text))), None)
