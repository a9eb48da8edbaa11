"""From the matcher's reading of a question to a template and its slots."""

from itertools import groupby
from typing import Any

from graphkb.analysis.activity import Activity
from graphkb.analysis.statistics import Measure
from graphkb.qa.language.slots import Quantity, Seconds, Words
from graphkb.qa.language.templates import Template, template_named
from graphkb.qa.language.terms import activity_of, can_act, is_anatomy, phases_of
from graphkb.qa.learned.engine import Reading

_KINDS = {"subject": "IA", "target": "IA", "verb": "V", "phase": "P", "count": "N"}
_SLOT_ROLES = {"object": "subject", "other_object": "other_subject"}
# One route serves each of these families, and the slots that were found choose among them.
_FAMILIES = {
    "action_duration": ("time_in_view", "action_duration", "phase_duration"),
    "first_appearance": ("first_appearance", "phase_start"),
    "top_cases": ("top_cases", "top_case"),
}
_MINUTES, _SECONDS = ("m", "min", "mins", "minute", "minutes"), ("s", "sec", "secs", "second", "seconds")


class _Misfit(Exception):
    pass


def match(reading: Reading) -> tuple[Template, dict[str, Any]] | None:
    """None if a word that has a role fits no slot: leaving it out would answer another question."""
    for name in _FAMILIES.get(reading.route, (reading.route,)):
        template = template_named(name)
        for names in sorted(
            {form.slots for form in template.forms}, key=lambda slots: ("activity" not in slots, sorted(slots))
        ):
            filler = _Filler(reading)
            try:
                slots = {slot: filler.value(slot) for slot in sorted(names)}
            except _Misfit:
                continue
            if filler.used >= set(reading.roles):
                return template, slots
    return None


class _Filler:
    def __init__(self, reading: Reading) -> None:
        self.reading, self.vocabulary, self.used = reading, reading.lexicon.vocabulary, {""}

    def value(self, slot: str) -> Any:
        role = _SLOT_ROLES.get(slot, "subject" if slot == "instrument" else slot)
        if slot.endswith("activity"):
            # Roles go by the order of the words, and this template's first words are its other activity.
            return self._activity("other_" * (slot.startswith("other_") != (self.reading.route == "order_after")))
        if slot == "quantity":
            return self._quantity()
        if slot in ("seconds", "start", "end"):
            return self._seconds(slot)
        if slot in ("group", "other_group", "field"):
            return self._words(slot)
        name = self._name(role)
        if not name or (slot == "count" and not (name.isdecimal() and len(name) < 10)):
            raise _Misfit
        return int(name) if slot == "count" else name

    def _words(self, slot: str) -> Words:
        """The two groups share a role, and are told apart by their order."""
        self.used.add(role := slot.removeprefix("other_"))
        pairs = zip(self.reading.units, self.reading.roles, strict=True)
        runs = [
            " ".join(unit.typed for unit, _ in run) for own, run in groupby(pairs, lambda pair: pair[1]) if own == role
        ]
        if len(runs) != (2 if role == "group" else 1):
            raise _Misfit
        return Words(self.reading.lexicon.tokens(runs[slot == "other_group"]))

    def _name(self, role: str) -> str | None:
        self.used.add(role)
        units = self.reading.with_role(role)
        if len({unit.value for unit in units}) > 1 or any(
            not unit.kind or unit.kind not in _KINDS[role.removeprefix("other_")] for unit in units
        ):
            raise _Misfit
        return units[0].value if units else None

    def _activity(self, prefix: str) -> Activity:
        subject, verb, target = (self._name(prefix + part) for part in ("subject", "verb", "target"))
        if verb and not target and subject and not can_act(self.vocabulary, subject):
            subject, target = None, subject
        if target and not subject and not verb and prefix:  # "... before the artery"
            subject, target = target, None
        if not (subject or verb or target) or (is_anatomy(self.vocabulary, subject) and (verb or target)):
            raise _Misfit
        return activity_of(self.vocabulary, subject, verb, target)

    def _quantity(self) -> Quantity:
        measure = Measure(self.reading.measure)
        named = self.reading.with_role("subject", "verb", "target")
        if not named and measure is Measure.DURATION and (phase := self._name("phase")):
            return Quantity(measure, None, phases_of(self.vocabulary, phase))
        activity = self._activity("")
        if measure is Measure.DURATION and len(named) == 1 and named[0].kind == "V":
            # A word for a verb may also name a group of phases. To a surgeon, its time is theirs.
            group = self.vocabulary.groups.get(named[0].text)
            if group and group.members[0] in self.vocabulary.phases:
                return Quantity(measure, None, group.members)
        return Quantity(measure, activity)

    def _seconds(self, role: str) -> Seconds:
        self.used.add(role)
        units = self.reading.with_role(role)
        numbers, words = (
            [unit for unit in units if unit.kind in ("N", "T")],
            [unit.text for unit in units if not unit.kind],
        )
        unit = 60 if set(words) & set(_MINUTES) else 1 if set(words) & set(_SECONDS) else None
        if len(numbers) > 1 or not (numbers or unit) or set(words) - {*_MINUTES, *_SECONDS, "half"}:
            raise _Misfit
        if numbers and numbers[0].kind == "T":
            unit = 1
        seconds = Seconds((float(numbers[0].value) if numbers else 1.0) * (unit or 1) / (2 if "half" in words else 1))
        seconds.unit = unit
        return seconds
