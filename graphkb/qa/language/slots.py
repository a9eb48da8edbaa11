"""The typed gaps in a template: how each is recognised among tokens, and the value that it becomes."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from graphkb.analysis.activity import Activity
from graphkb.analysis.statistics import Measure
from graphkb.procedures import Procedure
from graphkb.qa.language.terms import activity_of, phases_named_after, phases_of

_EXAMPLES = json.loads(Path(__file__).with_name("slot_examples.json").read_bytes())


class Description(NamedTuple):
    """Picks out objects: "the silver top-mid instrument"."""

    colour: str | None = None
    location: str | None = None
    name: str | None = None
    kind: str | None = None

    def __str__(self) -> str:
        return " ".join(filter(None, (self.colour, self.location, self.name or self.kind or "object")))


ANYTHING = Description()


class Link(NamedTuple):
    """From an anchor to other objects: those that are left_of it, grasping it, or (passive) grasped by it."""

    name: str
    is_action: bool = False
    passive: bool = False

    def __str__(self) -> str:
        return self.name.replace("_", " ")

    def worded(self, vocabulary: Procedure) -> str:
        if not self.is_action:
            return str(self)
        return f"{vocabulary.verb_form(self.name, 'ed')} by" if self.passive else vocabulary.verb_form(self.name, "ing")


class Quantity(NamedTuple):
    """A number for each case: a measure of an activity, or else the length of some phases."""

    measure: Measure
    activity: Activity | None
    phases: tuple[str, ...] = ()

    def __str__(self) -> str:
        if self.activity is None:
            return f"length of {' + '.join(self.phases)}"
        lead = {Measure.FIRST: "time to first", Measure.EPISODES: "episodes of"}.get(self.measure, "seconds of")
        return f"{lead} {self.activity}"


class Seconds(float):
    unit: int | None = None  # how many seconds its stated unit has

    def __str__(self) -> str:
        return f"{self:g} s"


class Words(tuple[str, ...]):
    """Free text, to be matched against case metadata."""

    def __str__(self) -> str:
        return " ".join(token.partition(":")[2] or token for token in self)


def _value(token: str) -> str:
    return token[2:]


def _description(tokens: list[str], _: Procedure) -> Description | None:
    parts = {token[0].replace("A", "I"): _value(token) for token in tokens}
    if len(parts) < len(tokens):
        return None
    kind = parts.get("K")
    return Description(parts.get("C"), parts.get("L"), parts.get("I"), None if kind == "thing" else kind)


def _link(tokens: list[str], _: Procedure) -> Link:
    token = next(token for token in tokens if ":" in token)
    return Link(_value(token), token[0] == "V", tokens[-1] == "by")


# In a shape, I, A and V stand for tokens of those kinds. Each says where the subject, verb and target are.
_ACTIVITY_SHAPES = (
    r"(?P<subject>[IA])",
    r"(?P<subject>I) (?P<acting>act)",
    r"(?P<subject>I) (?:(?P<verb>V)(?: on)?|on|act on|touch|use on) (?P<target>[IA])",
    r"(?P<verb>V)(?: (?:of |on )?(?P<target>[IA]))?(?: (?:with|by) (?P<subject>I))?",
    r"(?P<target>[IA]) (?:being )?(?P<verb>V) (?:with|by) (?P<subject>I)",
    r"(?P<target>A|I(?= being)) (?:being )?(?P<verb>V)",
    r"(?P<subject>I) (?P<verb>V)",
)


def _activity(tokens: list[str], vocabulary: Procedure) -> Activity | None:
    shape = " ".join(token[0] if ":" in token else token for token in tokens)
    match = next(filter(None, (re.fullmatch(pattern, shape) for pattern in _ACTIVITY_SHAPES)), None)
    if match is None:
        return None
    parts = {role: tokens[shape[: match.start(role)].count(" ")] for role, found in match.groupdict().items() if found}
    subject, verb, target = (_value(parts[role]) if role in parts else None for role in ("subject", "verb", "target"))
    return activity_of(vocabulary, subject, verb, target, "acting" in parts)


def _quantity(tokens: list[str], vocabulary: Procedure) -> Quantity | None:
    text = re.sub(r"^total ", "", " ".join(tokens))
    verb = re.fullmatch(r"V:(\w+) (?:time|duration)", text)
    if verb and (phases := phases_named_after(vocabulary, verb[1])):
        return Quantity(Measure.DURATION, None, phases)
    if match := re.fullmatch(r"(?:(?:duration|length|time) (?:of|in) )?P:(\w+)(?: phase)?(?: time| duration)?", text):
        return Quantity(Measure.DURATION, None, phases_of(vocabulary, match[1]))
    for measure, pattern in (
        (Measure.FIRST, r"time (?:to|of|until) first (.+)"),
        (Measure.EPISODES, r"(?:number of )?(.+) episode( .+)?"),
        (Measure.DURATION, r"(.+?) (?:time|duration)(?: visible)?( .+)?"),
        (Measure.DURATION, r"(?:time|duration)(?: visible)?(?: of| with| take)? (.+?)(?: visible)?"),
    ):
        match = re.fullmatch(pattern, text)
        if match and (activity := _activity("".join(match.groups("")).split(), vocabulary)):
            return Quantity(measure, activity)
    return None


def _seconds(tokens: list[str], _: Procedure) -> Seconds:
    amount = float(_value(tokens[0])) if ":" in tokens[0] else 1.0
    unit = 60 if tokens[-1] == "minute" else None if tokens[-1].startswith("N:") else 1
    seconds = Seconds(amount * (unit or 1))
    seconds.unit = unit
    return seconds


def _count(tokens: list[str], _: Procedure) -> int | None:
    return int(tokens[0][2:]) if tokens[0][2:].isdigit() and len(tokens[0]) < 12 else None


class SlotType(NamedTuple):
    name: str
    pattern: str  # over tokens that each end in a space
    read: Callable[[list[str], Procedure], Any]  # None rejects the match
    example: str


def _slot(name: str, pattern: str, read: Callable[[list[str], Procedure], Any]) -> SlotType:
    return SlotType(name, pattern, read, _EXAMPLES[name])


def _name(name: str, letters: str) -> SlotType:
    return _slot(name, rf"[{letters}]:\S+ ", lambda tokens, _: _value(tokens[0]))


_DESCRIPTION = _slot("description", r"(?:(?:[CL]:\S+ ){0,2}(?:[IA]:\S+ (?:K:\w+ )?|K:\w+ ))", _description)
_LINK = _slot("relation", r"R:\w+ |(?:being )?V:\w+ by |V:\w+ ", _link)
_ACTIVITY = _slot(
    "activity", r"[IAV]:\w+ (?:(?:(?:being|on|of|by|with|act|touch|use) ){0,2}[IAV]:\w+ ){0,2}(?:act )?", _activity
)
_OBJECT = _name("object", "IA")
_VERB = _name("verb", "V")
_SECONDS = _slot("seconds", r"T:\S+ |N:\S+ (?:second |minute )?|minute ", _seconds)
_WORDS = _slot("metadata", r"(?:\S+ ){1,5}?", lambda tokens, _: Words(tokens))
# A slot's name in a wording gives its type.
SLOTS = {
    **dict.fromkeys(("things", "anchor", "other_anchor"), _DESCRIPTION),
    **dict.fromkeys(("relation", "other_relation"), _LINK),
    **dict.fromkeys(("activity", "other_activity"), _ACTIVITY),
    **dict.fromkeys(("object", "other_object", "target", "other_target"), _OBJECT),
    **dict.fromkeys(("verb", "other_verb"), _VERB),
    **dict.fromkeys(("seconds", "start", "end"), _SECONDS),
    **dict.fromkeys(("group", "other_group"), _WORDS),
    "field": _WORDS._replace(example=_EXAMPLES["field"]),
    "instrument": _name("instrument", "I"),
    "phase": _name("phase", "P"),
    "location": _name("location", "L"),
    "count": _slot("count", r"N:\S+ ", _count),
    "quantity": _slot("quantity", r"(?:\S+ ){1,10}", _quantity),
}
