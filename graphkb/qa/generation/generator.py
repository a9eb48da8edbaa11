"""Making questions about a scene graph from the frame templates, balanced as SSG-VQA's are."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from graphkb.procedures import Procedure
from graphkb.qa.answering.executor import Frame, Slots, members
from graphkb.qa.answering.frame_answers import program_of
from graphkb.qa.answering.needs import need_of
from graphkb.qa.language.slots import Description, Link
from graphkb.qa.language.templates import Template, template_named, templates
from graphkb.qa.language.terms import DEFAULT
from graphkb.records import ALL_FACTS, Run
from graphkb.scene import LOCATIONS, SceneGraph

PER_FRAME = 39
_ATTEMPTS = 5  # for each question wanted
# An answer is over-represented once it is this far ahead of the template's next commonest.
_LEAD, _SLACK = 1.1, 5
# The paper's mix is mostly one-hop questions, then single-and ones.
_FAMILY_WEIGHTS = {"zero_hop": 1, "one_hop": 4, "single_and": 3}
# "within" is left out: SSG-VQA's files have no word for it.
PLACING_WORDS = {
    Link("left_of"): ("left of", "to the left of", "on the left side of"),
    Link("right_of"): ("right of", "to the right of", "on the right side of"),
    Link("above"): ("above",),
    Link("below"): ("below",),
    Link("containing"): ("containing",),
    Link("horizontal"): ("horizontal",),
}
# For each question type, the attributes that its wording may mention without giving the answer away.
_COLOUR, _LOCATION, _NAME, _KIND = 1, 2, 4, 8
_ALL = 15
_SAYABLE = {
    "query_color": _LOCATION | _KIND,
    "query_type": _COLOUR | _LOCATION,
    "query_component": _COLOUR | _LOCATION | _KIND,
    "query_location": _COLOUR | _NAME | _KIND,
}


class Question(NamedTuple):
    text: str
    answer: Any
    template: Template
    slots: Slots

    @property
    def relation_kind(self) -> str:
        links = [value for value in self.slots.values() if isinstance(value, Link)]
        return "NA" if not links else "relate_actional" if any(link.is_action for link in links) else "relate_spatial"


class Generator:
    def __init__(self, seed: int | str = 0, balance: bool = True) -> None:
        self._random = random.Random(seed).random
        self._balance = balance
        self._answers: dict[str, Counter[Any]] = defaultdict(Counter)
        self._templates = [t for t in templates("frame") for _ in range(_FAMILY_WEIGHTS.get(t.family or "", 0))]

    def questions(
        self, run: Run, graph: SceneGraph, count: int = PER_FRAME, vocabulary: Procedure = DEFAULT
    ) -> list[Question]:
        """Up to count different questions that the run's facts can answer: the fixed wordings, then the rest."""
        frame, found, tried = Frame(graph, vocabulary), list[Question](), set[tuple]()
        covers_all = len(run.covers) == len(ALL_FACTS)

        def consider(template: Template, slots: Slots) -> None:
            key = (template.id, *slots.values())
            if key in tried or not (covers_all or run.meets(need_of(template.program, slots, vocabulary))):
                return
            tried.add(key)
            answer = program_of(template.id)(frame, slots)
            is_list = template.program[0] == "names"
            if is_list or (not isinstance(answer, list) and self._accepts(template, answer)):
                found.append(Question(self._word(template, slots, vocabulary), answer, template, slots))

        for template_id, slots in self._fixed(frame, run):
            if len(found) < count:
                consider(template_named(template_id), slots)
        anchors = _anchors(frame, run.names)
        for _ in range(_ATTEMPTS * count if anchors else 0):
            if len(found) == count:
                break
            template = self._pick(self._templates)
            if filled := self._fill(template, frame, anchors, run.names):
                consider(template, filled)
        return found

    def _pick(self, choices: Sequence[Any]) -> Any:
        return choices[int(self._random() * len(choices))]

    def _accepts(self, template: Template, answer: Any) -> bool:
        counts = self._answers[template.id]
        if self._balance and template.family != "fixed" and (count := counts[answer]) > _SLACK:
            rival = max([number for other, number in counts.items() if other != answer], default=0)
            if count > _LEAD * rival + _SLACK:
                return False
        counts[answer] += 1
        return True

    def _fixed(self, frame: Frame, run: Run) -> Iterator[tuple[str, Slots]]:
        yield "list_anatomy", {}
        yield "list_instruments", {}
        names = [attributes.name for attributes in frame.attributes]
        for subject, verb, target, _ in frame.edges:
            if names[subject] in run.names and names.count(names[subject]) == 1:
                yield "instrument_verb", {"instrument": names[subject]}
            yield self._pick(
                [("acting_instrument", {"target": names[target]}), ("target_verb", {"target": names[target]})]
            )
            yield "verb_target", {"verb": verb}
        if places := [a.location for a in frame.attributes if a.kind == "anatomy" and a.location]:
            yield "anatomy_at", {"location": self._pick(places)}
        if run.names:
            yield "is_visible", {"object": self._pick(run.names)}

    def _fill(self, template: Template, frame: Frame, anchors: list["_Anchor"], names: list[str]) -> Slots | None:
        """Slots built outward from real objects, so that few attempts are wasted."""
        slots: Slots = {}
        pool, is_query, vocabulary = frame.seen, template.asks in _SAYABLE, frame.vocabulary
        if template.family != "zero_hop":
            anchor = self._pick(anchors)
            if not anchor.links:
                return None
            link, pool = self._pick(anchor.links)
            slots = {"relation": link, "anchor": self._pick(anchor.descriptions)}
            if template.family == "single_and":
                other = self._pick(anchors)
                # Each relation must narrow the other, or this is a one-hop question in disguise.
                links = [(k, s) for k, s in other.links if s & pool not in (s, pool) and (s & pool or not is_query)]
                if other is anchor or not links:
                    return None
                link, found = self._pick(links)
                slots |= {"other_relation": link, "other_anchor": self._pick(other.descriptions)}
                pool &= found
        if is_query:
            if not pool:
                return None
            if template.asks == "query_type" and any(type(v) is Link and v.is_action for v in slots.values()):
                return None  # what acts is an instrument, and its target is nearly always anatomy
            target = self._pick(members(pool))
            options = _descriptions(frame.attributes[target], _SAYABLE[template.asks or ""], template.asks, vocabulary)
            things = self._pick(options)
            if frame.filter(things, pool) != 1 << target:
                things = options[-1]  # the most specific
                if frame.filter(things, pool) != 1 << target:
                    return None
        elif pool and self._random() < 0.6:
            things = self._pick(
                _descriptions(frame.attributes[self._pick(members(pool))], _ALL, template.asks, vocabulary)
            )
        else:
            things = self._pick(_descriptions(self._imagined(frame, names), _ALL, template.asks, vocabulary))
        if (things.name and things.name not in names) or _answers_itself(things, slots, vocabulary):
            return None
        slots["things"] = things
        return slots

    def _imagined(self, frame: Frame, names: list[str]) -> Description:
        """An object that could exist, but need not be in the frame."""
        name = self._pick(names)
        kind = frame.vocabulary.kind_of(name)
        location = self._pick(frame.attributes).location and self._pick(_SHARED_LOCATIONS)
        return Description(frame.vocabulary.colours.get(name), location, name, None if kind == "thing" else kind)

    def _word(self, template: Template, slots: Slots, vocabulary: Procedure) -> str:
        texts = {}
        for name, value in slots.items():
            if type(value) is Description:
                texts[name] = self._pick(_phrases(value))
            elif type(value) is Link:
                texts[name] = value.worded(vocabulary) if value.is_action else self._pick(PLACING_WORDS[value])
            else:
                texts[name] = vocabulary.verb_form(value, "ed") if name == "verb" else value
        return self._pick(template.sentences).format_map(texts)


