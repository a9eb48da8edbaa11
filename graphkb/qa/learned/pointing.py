"""From what the GNN points to in a frame, to an answer."""

from typing import Any

from graphkb.qa.answer import NoAnswer
from graphkb.qa.answering.executor import Ambiguous, Frame
from graphkb.qa.language.slots import Description
from graphkb.qa.learned.engine import Pointing, Reading
from graphkb.qa.learned.units import Unit

_ASKS_FOR = {
    "exist": "Yes or no",
    "absent": "Yes or no",
    "count": "A count",
    "name": "Names",
    "nearest": "The nearest",
    "colour": "A colour",
    "kind": "Instrument or anatomy",
    "location": "A location",
    "verb": "Verbs",
    "describe": "A description",
}


def understood(reading: Reading) -> str:
    words = (
        unit.value if unit.kind in tuple("IACL") and role else unit.text
        for unit, role in zip(reading.units, reading.roles, strict=True)
    )
    parts = (
        f"{role}: {' '.join(dict.fromkeys(unit.value or unit.text for unit in reading.with_role(role)))}"
        for role in dict.fromkeys(reading.roles)
        if role
    )
    listed = ", ".join(parts)
    return f"{_ASKS_FOR[reading.readout]} for '{' '.join(words)}'" + (f" ({listed})" if listed else "")


def read_out(reading: Reading, pointing: Pointing, frame: Frame) -> Any:
    """Also leaves the evidence in the frame."""
    for role, anchor in zip(("anchor", "other_anchor"), pointing.anchors, strict=True):
        if units := reading.with_role(role):
            if anchor & (anchor - 1):
                raise Ambiguous(_description(units), anchor)
            frame.used_objects |= anchor
            frame.placed((anchor.bit_length() - 1 if anchor else None, _description(units)))
    readout, objects = reading.readout, pointing.objects
    if readout in ("name", "verb"):
        for unit in reading.with_role("subject"):
            if unit.kind == "I" and not frame.filter(Description(name=unit.value), frame.everything):
                raise NoAnswer("cannot_answer", f"There is no {unit.value} in this frame.")
    if readout == "describe":
        return frame.describe()
    if readout == "verb":
        frame.used_objects |= objects
        return frame.verbs(pointing.actions)
    frame.ends(pointing.actions)
    if readout in ("exist", "absent"):
        return frame.exist(objects) == (readout == "exist")
    if readout == "count":
        return frame.count(objects)
    return frame.names(objects) if reading.is_list else frame.query(readout.replace("nearest", "name"), objects)


def _description(units: list[Unit]) -> Description:
    parts = {unit.kind.replace("A", "I"): unit.value for unit in units if unit.value != "thing"}
    return Description(*map(parts.get, "CLIK"))
