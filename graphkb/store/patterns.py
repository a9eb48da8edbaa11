"""Finding the frames in which a graph pattern holds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from graphkb.intervals import Interval
from graphkb.records import Run
from graphkb.scene import PLACINGS, SPATIAL
from graphkb.store.snapshot import Snapshot

_FRAMES = """\
UNWIND range(0, size($runs) - 1) AS i
UNWIND $windows[i] AS window
MATCH (f:Frame) WHERE f.run = $runs[i] AND f.time >= window[0] AND f.time < window[1]
  AND {pattern}
RETURN i, collect(f.time), collect(f.duration)"""


class Part(NamedTuple):
    """An object, or a relation from it. What is None matches anything, and a predicate of None any action."""

    subject: str | None
    subject_tag: str | None
    is_relation: bool
    predicate: str | None
    object: str | None
    object_tag: str | None


def matching_frames(
    snapshot: Snapshot, parts: Sequence[Part], places: Sequence[tuple[Run, list[Interval]]], min_score: float
) -> list[list[Interval]]:
    """For each run, its frames that start in the windows beside it and show every part."""
    statement, parameters = _statement(parts)
    found: list[list[Interval]] = [[] for _ in places]
    runs, windows = [run for run, _ in places], [times for _, times in places]
    for i, times, durations in snapshot.query(statement, runs, windows=windows, score=min_score, **parameters):
        found[i] = [(time, round(time + duration, 6)) for time, duration in zip(times, durations, strict=True)]
    return found


def _statement(parts: Sequence[Part]) -> tuple[str, dict[str, Any]]:
    """Names and verbs are parameters, never part of the text."""
    parameters: dict[str, Any] = {}
    tags: dict[str, str] = {}
    separate: list[str] = []
    joined: list[str] = []
    for i, part in enumerate(parts):
        is_tagged = part.subject_tag or part.object_tag
        conditions, ends = [], []
        named = [(part.subject, part.subject_tag), (part.object, part.object_tag)]
        for end, (name, tag) in zip("ab", named if part.is_relation else named[:1], strict=False):
            ends.append(tags.setdefault(tag, f"{end}{i}") if tag else f"{end}{i}")
            conditions.append(f"{ends[-1]}.score >= $score")
            if name:
                parameters[f"{end}{i}"] = name
                conditions.insert(0, f"{ends[-1]}.name = ${end}{i}")
        path = f"(f)-[:SHOWS]->({ends[0]})"
        if part.predicate in PLACINGS:
            stored, forward, backward = PLACINGS[part.predicate]
            path += f"{'' if forward else '<'}-[:{stored.upper()}]-{'' if backward else '>'}({ends[1]})"
        elif part.is_relation:
            path += f"-[r{i}]->({ends[1]})"
            parameters[f"p{i}"] = [name.upper() for name in ([part.predicate] if part.predicate else SPATIAL)]
            conditions += [f"{'' if part.predicate else 'NOT '}type(r{i}) IN $p{i}", f"r{i}.score >= $score"]
        (joined if is_tagged else separate).append(f"MATCH {path} WHERE {' AND '.join(conditions)}")
    if joined:
        variables = list(tags.values())
        distinct = [f" AND {a} <> {b}" for i, a in enumerate(variables) for b in variables[:i]]
        separate.append(" ".join(joined) + "".join(distinct))
    pattern = "\n  AND ".join(f"EXISTS {{ {clauses} }}" for clauses in separate)
    return _FRAMES.format(pattern=pattern), parameters
