"""Filling a wording's gaps as people would, and noting which role each word plays."""

import random
from collections.abc import Mapping
from typing import Any, NamedTuple

from graphkb.models.vqa.grammar import GAP, grammar
from graphkb.qa.generation.generator import PLACING_WORDS
from graphkb.qa.language.slots import Description, Link
from graphkb.qa.language.terms import DEFAULT
from graphkb.qa.learned.units import VERB_FORMS, Unit, UnitReader, everyday, split_words

_DROPPED_WHEN_TERSE = {"the", "a", "an", "is", "are", "there", "that"}
_ROLE_KINDS = {"subject": "IAKCL", "target": "IAKCL", "verb": "V", "phase": "P", "count": "N"}


class Spoken(NamedTuple):
    units: list[Unit]
    roles: list[str]
    measure: str | None


class Speaker:
    def __init__(self, reader: UnitReader, chance: random.Random) -> None:
        self.reader, self.chance, self.grammar = reader, chance, grammar()

    def say(
        self, wording: str, values: Mapping[str, Any], roles: Mapping[str, str], plain: bool = False
    ) -> Spoken | None:
        """plain: as the question engine writes. None if neighbouring words happen to form another name."""
        chance, words, measure = self.chance, list[tuple[str, str]](), None
        if not plain:
            opening, closing = (
                self.draw("<opening>") * (chance.random() < 0.2),
                self.draw("<closing>") * (chance.random() < 0.1),
            )
            wording = f"{opening} {wording} {closing}"
        parts = GAP.split(wording.replace("{things}s", "{things:s}"))
        for position in range(0, len(parts), 3):
            words += [(word, "") for word in split_words(parts[position])]
            slot, form = parts[position + 1 : position + 3] or ("", "")
            if slot.startswith("="):
                measure = slot[1:]
            elif slot:
                text, role = self._text(slot, values[slot], form, plain), roles.get(slot, slot)
                if text is None:
                    return None
                words += [(word, role) for word in split_words(text)]
        words = words if plain else self._typed(words)
        units = self.reader.read([word for word, _ in words])
        found = [self._role(unit, words[unit.position][1]) for unit in units]
        fits = all(
            unit.kind in _ROLE_KINDS.get(role.removeprefix("other_"), unit.kind)
            for unit, role in zip(units, found, strict=True)
        )
        lost = {
            role for _, role in words if role.removeprefix("other_") in ("subject", "target", "phase", "foreign")
        } - set(found)
        return Spoken(units, found, measure) if units and fits and not lost else None

    def draw(self, text: str) -> str:
        return self.grammar.draw(text, self.chance)

    def _role(self, unit: Unit, role: str) -> str:
        """Words between the parts of a description, or of a placing, have none."""
        keeps_plain_words = role in ("seconds", "start", "end", "group", "field", "foreign")
        is_placing = role.endswith("verb") and unit.kind != "V"
        return (
            role
            if keeps_plain_words or (unit.kind and not is_placing and unit.text != "one") or role == "count"
            else ""
        )

    def _typed(self, words: list[tuple[str, str]]) -> list[tuple[str, str]]:
        chance = self.chance
        if chance.random() < 0.3:
            dropped = _DROPPED_WHEN_TERSE if chance.random() < 0.4 else {"the", "a", "an"}
            words = [(word, role) for word, role in words if word not in dropped or chance.random() < 0.15] or words
        position = chance.randrange(len(words))
        word, role = words[position]
        if chance.random() < 0.12 and len(word) > 2 and word.isalpha() and not role:
            i = chance.randrange(len(word) - 1)
            slips = (
                word[:i] + word[i + 1 :],
                word[: i + 1] + word[i:],
                word[:i] + word[i + 1] + word[i] + word[i + 2 :],
            )
            words[position] = (chance.choice(slips), role)
        elif chance.random() < 0.12 and not role:
            words[position:position] = [(word, "") for word in split_words(self.draw("<aside>"))]
        return words

    def _text(self, slot: str, value: Any, form: str | None, plain: bool) -> str | None:
        """None if the value cannot take that form."""
        if isinstance(value, Description):
            return self._described(value, form == "s", plain) if form in (None, "s") else self._part(value, form)
        if isinstance(value, Link):
            if form == "side":
                return {"left_of": "left", "right_of": "right"}.get(value.name)
            if form == "acting":
                return self._verb(value.name, "ing", plain) if value.passive else None
            if value.is_action:
                return (
                    f"{self._verb(value.name, 'ed', plain)} by"
                    if value.passive
                    else self._verb(value.name, "ing", plain)
                )
            return self.chance.choice(PLACING_WORDS.get(value, [str(value)])) if plain else self.draw(f"<{value.name}>")
        if slot.endswith("verb"):
            return self._verb(value, form or self.chance.choice(("ed", "ed", "ing")), plain)
        return value  # the network is shown a stand-in for every name, so synonyms add nothing

    def _part(self, wanted: Description, form: str | None) -> str | None:
        """For wordings that split a description: how many of the {things:nouns} are {things:rest}."""
        noun = Description(name=wanted.name, kind=wanted.kind)
        if form == "nouns":
            return self._described(noun, self.chance.random() < 0.7, False)
        if form == "rest":
            return f"{wanted.colour or ''} {f'in the {wanted.location}' * bool(wanted.location)}".strip() or None
        return None if any(noun if form == "bare" else wanted) else ""

    def _verb(self, verb: str, form: str, plain: bool) -> str:
        term = DEFAULT.verbs.get(verb) or DEFAULT.groups.get(verb)
        if not term or not (groups := term.loose_words):
            return (
                DEFAULT.verb_form(verb, "ing" if form == "ing" else "ed")
                if form in ("ing", "ed") and verb.isalpha() and not verb.endswith(("ing", "ed"))
                else verb
            )
        return (groups[0] if plain or self.chance.random() < 0.6 else self.chance.choice(groups)).split()[
            VERB_FORMS.index(form)
        ]

    def _described(self, wanted: Description, plural: bool, plain: bool) -> str:
        colour, location, name, kind = wanted
        if plain:
            noun = kind or self.chance.choice(("thing", "object"))
            return " ".join(filter(None, (colour, location, name, noun))) + "s" * plural
        nouns = [noun for noun in everyday()["K"][kind or "thing"][:10] if noun.endswith("s") == plural]
        noun = (
            self.chance.choice(nouns)
            if not name
            else f"{name}s"
            if plural and name in DEFAULT.objects and name[-1] != "s"
            else name
        )
        if location and self.chance.random() < 0.5:
            corner = self.draw("[corner]") * location.startswith(("top", "bottom"))
            return f"{colour or ''} {noun} {self.draw('(in|at|on) the')} {location} {corner}"
        return " ".join(filter(None, (colour, location, noun)))
