"""Templates are data: wordings with typed slots, and a program that answers them."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from graphkb.errors import InputError
from graphkb.names import check_known
from graphkb.procedures import Procedure
from graphkb.qa.language.lexicon import Lexicon, meanings, plain_tokens, words
from graphkb.qa.language.slots import SLOTS
from graphkb.qa.language.terms import can_act

Scope = Literal["frame", "operation", "cohort"]
SCOPES: tuple[Scope, ...] = ("frame", "operation", "cohort")
SLOT = re.compile(r"\{(\w+)\}")
_CHOICE = re.compile(r"\(([^()\[\]]*)\)|\[([^()\[\]]*)\]")


def expand(wording: str) -> Iterator[str]:
    """Every sentence that a wording stands for: (a|b) is a choice, and [a|b] may also be left out."""
    match = _CHOICE.search(wording)
    if match is None:
        yield re.sub(r" +([;,]|\?$)|( ) +", r"\1\2", wording.strip()).replace("~", " ")
        return
    for option in match[1].split("|") if match[2] is None else ["", *match[2].split("|")]:
        yield from expand(wording[: match.start()] + option + wording[match.end() :])


class Form(NamedTuple):
    """A sentence as tokens."""

    tokens: tuple[str, ...]
    literals: frozenset[str]
    slots: frozenset[str]


@dataclass
class Template:
    id: str
    scope: Scope
    wordings: list[str]  # generated, and parsed
    program: Any  # nested lists for a frame; otherwise a function's name and fixed arguments
    also: list[str] = field(default_factory=list)  # only parsed
    family: str | None = None  # SSG-VQA's: fixed, zero_hop, one_hop or single_and. None is never generated.
    asks: str | None = None  # SSG-VQA's question type
    implies: dict[str, Any] = field(default_factory=dict)  # slot values that its wordings fix
    caveat: str | None = None

    @cached_property
    def sentences(self) -> list[str]:
        return list(dict.fromkeys(sentence for wording in self.wordings for sentence in expand(wording)))

    @cached_property
    def forms(self) -> list[Form]:
        forms = {}
        for sentence in (*self.sentences, *(sentence for wording in self.also for sentence in expand(wording))):
            tokens = plain_tokens(words(sentence.replace("{things}s", "{things}")))
            kept = tuple([token for token in tokens if token[:2] != "S:"])
            literals = frozenset([token for token in kept if token[0] != "{"])
            forms[kept] = Form(kept, literals, frozenset(SLOT.findall(sentence)))
        return list(forms.values())

    @cached_property
    def slots(self) -> dict[str, bool]:
        """Each slot's name, and whether it is required."""
        names = dict.fromkeys(SLOT.findall(" ".join(self.wordings + self.also)))
        return {name: all(name in form.slots for form in self.forms) for name in names}

    def match(self, tokens: list[str], vocabulary: Procedure) -> dict[str, Any] | None:
        present, text = set(tokens), " ".join([*tokens, ""])
        for form in self.forms:
            if form.literals <= present and (match := _compile(form.tokens).fullmatch(text)):
                values = {
                    name: SLOTS[name].read(found.split(), vocabulary) for name, found in match.groupdict().items()
                }
                # "Is the bag grasped" must not read it as the one that grasps.
                does_verb = "instrument" in values and text.startswith("V:", match.end("instrument"))
                if does_verb and not can_act(vocabulary, values["instrument"]):
                    continue
                if all(value is not None for value in values.values()):
                    return values
        return None

    def fill(self, texts: Mapping[str, Any], lexicon: Lexicon) -> dict[str, Any]:
        """Slot values from their texts, for running a template by id."""
        if not any(form.slots == texts.keys() for form in self.forms):
            wanted = ", ".join(name if required else f"[{name}]" for name, required in self.slots.items())
            raise InputError(f"The template {self.id} takes these slots: {wanted or 'none'}.")
        values = {}
        for name, text in texts.items():
            slot, read = SLOTS[name], lexicon.read(str(text)[:200])
            fitting = (
                tokens
                for tokens in ([token for plain, names in each for token in names or plain] for each in meanings(read))
                if re.fullmatch(slot.pattern, "".join(f"{token} " for token in tokens))
            )
            found = (slot.read(tokens, lexicon.vocabulary) for tokens in fitting)
            values[name] = next((value for value in found if value is not None), None)
            if values[name] is None:
                raise InputError(f"'{str(text)[:60]}' does not fit the slot {name}. An example is '{slot.example}'.")
        return values


@cache
def _compile(tokens: tuple[str, ...]) -> re.Pattern[str]:
    parts = (f"(?P<{t[1:-1]}>{SLOTS[t[1:-1]].pattern})" if t[0] == "{" else re.escape(f"{t} ") for t in tokens)
    return re.compile("".join(parts))


@cache
def templates(scope: Scope | None = None) -> list[Template]:
    if scope is None:
        return [template for each in SCOPES for template in templates(each)]
    listed = json.loads(Path(__file__).with_name(f"{scope}_templates.json").read_bytes())
    return [Template(id=name, scope=scope, **entry) for name, entry in listed.items()]


@cache
def fixed_words() -> frozenset[str]:
    """The wordings' own tokens, found without the cost of expanding them."""
    text = SLOT.sub(" ", " ".join(wording for each in templates() for wording in each.wordings + each.also))
    typed = set(words(" ".join(set(text.split()))))
    return frozenset(typed.union(*(plain_tokens([word]) for word in typed)))


@cache
def template_named(name: str) -> Template:
    by_id = {template.id: template for template in templates()}
    return by_id[check_known(name, by_id, "template")]
