"""The names in label files: of classes, phases and sources."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from graphkb.errors import InputError
from graphkb.ingest.formats.reading import Request
from graphkb.names import snake_case, squashed
from graphkb.procedures import Kind, Procedure, default_procedure
from graphkb.procedures.procedure import Part
from graphkb.timeline.rule import CORRECTION

_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")  # as the data sets write phases
_CHOLECT50_PHASES: dict[str, str] = json.loads((Path(__file__).parent / "datasets/cholect50_phases.json").read_bytes())


def checked_name(name: str) -> str:
    if not 0 < len(name) <= 100:
        raise ValueError("a name has 1 to 100 letters")
    return name


def source_name(text: str) -> str:
    name = "_".join(text.lower().split())
    if not re.fullmatch(r"[\w.-]{1,60}", name):
        raise ValueError("a source is up to 60 letters, digits, dots and hyphens")
    if name == CORRECTION:
        raise ValueError(f"the source '{CORRECTION}' is reserved. Choose another, such as --source corrected")
    return name


def kind_meant(procedure: Procedure, name: str) -> Kind:
    """A class keeps its name, but an everyday word for one of the procedure's still tells its kind."""
    return procedure.kind_of(procedure.meaning("objects", name))


def phase_name(procedure: Procedure, text: str, in_data_set: bool = False) -> str:
    """From a name, or an id in the procedure's order. Outside a data set, CholecT50's spelling must be exact."""
    name, phases = procedure.label("phases", text), list(procedure.phases)
    if name in phases and not text.startswith("-"):
        return name
    if text.isdecimal() and int(text) < len(phases):
        return phases[int(text)]
    if not any(map(str.isalpha, name)) or text.startswith("#") or squashed(text) in ("na", "nan", "null"):
        ids = f", or an id from 0 to {len(phases) - 1}" if phases else f": {procedure.name} lists no phases to number"
        raise ValueError(f"'{text[:60]}' is not a phase. Give its name{ids}")
    spelt = squashed if in_data_set else str
    ours = (ours for theirs, ours in _CHOLECT50_PHASES.items() if spelt(theirs) == spelt(text) and ours in phases)
    return next(ours, None) or checked_name(snake_case(_CAMEL_CASE.sub(" ", text)))


def one_spelling(request: Request, procedure: Procedure, part: Part, name: str) -> str:
    """A name of the user's own, as the store or an earlier row has it: `NeedleDriver` is `needle driver`."""
    stored = request.before.catalogue.vocabulary
    if name in getattr(procedure, part) or name in getattr(stored, part):
        return name
    return request.spellings.setdefault((part, squashed(name)), stored.label(part, name))


def note_own_names(request: Request, procedure: Procedure, part: Part, names: Iterable[str]) -> None:
    """Names that are kept apart from a term of the procedure that they may have been meant for."""
    from rapidfuzz.distance import OSA

    known = getattr(procedure, part)
    for name in sorted(set(names) - known.keys()):
        near = [procedure.meaning(part, name), *(term for term in known if OSA.distance(name, term) == 1)]
        if meant := next((term for term in near if term in known), None):
            request.notes.add(
                f"'{name}' is stored under that name, and is not counted as {meant}. If it is the same, rename it."
            )


def check_default_procedure(request: Request, video: str, data_set: str) -> None:
    theirs, ours = default_procedure().name, request.update.procedure_of(video).name
    if ours != theirs:
        raise InputError(
            f"{data_set} labels {theirs}, but {video}'s procedure is {ours}. If they are two operations, give another "
            f"--id. If {video} is a {theirs}, pass --procedure {theirs}."
        )
