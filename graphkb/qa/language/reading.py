"""What a question leaves unsaid, and how it was understood."""

import re
from dataclasses import replace
from typing import Any

from graphkb.procedures import Procedure
from graphkb.qa.language.slots import Link, Seconds
from graphkb.qa.language.templates import SLOT, Template
from graphkb.qa.language.terms import DEFAULT, activity_of, is_anatomy

_ACTIVITY_PARTS = ("object", "instrument", "verb", "target")
_TAKES_AN_ACTIVITY = ("first", "last", "duration", "episodes")


def complete(template: Template, slots: dict[str, Any], vocabulary: Procedure = DEFAULT) -> dict[str, Any]:
    """The arguments of a template's program."""
    slots = template.implies | slots
    if "start" in slots and slots["start"].unit is None:  # between 5 and 10 minutes
        slots["start"] = Seconds(slots["start"] * (slots["end"].unit or 1))
    for name, other in (("activity", "other_activity"), ("other_activity", "activity")):
        # Was the duct clipped before the artery?
        if "other_activity" in slots and slots[name].target and is_anatomy(vocabulary, slots[other].subject):
            slots[other] = replace(slots[name], target=slots[other].subject)
    if template.scope == "operation" and template.program[0] in _TAKES_AN_ACTIVITY and "activity" not in slots:
        # Some wordings scatter an activity's parts: total hook time on the gallbladder.
        named, instrument, verb, target = (slots.pop(part, None) for part in _ACTIVITY_PARTS)
        slots["activity"] = activity_of(vocabulary, instrument or named, verb, target)
    return slots


def understood(template: Template, slots: dict[str, Any], completed: dict[str, Any], vocabulary: Procedure) -> str:
    """The template's own wording, with our names for the slots' values."""
    sentence = template.sentences[0].replace(" ?", "?")
    values = slots | completed
    texts = {"things": "thing", "verb": "acted on"} | {
        name: _worded(value, vocabulary) for name, value in values.items()
    }
    texts |= {name: vocabulary.verb_form(value, "ed") for name, value in values.items() if name.endswith("verb")}
    if re.search(r"appear|used|seen", sentence):
        texts = {name: text.removesuffix(" in view") for name, text in texts.items()}
    named = set(SLOT.findall(sentence))
    if not named <= texts.keys():
        sentence, named = template.id.replace("_", " ").capitalize(), set()
    extra = (name for name in completed if name not in named and (name in slots or not named))
    listed = ", ".join(f"{name}: {_worded(completed[name], vocabulary)}" for name in extra)
    return sentence.format(**texts) + (f" ({listed})" if listed else "")


def _worded(value: Any, vocabulary: Procedure) -> str:
    return value.worded(vocabulary) if isinstance(value, Link) else str(value)
