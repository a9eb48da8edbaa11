"""The typed gaps in a template: how each is recognised among tokens, and the value that it becomes."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from graphkb import vocabulary
from graphkb.analysis.activity import Activity
from graphkb.analysis.statistics import Measure
from graphkb.qa.language.lexicon import verb_form

DISSECTION_PHASES = ("calot_triangle_dissection", "gallbladder_dissection")
_ACTING = [name for name in vocabulary.INSTRUMENTS if name != "specimen_bag"]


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
        if not self.is_action:
            return self.name.replace("_", " ")
        return f"{verb_form(self.name, 'ed')} by" if self.passive else verb_form(self.name, "ing")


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


def verbs_of(name: str | None) -> tuple[str, ...]:
    return () if name is None else ("grasp", "retract") if name == "hold" else (name,)


def _value(token: str) -> str:
    return token[2:]


def _description(tokens: list[str]) -> Description | None:
    parts = {token[0].replace("A", "I"): _value(token) for token in tokens}
    if len(parts) < len(tokens):
        return None
    kind = parts.get("K")
    return Description(parts.get("C"), parts.get("L"), parts.get("I"), None if kind == "thing" else kind)


def _link(tokens: list[str]) -> Link:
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


def _activity(tokens: list[str]) -> Activity | None:
    shape = " ".join(token[0] if ":" in token else token for token in tokens)
    match = next(filter(None, (re.fullmatch(pattern, shape) for pattern in _ACTIVITY_SHAPES)), None)
    if match is None:
        return None
    parts = {role: tokens[shape[: match.start(role)].count(" ")] for role, found in match.groupdict().items() if found}
    subject, verb, target = (_value(parts[role]) if role in parts else None for role in ("subject", "verb", "target"))
    if verb and subject == "specimen_bag" and not target:  # "the bag was grasped": a bag does not act
        subject, target = None, subject
    return Activity(subject, verbs_of(verb), target, "acting" in parts)


def _quantity(tokens: list[str]) -> Quantity | None:
    text = re.sub(r"^total ", "", " ".join(tokens))
    if text in ("V:dissect time", "V:dissect duration"):  # to a surgeon this is the phases, not the verb
        return Quantity(Measure.DURATION, None, DISSECTION_PHASES)
    if match := re.fullmatch(r"(?:(?:duration|length|time) (?:of|in) )?P:(\w+)(?: phase)?(?: time| duration)?", text):
        return Quantity(Measure.DURATION, None, (match[1],))
    for measure, pattern in (
        (Measure.FIRST, r"time (?:to|of|until) first (.+)"),
        (Measure.EPISODES, r"(?:number of )?(.+) episode( .+)?"),
        (Measure.DURATION, r"(.+?) (?:time|duration)(?: visible)?( .+)?"),
        (Measure.DURATION, r"(?:time|duration)(?: visible)?(?: of| with| take)? (.+?)(?: visible)?"),
    ):
        if (match := re.fullmatch(pattern, text)) and (activity := _activity("".join(match.groups("")).split())):
            return Quantity(measure, activity)
    return None


def _seconds(tokens: list[str]) -> Seconds:
    amount = float(_value(tokens[0])) if ":" in tokens[0] else 1.0
    unit = 60 if tokens[-1] == "minute" else None if tokens[-1].startswith("N:") else 1
    seconds = Seconds(amount * (unit or 1))
    seconds.unit = unit
    return seconds


def _count(tokens: list[str]) -> int | None:
    return int(tokens[0][2:]) if tokens[0][2:].isdigit() and len(tokens[0]) < 12 else None


class SlotType(NamedTuple):
    name: str
    pattern: str  # over tokens that each end in a space
    read: Callable[[list[str]], Any]  # None rejects the match
    example: str
    choices: tuple[str, ...] = ()


def _name(name: str, letters: str, example: str, choices: Any) -> SlotType:
    return SlotType(name, rf"[{letters}]:\S+ ", lambda tokens: _value(tokens[0]), example, tuple(choices))


_DESCRIPTION = SlotType(
    "description", r"(?:(?:[CL]:\S+ ){0,2}(?:[IA]:\S+ (?:K:\w+ )?|K:\w+ ))", _description, "silver instrument"
)
_LINK = SlotType("relation", r"R:\w+ |(?:being )?V:\w+ by |V:\w+ ", _link, "left of")
_ACTIVITY = SlotType(
    "activity",
    r"[IAV]:\w+ (?:(?:(?:being|on|of|by|with|act|touch|use) ){0,2}[IAV]:\w+ ){0,2}(?:act )?",
    _activity,
    "hook dissecting gallbladder",
)
_OBJECT = _name("object", "IA", "gallbladder", vocabulary.OBJECTS)
_VERB = _name("verb", "V", "dissect", vocabulary.VERBS)
_SECONDS = SlotType("seconds", r"T:\S+ |N:\S+ (?:second |minute )?|minute ", _seconds, "60")
_WORDS = SlotType("metadata", r"(?:\S+ ){1,5}?", Words, "resident")
# A slot's name in a wording gives its type.
SLOTS = {
    **dict.fromkeys(("things", "anchor", "other_anchor"), _DESCRIPTION),
    **dict.fromkeys(("relation", "other_relation"), _LINK),
    **dict.fromkeys(("activity", "other_activity"), _ACTIVITY),
    **dict.fromkeys(("object", "other_object", "target", "other_target"), _OBJECT),
    **dict.fromkeys(("verb", "other_verb"), _VERB),
    **dict.fromkeys(("seconds", "start", "end"), _SECONDS),
    **dict.fromkeys(("group", "other_group"), _WORDS),
    "field": _WORDS._replace(example="surgeon level"),
    # A bag does not act, so "is the bag grasped" must not read it as the one that grasps.
    "instrument": _name("instrument", "I", "hook", _ACTING)._replace(pattern=r"I:(?!specimen_bag V:)\S+ "),
    "phase": _name("phase", "P", "calot_triangle_dissection", vocabulary.PHASES),
    "location": _name("location", "L", "top-left", ()),
    "count": SlotType("count", r"N:\S+ ", _count, "5"),
    "quantity": SlotType("quantity", r"(?:\S+ ){1,10}", _quantity, "time to first clip"),
}
