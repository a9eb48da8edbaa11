"""What each row of an events table says, and the kind of each class that it names."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from graphkb.errors import InputError
from graphkb.ingest.formats.naming import checked_name, kind_meant, note_own_names, one_spelling
from graphkb.ingest.formats.reading import Request, located
from graphkb.ingest.formats.tables.columns import BOOLEANS
from graphkb.ingest.formats.tables.interval_rows import IntervalRow
from graphkb.ingest.formats.tables.labelled_rows import read_labelled, segment_of, source_of
from graphkb.names import snake_case, suggestions
from graphkb.procedures import Kind, Procedure
from graphkb.procedures.procedure import Part
from graphkb.records import Run
from graphkb.scene import PLACINGS, SPATIAL
from graphkb.timeline.segments import Segment, kind_of_key

SOURCE = "events"
_HEADINGS = {
    "key": ["key", "triplet"],
    "subject": ["subject"],
    "instrument": [r"(instrument|tool)s?(_?(name|type))?"],
    "anatomy": [r"anatomy|organ|structure|tissue"],
    "label": [r"(label|class)(_?name)?", "event", "object", "annotation", "name"],
    "verb": ["verb", "action", "activity"],
    "target": ["target"],
    "kind": ["kind"],
    "present": [
        r"((is|tool|instrument)_)?(present|presence|visible|visibility|in_view|in_use|used|seen)",
        "value|flag",
    ],
}
_KINDS: dict[str, Kind] = {"instrument": "instrument", "tool": "instrument", "anatomy": "anatomy", "organ": "anatomy"}
_PRESENCE = BOOLEANS | {"present": True, "absent": False, "ja": True, "nein": False}
_NOTHING = ("", "none", "null", "null_verb", "null_target", "idle")


class Said(NamedTuple):
    """One row. With no times it says that a class was looked for, or with no class either, that a video was."""

    row: IntervalRow
    video: str
    procedure: Procedure
    source: str
    names: tuple[str, ...]  # nothing, a class, or an instrument, a verb and a target
    kind: Kind | None  # of the first name, if the row itself tells
    event: Segment | None


def read_events(request: Request) -> list[Said]:
    said = []
    for video, rows in read_labelled(request, _HEADINGS).items():
        procedure = request.update.procedure_of(video)
        own = [_said(request, row, video, procedure) for row in rows]
        note_own_names(request, procedure, "objects", (name for each in own for name in each.names[::2]))
        note_own_names(request, procedure, "verbs", (name for each in own for name in each.names[1:2]))
        said += own
    return said


def _said(request: Request, row: IntervalRow, video: str, procedure: Procedure) -> Said:
    values, source = row.values, source_of(request, row, SOURCE)
    columns = [name for name in ("key", "subject", "instrument", "anatomy", "label", "verb") if name in values]
    if not columns:
        raise InputError(f"{row.where} has no column that says what happens: key, subject, instrument, tool or label.")
    column = "anatomy" if columns[0] == "instrument" and not values["instrument"] else columns[0]
    parts = values.get(column, "").split(",")
    if len(parts) == 1 and column != "verb":
        target = values.get("target") or (values.get("anatomy") if column != "anatomy" else "")
        parts += [values.get("verb", ""), target or ""]
    with located(*row.place):
        names = _names(request, procedure, parts)
        if row.time and not names and not values.get(column):
            raise ValueError("it has times, but names no class")
        stated = snake_case(values.get("kind", ""))
        if stated not in (*_KINDS, "", "presence", "action"):
            raise ValueError(f"a kind is instrument or anatomy, not '{stated[:40]}'")
        key = ",".join(names)
        event = segment_of(row, kind_of_key(key), key, source) if row.time and names and _is_present(values) else None
    kind = _KINDS.get(stated) or ("instrument" if len(names) > 1 else _KINDS.get(column))
    return Said(row, video, procedure, source, names, kind, event)


def _is_present(values: dict[str, str]) -> bool:
    text = values.get("present", "yes").lower()
    if text.isdecimal():
        return bool(int(text))
    if text not in _PRESENCE:
        raise ValueError(f"'{text[:40]}' does not say whether it is present. Write 1 or 0, or yes or no")
    return _PRESENCE[text]


def _is_list(procedure: Procedure, part: Part, text: str) -> bool:
    """`grasper+hook` names two classes, but `suction/irrigation` may be the name of one."""
    known = getattr(procedure, part)
    if procedure.label(part, text) in known:
        return False
    pieces = re.split(r"/| and | und | et ", text, flags=re.IGNORECASE)
    names_one = len(pieces) > 1 and any(procedure.label(part, piece) in known for piece in pieces)
    return names_one or bool(re.search(r"\w ?[+;&|] ?\w", text))


def _names(request: Request, procedure: Procedure, parts: list[str]) -> tuple[str, ...]:
    def name(part: Part, text: str) -> str:
        if _is_list(procedure, part, text):
            raise ValueError(
                f"'{text[:60]}' names several {'classes' if part == 'objects' else part}. Give each a row of its own"
            )
        return one_spelling(request, procedure, part, checked_name(procedure.label(part, text)))

    lists_instruments = len(parts) == 3 and all(
        procedure.label("objects", part) in procedure.instruments for part in parts
    )
    if len(parts) not in (1, 3) or lists_instruments:
        raise ValueError("a key is one class, or instrument,verb,target. Give each class a row of its own")
    subject, verb, target = ("" if snake_case(part) in _NOTHING else part for part in [*parts, "", ""][:3])
    if not (verb or target):
        return (name("objects", subject),) if subject else ()
    if not (subject and verb and target):
        raise ValueError("an action needs an instrument, a verb and a target. For presence, give the class alone")
    verb = name("verbs", verb)
    if verb in SPATIAL or verb in PLACINGS:
        raise ValueError(f"{verb} is a position, not a verb")
    return name("objects", subject), verb, name("objects", target)


def kinds_of(request: Request, said: list[Said]) -> dict[str, Kind]:
    """For rows of one procedure: from the procedure, the rows, what a word means, or earlier labels."""
    procedure = said[0].procedure
    kinds: dict[str, Kind] = {}
    for each in said:
        if each.names and each.kind:
            name = each.names[0]
            known = kinds.setdefault(name, procedure.kind_of(name) if name in procedure.objects else each.kind)
            if known != each.kind:
                with located(*each.row.place):
                    raise ValueError(f"{name} is of the kind {known}, but this row makes it {each.kind}")
    stored, targets = dict(_stored_kinds(request, procedure)), {name for each in said for name in each.names[2:]}
    for each in said:
        for name in each.names[::2]:
            if name in kinds:
                continue
            if (kind := kind_meant(procedure, name)) == "thing":
                kind = stored.get(name, "anatomy" if name in targets else "thing")
            if kind == "thing":
                hint = "".join(f" Did you mean {near}?" for near in suggestions(name, procedure.objects)[:1])
                raise InputError(
                    f"{each.row.where}, line {each.row.line}: {procedure.name} has no class '{name}'.{hint} For a new "
                    "class, add a column called kind that says instrument or anatomy, or list it in a procedure file."
                )
            kinds[name] = kind
    return kinds


def _stored_kinds(request: Request, procedure: Procedure) -> Iterator[tuple[str, Kind]]:
    for video in request.before.videos:
        for run in video.recorded if video.procedure == procedure.name else ():
            yield from kinds_seen(run).items()


def kinds_seen(run: Run) -> dict[str, Kind]:
    """The classes that a run has in view."""
    return {key: "instrument" if key in run.instruments else "anatomy" for key in run.event_keys if "," not in key}
