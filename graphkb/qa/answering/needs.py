"""Which facts a frame program depends on, so that only a run that records them answers it."""

from typing import Any

from graphkb.procedures import Procedure
from graphkb.qa.answering.executor import Slots, described
from graphkb.qa.language.slots import ANYTHING, Description
from graphkb.qa.language.terms import DEFAULT
from graphkb.records import Need

_BOTH = ["instruments", "anatomy"]


def need_of(program: list[Any], slots: Slots, vocabulary: Procedure = DEFAULT) -> Need:
    """What a run must cover for the program's answer, a "no" included, to be true."""
    facts: set[str] = set()
    names: set[str] = set()

    def value(argument: Any) -> Any:
        return slots.get(argument[1:]) if isinstance(argument, str) and argument.startswith("$") else argument

    def sightings(wanted: Description) -> None:
        if wanted.name:
            names.add(wanted.name)
        else:
            facts.update({"instrument": ["instruments"], "anatomy": ["anatomy"]}.get(wanted.kind or "", _BOTH))

    def visit(name: str, *arguments: Any) -> tuple[Description, bool]:
        """The step's objects so far, and whether actions alone produced them."""
        inner = [visit(*argument) for argument in arguments if isinstance(argument, list) and argument[0] != "unique"]
        wanted, by_action = inner[-1] if inner else (ANYTHING, False)
        if name == "filter":
            parts = zip(described(value(arguments[0])) or ANYTHING, wanted, strict=True)
            wanted = Description(*(new or old for new, old in parts))
            facts.update(["boxes"] if wanted.location else [])
        elif name in ("relate", "unrelated", "nearest"):
            link = value(arguments[0]) if name != "nearest" else None
            anchor = value(arguments[1 if link else 0][1])
            is_action = bool(link and link.is_action)
            facts.add("actions" if is_action else "boxes")
            facts.update(["boxes"] if anchor.location else [])
            if not (link and is_action and not link.passive):  # a target need not be sighted
                sightings(anchor)
            by_action = by_action or (is_action and name == "relate")
        elif name == "intersect":
            by_action = any(found for _, found in inner)
        elif name in ("actions", "idle"):
            facts.add("actions")
            names.update(filter(None, [value(arguments[0])]))
            by_action = True
        elif name == "visible":
            names.add(value(arguments[0]))
        elif name in ("count", "exist", "query", "names"):
            if not by_action:
                sightings(wanted)
            if name == "count" and wanted.kind != "anatomy" and wanted.name not in vocabulary.anatomy:
                facts.add("counts")
            facts.update(["boxes"] if arguments[0] == "location" else [])
        return wanted, by_action

    visit(*program)
    return Need.of(*facts, names=names)
