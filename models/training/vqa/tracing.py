"""What the GNN should point to for a question. Only training runs a program; the network never sees one."""

from functools import cache
from typing import Any, NamedTuple

from graphkb.qa.answer import NoAnswer
from graphkb.qa.answering.executor import Frame, Slots, Step, compile_program
from graphkb.qa.answering.frame_answers import program_of
from graphkb.qa.language.templates import Template, template_named
from graphkb.scene import Relation

_READOUTS = {"negate": "absent", "visible": "exist", "verbs": "verb"} | dict.fromkeys(
    ("names", "subjects", "targets"), "name"
)


class Trace(NamedTuple):
    answer: Any  # None when the frame cannot answer
    objects: int | None  # None where there is nothing to learn
    anchors: tuple[int, int]
    actions: list[Relation] | None


def readout_of(template: Template) -> str:
    outer, *arguments = template.program
    if outer == "query":
        return "nearest" if arguments[1][0] == "nearest" else arguments[0]
    return _READOUTS.get(outer, outer)


def roles_of(template: Template, slots: Slots) -> dict[str, str]:
    """So that a word has the same role whichever template its sentence was drawn for."""
    roles = {"instrument": "subject", "location": "things", "relation": "verb", "other_relation": "other_verb"}
    roles["object"] = "excluded" if "others" in template.id else "things"
    for prefix in ("", "other_"):
        if (link := slots.get(f"{prefix}relation")) and link.is_action:
            roles[f"{prefix}anchor"] = prefix + ("subject" if link.passive else "target")
            if template.family == "one_hop":
                roles["things"] = "target" if link.passive else "subject"
    return roles


def trace(template: Template, slots: Slots, frame: Frame) -> Trace:
    roles = roles_of(template, slots)
    first, second = (
        frame.fitting(slots[name]) if name in slots and name not in roles else 0 for name in ("anchor", "other_anchor")
    )
    try:
        answer = program_of(template.id)(frame, slots)
    except NoAnswer:
        return Trace(None, None, (first, second), None)
    link, readout = slots.get("relation"), readout_of(template)
    if readout == "describe":
        return Trace(answer, None, (0, 0), None)
    if link and link.is_action and template.family == "one_hop":
        subject, target = (slots["anchor"], slots["things"]) if link.passive else (slots["things"], slots["anchor"])
        found, wants_targets = frame.actions(subject, link.name, target), link.passive and readout != "exist"
    else:
        found, wants_targets = _inner_step(template.id)(frame, slots), template.program[0] == "targets"
    if isinstance(found, int):
        has_actions = any(getattr(value, "is_action", False) for value in slots.values())
        return Trace(answer, found, (first, second), None if has_actions else [])
    return Trace(answer, sum({1 << (edge.object if wants_targets else edge.subject) for edge in found}), (0, 0), found)


@cache
def _inner_step(template_id: str) -> Step:
    """The step that gives the objects, or the actions, from which the answer is read."""
    program = template_named(template_id).program[-1]
    if isinstance(program, str) or program[0] == "visible":
        return lambda frame, slots: sum(
            1 << i for i, item in enumerate(frame.graph.objects) if item.name == slots["object"]
        )
    while program[0] in ("ends", "actors"):
        program = program[1]
    return compile_program(program)
