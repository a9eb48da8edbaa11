"""The training questions: the question engine's own, free wordings of them, and ones to be declined."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from graphkb.models.training.vqa.drawn_graphs import changed, drawn_graph
from graphkb.models.training.vqa.frames import Source
from graphkb.models.training.vqa.speaking import Speaker, Spoken
from graphkb.models.training.vqa.tracing import Trace, roles_of, trace
from graphkb.models.vqa.grammar import GAP
from graphkb.qa.answering.executor import Frame, Slots, members
from graphkb.qa.generation.generator import Generator
from graphkb.qa.language.slots import Description, Link
from graphkb.qa.language.templates import Template, template_named, templates
from graphkb.qa.language.terms import DEFAULT
from graphkb.qa.learned.engine import FOREIGN, FRAME, JUDGEMENT, UNSUPPORTED
from graphkb.records import ALL_FACTS, MODEL, Run
from graphkb.scene import LOCATIONS, PLACINGS, SceneGraph

_SHARES = {"engine": 0.17, "frame": 0.41, "matched": 0.28, FOREIGN: 0.075, JUDGEMENT: 0.025, UNSUPPORTED: 0.04}
MATCHED_AT_A_FRAME = ("phase_now", "certainty")  # not questions about the graph
_TRIES = 6  # at values that suit a wording
_DRAWN_SHARE = 0.55
_CHANGED_GRAPHS = 2  # for each frame question, beside its own graph
_DRAWN_RUN = Run("drawn", MODEL, list(ALL_FACTS), list(DEFAULT.colours))
_VERB_GROUPS = {name: group.members for name, group in DEFAULT.groups.items() if group.members[0] in DEFAULT.verbs}
_VERBS = [*DEFAULT.verbs, *_VERB_GROUPS, *_VERB_GROUPS]
_ATTRIBUTES = {"colour": 0, "location": 1, "name": 2, "kind": 3}


class Lesson(NamedTuple):
    spoken: Spoken
    route: str
    at_a_frame: bool
    template: Template | None = None
    slots: Slots | None = None
    frames: Sequence[tuple[SceneGraph, Trace]] = ()


class Teacher:
    def __init__(self, speaker: Speaker, sources: Sequence[Source], english: Sequence[str]) -> None:
        self.speaker, self.chance, self.sources, self.english = speaker, speaker.chance, sources, english
        self.generator, self.routes = Generator(self.chance.randrange(2**32)), speaker.grammar.routes
        self.has_questions = any(source.template for source in sources)
        frame_ids = {template.id for template in templates("frame")} - set(MATCHED_AT_A_FRAME)
        named = [route for route in self.routes if route not in (JUDGEMENT, UNSUPPORTED)]
        self.weights = {route: speaker.grammar.weights(route) for route in self.routes}
        # A route with more wordings is drawn more often.
        self.framed, self.matched = (
            [
                route
                for route in named
                if (route in frame_ids) == side
                for _ in range(round(sum(self.weights[route]) ** 0.8))
            ]
            for side in (True, False)
        )

    def lessons(self, count: int) -> Iterator[Lesson]:
        # Graphs that bring their own questions are mostly asked those.
        shares = _SHARES | ({"engine": 3.0} if self.has_questions else {})
        for kind in self.chance.choices(list(shares), list(shares.values()), k=count):
            while not (lesson := self._lesson(kind)):
                pass
            yield lesson

    def _lesson(self, kind: str) -> Lesson | None:
        chance = self.chance
        if kind in ("engine", "frame"):
            drawn = chance.random() < _DRAWN_SHARE * (kind == "frame" or not self.has_questions) or not self.sources
            source = Source(_DRAWN_RUN, drawn_graph(chance)) if drawn else chance.choice(self.sources)
            return self._engines(source) if kind == "engine" else self._free(source.graph)
        route = kind if kind in self.routes else chance.choice(self.matched + self.framed * (kind == FOREIGN))
        wording = self._wording(route)
        slots = [slot for slot, _ in GAP.findall(wording) if slot[0] != "="]
        values, roles = (
            {slot: self._any_value(slot) for slot in slots},
            {"instrument": "subject", "object": "subject", "other_object": "other_subject", "other_group": "group"},
        )
        if kind == FOREIGN:
            names = [
                slot
                for slot in slots
                if slot.removeprefix("other_")
                in ("object", "subject", "target", "anchor", "instrument", "things", "verb")
            ]
            if not names:
                return None
            slot = chance.choice(names)
            word = self.speaker.draw("<foreign_verb>" if slot.endswith("verb") else "<foreign>")
            values[slot] = chance.choice(self.english) if chance.random() < 0.2 and not slot.endswith("verb") else word
            roles = dict.fromkeys(slots, "") | {slot: FOREIGN}
        elif kind != "matched":
            roles = dict.fromkeys(slots, "")
        spoken = self.speaker.say(wording, values, roles)
        at_a_frame = chance.random() < (0.9 if route in (*self.framed, *MATCHED_AT_A_FRAME) else 0.4)
        return Lesson(spoken, route if kind == "matched" else kind, at_a_frame) if spoken else None

    def _wording(self, route: str) -> str:
        """Now and then after some words of no meaning, as a stand-in for small talk that no wording foresees."""
        chatter = self.chance.choices(self.english, k=self.chance.choice((2, 3))) if self.chance.random() < 0.04 else []
        return " ".join([*chatter, ""]) + self.speaker.draw(
            self.chance.choices(self.routes[route], self.weights[route])[0]
        )

    def _engines(self, source: Source) -> Lesson | None:
        template, slots = source.template, source.slots or {}
        if not template:
            made = self.generator.questions(source.run, source.graph, 16)
            if not made:
                return None
            _, _, template, slots = self.chance.choice(made + made[8:] * 2)
        sentences = [text for text in template.sentences if {slot for slot, _ in GAP.findall(text)} == slots.keys()]
        wording = self.chance.choice(sentences).replace("{verb}", "{verb:ed}") if sentences else None
        return self._about(template, slots, wording, source.graph, plain=True) if wording else None

    def _free(self, graph: SceneGraph) -> Lesson | None:
        template = template_named(self.chance.choice(self.framed))
        wording, frame = self._wording(template.id), Frame(graph)
        for _ in range(_TRIES):
            slots = self._slots(template, [slot for slot, _ in GAP.findall(wording)], frame)
            things = slots.get("things", Description())
            if template.id == "zero_hop_exist" and things.name and not (things.colour or things.location):
                continue  # that is is_visible
            if lesson := self._about(template, slots, wording, graph, plain=False):
                return lesson
        return None

    def _about(self, template: Template, slots: Slots, wording: str, graph: SceneGraph, plain: bool) -> Lesson | None:
        spoken = self.speaker.say(wording, slots, roles_of(template, slots), plain)
        if not spoken:
            return None
        if "relation" in slots:
            slots = {"things": Description()} | slots
        frames = [(graph, trace(template, slots, Frame(graph)))]
        if frames[0][1].answer is None and self.chance.random() < 0.8:
            return None
        for other in (changed(graph, self.chance) for _ in range(_CHANGED_GRAPHS)):
            frames.append((other, trace(template, slots, Frame(other))))
        return Lesson(spoken, FRAME, self.chance.random() < 0.9, template, slots, frames)

    def _slots(self, template: Template, names: list[str], frame: Frame) -> Slots:
        """Mostly things that are in the frame, so that not every answer is "no"."""
        chance, attributes = self.chance, frame.attributes
        slots = {name: self._any_value(name) for name in names}
        edge = chance.choice(frame.edges) if frame.edges else None
        known: dict[str, Any] = {}
        if edge:
            group = next((name for name, verbs in _VERB_GROUPS.items() if edge.predicate in verbs), None)
            verb = group if group and chance.random() < 0.4 else edge.predicate
            known = {"instrument": attributes[edge.subject].name, "verb": verb}
            known[chance.choice([name for name in names if name.endswith("target")] or ["target"])] = attributes[
                edge.object
            ].name
        if attributes:
            pick = chance.choice(attributes)
            known |= {"object": pick.name, "location": pick.location or slots.get("location")}
            acted = [attributes[end] for end in (edge.subject, edge.object)] if edge else []
            known["things"] = self._described(chance.choice(attributes + acted), template, 0.4)
            boxed = [attributes[i] for i in members(frame.seen) if frame.graph.objects[i].box] or attributes
            known |= {name: self._described(chance.choice(boxed), None, 0.85) for name in ("anchor", "other_anchor")}
        slots |= {
            name: value
            for name, value in known.items()
            if name in slots and chance.random() < (0.97 if "anchor" in name else 0.8)
        }
        if "things" in slots:
            slots["things"] = (
                self._described(attributes[0], template, 0.4)
                if attributes and not _may_say(slots["things"], template)
                else slots["things"]
            )
        prefix = chance.choice(("", "other_")) if "other_relation" in slots else ""
        if edge and "relation" in slots and template.id != "just_beside" and chance.random() < 0.22:
            passive = chance.random() < 0.4
            slots[f"{prefix}relation"] = Link(known["verb"], True, passive)
            slots[f"{prefix}anchor"] = self._described(attributes[edge.subject if passive else edge.object], None, 0.85)
        return slots

    def _described(self, item: Description, template: Template | None, by_name: float) -> Description:
        chance = self.chance
        for _ in range(20):
            named = chance.random() < by_name
            wanted = Description(
                item.colour if chance.random() < (0.03 if named else 0.3) else None,
                item.location if chance.random() < (0.1 if named else 0.2) else None,
                item.name if named else None,
                item.kind if not named and item.kind != "thing" and chance.random() < 0.75 else None,
            )
            if (template and _may_say(wanted, template)) or (not template and any(wanted)):
                return wanted
        return Description()

    def _any_value(self, slot: str) -> Any:
        chance, kind = self.chance, slot.removeprefix("other_")
        if kind in ("things", "anchor"):
            return (
                Description(name=chance.choice(list(DEFAULT.colours)))
                if chance.random() < 0.7
                else Description(kind=chance.choice(("instrument", "anatomy")))
            )
        if kind == "relation":
            return Link(chance.choice([*PLACINGS, "left_of", "right_of", "above", "below"]))
        choices = {
            "subject": DEFAULT.acting,
            "instrument": DEFAULT.acting,
            "verb": _VERBS,
            "target": [*DEFAULT.anatomy, *DEFAULT.containers],
            "object": [*DEFAULT.colours],
            "phase": [*DEFAULT.phases],
            "location": LOCATIONS,
        }
        return chance.choice(choices[kind]) if kind in choices else self.speaker.draw(f"<{kind}_value>")


def _may_say(wanted: Description, template: Template) -> bool:
    """A question does not state the attribute that it asks for."""
    asked = (
        _ATTRIBUTES.get(template.program[1])
        if template.program[0] == "query"
        else 2
        if template.id.startswith(("list", "count"))
        else None
    )
    return asked is None or wanted[asked] is None