class _Anchor(NamedTuple):
    descriptions: list[Description]  # each fits this object alone
    links: list[tuple[Link, int]]  # with the objects that each leads to


# Those that SSG-VQA's two-row grid also has.
_SHARED_LOCATIONS = (*LOCATIONS[:3], *LOCATIONS[6:])
_ONE_WAY = Link("horizontal_from")


def _anchors(frame: Frame, names: list[str]) -> list[_Anchor]:
    anchors = []
    for i in members(frame.seen) if names else []:
        attributes = frame.attributes[i]
        unique = [
            d
            for d in _descriptions(attributes, _ALL, None, frame.vocabulary)
            if frame.filter(d, frame.everything) == 1 << i
        ]
        links = [(link, frame.linked(link, i)) for link in (PLACING_WORDS if frame.graph.objects[i].box else ())]
        # SSG-VQA reads `horizontal` one way, so it is asked only where both readings agree.
        links = [(k, found) for k, found in links if k.name != "horizontal" or found == frame.linked(_ONE_WAY, i)]
        links += [pair for pair in links if pair[1]]  # favours links that lead somewhere
        for subject, verb, target, _ in frame.edges:
            if i in (subject, target):
                link = Link(verb, True, passive=i == subject)
                links += [(link, frame.linked(link, i))] * 2
        if unique and attributes.name in names:
            anchors.append(_Anchor(unique, links))
    return anchors


@lru_cache(2**15)
def _descriptions(attributes: Description, sayable: int, asks: str | None, vocabulary: Procedure) -> list[Description]:
    """The ways to describe an object, least specific first, leaving out any that imply what is asked."""
    subsets = sorted((bits for bits in range(_ALL + 1) if bits & sayable == bits), key=int.bit_count)
    options = (
        Description(*(value if bits >> i & 1 else None for i, value in enumerate(attributes))) for bits in subsets
    )
    return [option for option in dict.fromkeys(options) if not _implies(option, asks, vocabulary)]


def _implies(description: Description, asks: str | None, vocabulary: Procedure) -> bool:
    """Whether common sense alone answers: a colour that only one class has gives its name and its kind."""
    if not description.colour or asks not in ("query_component", "query_type"):
        return False
    fitting = [name for name, colour in vocabulary.colours.items() if colour == description.colour]
    fitting = [name for name in fitting if description.kind in (None, vocabulary.kind_of(name))]
    return len(set(fitting if asks == "query_component" else map(vocabulary.kind_of, fitting))) == 1


def _answers_itself(things: Description, slots: Slots, vocabulary: Procedure) -> bool:
    """Nothing is left of itself, and only instruments act."""
    for relation, anchor in (("relation", "anchor"), ("other_relation", "other_anchor")):
        if link := slots.get(relation):
            if things.name in vocabulary.anatomy and things.name == slots[anchor].name:
                return True
            if link.is_action and not link.passive and (things.kind == "anatomy" or things.name in vocabulary.anatomy):
                return True
    return False


@cache
def _phrases(description: Description) -> list[str]:
    lead = "".join(f"{word} " for word in description[:3] if word)
    return [lead + noun for noun in ([description.kind] if description.kind else ["thing", "object"])]
