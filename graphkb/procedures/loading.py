"""Finding the procedure that a user names."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from graphkb.errors import InputError
from graphkb.names import snake_case, suggestions
from graphkb.procedures.procedure import Procedure

_SUFFIXES = (".json", ".yaml", ".yml")


@cache
def default_procedure() -> Procedure:
    return Procedure.from_record(json.loads(Path(__file__).with_name("cholecystectomy.json").read_bytes()))


def find_procedure(given: str | Path, known: Mapping[str, Procedure] | None = None) -> Procedure:
    """By its file, or by its name. A new name gives an empty procedure, whose classes come from its labels."""
    path, known = Path(given), known or {default_procedure().name: default_procedure()}
    if path.suffix.lower() in _SUFFIXES or len(path.parts) > 1:
        from graphkb.procedures.files import read_procedure

        return read_procedure(path)
    if not 0 < len(name := snake_case(str(given))) <= 100:
        raise InputError("A procedure's name has 1 to 100 letters.")
    if found := known_procedure(name, known):
        return found
    # A slip of the finger would split a cohort in two.
    if near := [other for other in suggestions(name, known) if _is_slip(name, other)]:
        raise InputError(f"There is no procedure '{name}'. Did you mean {near[0]}? If not, define it in a file.")
    return Procedure.from_record({"name": name})


def known_procedure(text: str, known: Mapping[str, Procedure]) -> Procedure | None:
    name = snake_case(text)
    return known.get(name) or next((each for each in known.values() if name in map(snake_case, each.words)), None)


def _is_slip(name: str, other: str) -> bool:
    from rapidfuzz.distance import OSA

    return OSA.distance(name, other) <= 2
