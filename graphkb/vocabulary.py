"""The default names: instruments, anatomy, verbs and phases, with their colours and synonyms."""

import json
from pathlib import Path
from typing import Any, Literal

from graphkb.names import check_known, snake_case, suggestions  # noqa: F401

Kind = Literal["instrument", "anatomy", "thing"]

_DATA: dict[str, dict[str, dict[str, Any]]] = json.loads(Path(__file__).with_suffix(".json").read_bytes())
INSTRUMENTS, ANATOMY, VERBS, PHASES = (_DATA[part] for part in ("instruments", "anatomy", "verbs", "phases"))
OBJECTS = INSTRUMENTS | ANATOMY
COLOURS: dict[str, str] = {name: entry["colour"] for name, entry in OBJECTS.items() if "colour" in entry}


def spellings(name: str, entry: dict[str, Any]) -> list[str]:
    singular = [name, *(entry[form] for form in ("ing", "ed") if form in entry), *entry.get("synonyms", [])]
    return singular + [f"{spelling}s" for spelling in singular]


def _squash(text: str) -> str:
    return snake_case(text).replace("_", "")


def _index(entries: dict[str, dict[str, Any]]) -> dict[str, str]:
    return {_squash(spelling): name for name, entry in entries.items() for spelling in spellings(name, entry)}


_OBJECT_NAMES, _VERB_NAMES, _PHASE_NAMES = _index(OBJECTS), _index(VERBS), _index(PHASES)


def object_name(text: str) -> str:
    """Our name for any spelling of a class. Names of another vocabulary are only put in snake case."""
    return _OBJECT_NAMES.get(_squash(text)) or snake_case(text)


def verb_name(text: str) -> str:
    return _VERB_NAMES.get(_squash(text)) or snake_case(text)


def phase_name(text: str) -> str:
    return _PHASE_NAMES.get(_squash(text)) or snake_case(text)


def kind_of(name: str) -> Kind:
    return "instrument" if name in INSTRUMENTS else "anatomy" if name in ANATOMY else "thing"
