"""The procedure as a value."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, dataclass, fields
from functools import cached_property
from typing import Any, Literal

from graphkb.names import snake_case, squashed

Kind = Literal["instrument", "anatomy", "thing"]
Part = Literal["objects", "verbs", "phases", "groups"]
PARTS = ("instruments", "anatomy", "verbs", "phases", "groups")


@dataclass(frozen=True)
class Term:
    """One class, verb, phase or group."""

    name: str
    words: tuple[str, ...] = ()  # what else people call it
    loose_words: tuple[str, ...] = ()  # only free-form questions use these, and say how they read them
    colour: str | None = None
    boxed: bool = True  # false for what is known only as an action's target
    acts: bool = True  # an instrument that can be an action's subject
    container: bool = False  # an instrument that is handled and filled
    stays: bool = False  # an instrument that is left in, so that its coming and going is no exchange
    ing: str | None = None  # a verb's forms, where adding the ending is wrong
    ed: str | None = None
    members: tuple[str, ...] = ()  # a group's

    def form(self, ending: Literal["ing", "ed"]) -> str:
        is_short = re.fullmatch(r"[^aeiou_]*[aeiou][^aeiouwxy_]", self.name)  # as clip, which doubles its p
        return (
            getattr(self, ending) or (self.name + self.name[-1] if is_short else self.name.removesuffix("e")) + ending
        )


@dataclass(frozen=True, eq=False)
class Procedure:
    name: str
    instruments: Mapping[str, Term]
    anatomy: Mapping[str, Term]
    verbs: Mapping[str, Term]
    phases: Mapping[str, Term]
    groups: Mapping[str, Term]
    words: tuple[str, ...] = ()  # what else people call the procedure

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Procedure":
        parts = {part: {name: _term(name, traits) for name, traits in record.get(part, {}).items()} for part in PARTS}
        return cls(record["name"], **parts, words=tuple(record.get("words", ())))

    def to_record(self) -> dict[str, Any]:
        parts = {part: {name: _traits(term) for name, term in getattr(self, part).items()} for part in PARTS}
        return {"name": self.name, "words": list(self.words), **parts}

    def joined(self, others: Iterable["Procedure"]) -> "Procedure":
        """With the others' terms too. The first to have a name says what it is."""
        parts = {part: dict(getattr(self, part)) for part in PARTS}
        for other in others:
            objects = {*parts["instruments"], *parts["anatomy"]}
            for part, terms in parts.items():
                taken = objects if part in ("instruments", "anatomy") else terms
                terms |= {name: term for name, term in getattr(other, part).items() if name not in taken}
        return Procedure(self.name, **parts, words=self.words)

    def with_names(self, **names: Iterable[str]) -> "Procedure":
        """With the instruments, anatomy, verbs and phases that labels or a model brought."""
        record: dict[str, Any] = {part: {name: {} for name in listed} for part, listed in names.items()}
        return self.joined([Procedure.from_record({"name": self.name, **record})])

    @cached_property
    def objects(self) -> dict[str, Term]:
        return {**self.instruments, **self.anatomy}

    @cached_property
    def colours(self) -> dict[str, str]:
        return {name: term.colour for name, term in self.objects.items() if term.colour}

    @cached_property
    def boxed(self) -> list[str]:
        return [name for name, term in self.objects.items() if term.boxed]

    @cached_property
    def acting(self) -> list[str]:
        return [name for name, term in self.instruments.items() if term.acts]

    @cached_property
    def containers(self) -> list[str]:
        return [name for name, term in self.instruments.items() if term.container]

    def kind_of(self, name: str) -> Kind:
        return "instrument" if name in self.instruments else "anatomy" if name in self.anatomy else "thing"

    def members(self, name: str) -> tuple[str, ...]:
        """A group's members. Any other name stands for itself."""
        return self.groups[name].members if name in self.groups and name not in self.objects else (name,)

    def verb_form(self, verb: str, ending: Literal["ing", "ed"]) -> str:
        return (self.verbs.get(verb) or self.groups.get(verb) or Term(verb)).form(ending)

    def label(self, part: Part, text: str) -> str:
        """The name of a class in users' labels. It keeps its name, apart from letter case and separators."""
        return self._names[part].get(squashed(text)) or snake_case(text)

    def meaning(self, part: Part, text: str) -> str:
        """What a word in a question, a query or a public data set means. A name itself comes before any word."""
        if snake_case(text) in getattr(self, part):
            return snake_case(text)
        return self._names[part].get(squashed(text)) or self._words[part].get(squashed(text)) or snake_case(text)

    def spellings(self, part: Part, name: str) -> list[str]:
        term = getattr(self, part)[name]
        singular = [name, *([term.form("ing"), term.form("ed")] if part == "verbs" else []), *term.words]
        return singular + [f"{spelling}s" for spelling in singular]

    @cached_property
    def _names(self) -> dict[Part, dict[str, str]]:
        parts: tuple[Part, ...] = ("objects", "verbs", "phases", "groups")
        return {part: {squashed(name): name for name in reversed(list(getattr(self, part)))} for part in parts}

    @cached_property
    def _words(self) -> dict[Part, dict[str, str]]:
        return {
            part: {squashed(word): name for name in names.values() for word in self.spellings(part, name)}
            for part, names in self._names.items()
        }


def _term(name: str, traits: Mapping[str, Any]) -> Term:
    values: dict[str, Any] = {key: tuple(value) if isinstance(value, list) else value for key, value in traits.items()}
    return Term(name, acts=values.pop("acts", not traits.get("container")), **values)


def _traits(term: Term) -> dict[str, Any]:
    defaults = {field.name: field.default for field in fields(Term) if field.default is not MISSING}
    defaults["acts"] = not term.container
    values = {key: getattr(term, key) for key, default in defaults.items() if getattr(term, key) != default}
    return {key: list(value) if isinstance(value, tuple) else value for key, value in values.items()}
