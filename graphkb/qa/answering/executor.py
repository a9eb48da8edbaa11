"""Runs a frame template's program on a scene graph. A set of objects is an integer, one bit for each."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from graphkb.procedures import Procedure
from graphkb.qa.answer import NoAnswer
from graphkb.qa.language.slots import ANYTHING, Description, Link
from graphkb.qa.language.terms import DEFAULT, verbs_of
from graphkb.scene import LOCATIONS, PLACINGS, Relation, SceneGraph, place

Slots = dict[str, Any]
Step = Callable[["Frame", Slots], Any]
# SSG-VQA's `horizontal` has a direction.
ALL_PLACINGS = PLACINGS | {"horizontal_from": ("horizontal", False, True)}


class Ambiguous(NoAnswer):
    def __init__(self, description: Description, candidates: int) -> None:
        count = candidates.bit_count()
        super().__init__("ambiguous", f"'The {description}' fits {count} objects. Add its location or its name.")
        self.candidates = candidates


@lru_cache(4096)
def members(objects: int) -> tuple[int, ...]:
    return tuple(i for i in range(objects.bit_length()) if objects >> i & 1)


class Frame:
    """A scene graph, indexed. Its public methods are the operations that a program may use."""

    def __init__(self, graph: SceneGraph, vocabulary: Procedure = DEFAULT) -> None:
        self.graph, self.edges, self.vocabulary = graph, graph.actions, vocabulary
        self.everything = (1 << len(graph.objects)) - 1
        self.seen = self.everything - sum(1 << i for i in graph.implied())
        self.attributes = [
            Description(vocabulary.colours.get(o.name), o.location, o.name, o.kind) for o in graph.objects
        ]
        self._having: list[dict[str | None, int]] = [defaultdict(int) for _ in Description._fields]
        for i, attributes in enumerate(self.attributes):
            for having, value in zip(self._having, attributes, strict=True):
                having[value] |= 1 << i
        for having in self._having:
            having[None] = self.everything
        self._incoming: dict[tuple[str, int], int] = defaultdict(int)
        self._outgoing: dict[tuple[str, int], int] = defaultdict(int)
        for subject, predicate, other, _ in graph.relations:
            self._incoming[predicate, other] |= 1 << subject
            self._outgoing[predicate, subject] |= 1 << other
        self.used_objects, self.used_edges = 0, list[Relation]()  # the evidence
        self.colours_asked = 0

    def scene(self) -> int:
        return self.seen

    def filter(self, wanted: Description | None, objects: int) -> int:
        colour, location, name, kind = wanted or ANYTHING
        having = self._having
        return objects & having[0][colour] & having[1][location] & having[2][name] & having[3][kind]

    def fitting(self, wanted: Description) -> int:
        return self.filter(wanted, self.seen) or self.filter(wanted, self.everything)

    def besides(self, unwanted: Description) -> int:
        return self.seen & ~self.filter(unwanted, self.seen)

    def unique(self, wanted: Description) -> tuple[int | None, Description]:
        found = self.fitting(wanted)
        if found & (found - 1):
            raise Ambiguous(wanted, found)
        self.used_objects |= found
        return (found.bit_length() - 1 if found else None), wanted

    def relate(self, link: Link, anchor: tuple[int | None, Description]) -> int:
        if not link.is_action:
            return self.linked(link, self.placed(anchor))
        if anchor[0] is None:
            return 0
        verbs, end = verbs_of(self.vocabulary, link.name), 0 if link.passive else 2
        self.used_edges += [edge for edge in self.edges if edge.predicate in verbs and edge[end] == anchor[0]]
        return self.linked(link, anchor[0])

    def unrelated(self, link: Link, anchor: tuple[int | None, Description]) -> int:
        return self.seen & ~self.relate(link, anchor) & ~self.fitting(anchor[1])

    def linked(self, link: Link, anchor: int) -> int:
        if link.is_action:
            table, found = self._outgoing if link.passive else self._incoming, 0
            for verb in verbs_of(self.vocabulary, link.name):
                found |= table[verb, anchor]
            return found
        predicate, forward, backward = ALL_PLACINGS[link.name]
        return forward * self._incoming[predicate, anchor] | backward * self._outgoing[predicate, anchor]

    def intersect(self, first: int, second: int) -> int:
        return first & second

    def nearest(self, anchor: tuple[int | None, Description], objects: int) -> int:
        position = self.placed(anchor)
        places = {i: place(item.box) for i, item in enumerate(self.graph.objects) if item.box}
        distances = {i: abs(places[i] - places[position]) for i in members(objects) if i in places and i != position}
        return sum(1 << i for i, distance in distances.items() if distance == min(distances.values()))

    def idle(self, instrument: Description | None) -> int:
        busy = sum({1 << edge.subject for edge in self.edges})
        passive = sum(self._having[2][name] for name, term in self.vocabulary.instruments.items() if not term.acts)
        working = self._having[3]["instrument"] & ~passive
        return self.filter(instrument, self.seen & working & ~busy)

    def actions(self, subject: Description | None, verb: str | None, target: Description | None) -> list[Relation]:
        subjects, targets = self.filter(subject, self.seen), self.filter(target, self.everything)
        verbs = verbs_of(self.vocabulary, verb)
        if subject:
            self.used_objects |= subjects
        return [
            edge
            for edge in self.edges
            if subjects >> edge.subject & targets >> edge.object & 1 and (not verbs or edge.predicate in verbs)
        ]

    def either(self, first: list[Relation], second: list[Relation]) -> list[Relation]:
        return first + second

    def ends(self, edges: list[Relation]) -> int:
        self.used_edges += edges
        found = sum({1 << end for edge in edges for end in (edge.subject, edge.object)})
        self.used_objects |= found
        return found

    def actors(self, edges: list[Relation]) -> int:
        self.ends(edges)
        return sum({1 << edge.subject for edge in edges})

    def subjects(self, edges: list[Relation]) -> Any:
        self.ends(edges)
        return _one_or_all([self.attributes[edge.subject].name for edge in edges])

    def verbs(self, edges: list[Relation]) -> Any:
        self.ends(edges)
        return _one_or_all([edge.predicate for edge in edges])

    def targets(self, edges: list[Relation]) -> Any:
        self.ends(edges)
        return _one_or_all([self.attributes[edge.object].name for edge in edges])

    def count(self, objects: int) -> int:
        self.used_objects |= objects
        return objects.bit_count()

    def exist(self, objects: int) -> bool:
        return self.count(objects) > 0

    def visible(self, wanted: Description) -> bool:
        return self.exist(self.filter(wanted, self.everything))

    def negate(self, truth: bool) -> bool:
        return not truth

    def query(self, attribute: str, objects: int) -> Any:
        """The attribute of the one object, or of all the candidates when they differ."""
        self.used_objects |= objects
        if attribute == "colour":
            self.colours_asked = objects
        return _one_or_all([getattr(self.attributes[i], attribute) for i in members(objects)])

    def names(self, objects: int) -> Any:
        self.used_objects |= objects
        return [*dict.fromkeys(self.attributes[i].name for i in members(objects))]

    def describe(self) -> Any:
        self.used_objects, self.used_edges = self.everything, list(self.edges)
        names = [item.name for item in self.graph.objects]
        doing = [f"{names[a]} {self.vocabulary.verb_form(verb, 'ing')} {names[b]}" for a, verb, b, _ in self.edges]
        busy = {edge.subject for edge in self.edges}
        places = ((i, self.attributes[i].location) for i in members(self.seen) if i not in busy)
        return doing + [f"{names[i]} at {location}" if location else f"{names[i]} in view" for i, location in places]

    def placed(self, anchor: tuple[int | None, Description]) -> int:
        position, wanted = anchor
        if position is None:
            raise NoAnswer("cannot_answer", f"There is no {wanted} in this frame.")
        if self.graph.objects[position].box is None:
            raise NoAnswer("cannot_answer", f"The {wanted} has no box in this frame, so its position is unknown.")
        return position


def _one_or_all(values: list[Any]) -> Any:
    distinct = [value for value in dict.fromkeys(values) if value is not None]
    return distinct[0] if len(distinct) == 1 else distinct


def described(value: Any) -> Description | None:
    """A slot's value or a program's constant as a description: a kind, a location or a name."""
    if value is None or isinstance(value, Description):
        return value
    if value in ("instrument", "anatomy"):
        return Description(kind=value)
    return Description(location=value) if value in LOCATIONS else Description(name=value)


# The arguments of each operation that are descriptions.
_DESCRIBED = {"filter": (0,), "unique": (0,), "idle": (0,), "visible": (0,), "besides": (0,), "actions": (0, 2)}


def compile_program(program: list[Any]) -> Step:
    """Nested lists to nested closures, once, so that running a program does no look-ups."""
    name, *arguments = program
    operation = getattr(Frame, name)
    steps = [_argument(argument, i in _DESCRIBED.get(name, ())) for i, argument in enumerate(arguments)]
    if len(steps) == 1:
        return lambda frame, slots, a=steps[0]: operation(frame, a(frame, slots))  # type: ignore[misc]
    if len(steps) == 2:
        first, second = steps
        return lambda frame, slots: operation(frame, first(frame, slots), second(frame, slots))
    return lambda frame, slots: operation(frame, *(step(frame, slots) for step in steps))


def _argument(argument: Any, is_description: bool) -> Step:
    if isinstance(argument, list):
        return compile_program(argument)
    if isinstance(argument, str) and argument.startswith("$"):
        name = argument[1:]
        return (lambda _, slots: described(slots.get(name))) if is_description else lambda _, slots: slots.get(name)
    constant = described(argument) if is_description else argument
    return lambda _frame, _slots: constant


def bind(program: Any, slots: Slots) -> Any:
    """The program with its slots' values in place, as JSON."""
    if isinstance(program, list):
        return [bind(part, slots) for part in program]
    value = slots.get(program[1:]) if isinstance(program, str) and program.startswith("$") else program
    if isinstance(value, Description | Link):
        return {name: part for name, part in zip(value._fields, value, strict=True) if part}
    return value
