"""Search by graph pattern. Events narrow the time, and frames are read only for what events cannot tell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations
from typing import Any

from graphkb import intervals, vocabulary
from graphkb.analysis.activity import Activity, check_score, known_object, known_phase
from graphkb.analysis.cohort import Case, Cohort, Exclusion, Moment, choose_runs, read_times
from graphkb.errors import InputError
from graphkb.intervals import Interval
from graphkb.records import Need, natural_order, video_key
from graphkb.scene import PLACINGS, SPATIAL
from graphkb.store.connection import in_parts
from graphkb.store.snapshot import Catalogue, Snapshot

MOST_FACTS = 6
_FIRST_CHUNK = 2  # videos; each further chunk is twice the last, so a page reads little more than it needs
_FRAMES = """\
UNWIND range(0, size($runs) - 1) AS i
UNWIND $windows[i] AS window
MATCH (f:Frame) WHERE f.run = $runs[i] AND f.time >= window[0] AND f.time < window[1]
  AND {pattern}
RETURN i, collect(f.time), collect(f.duration)"""


@dataclass(frozen=True)
class Fact:
    """`subject predicate object`. A subject alone is its presence, and no predicate is any action.

    Ends with the same tag are the same object, and ends with different tags are different objects.
    """

    subject: str | None = None
    predicate: str | None = None
    object: str | None = None
    subject_tag: str | None = None
    object_tag: str | None = None
    acting: bool = False  # any action, when there is no predicate or object to say so

    @property
    def is_spatial(self) -> bool:
        return self.predicate in PLACINGS

    @property
    def is_relation(self) -> bool:
        return bool(self.acting or self.predicate or self.object or self.object_tag)

    def checked(self, catalogue: Catalogue) -> "Fact":
        predicate = self.predicate and vocabulary.verb_name(self.predicate)
        if predicate:
            vocabulary.check_known(predicate, {*catalogue.verbs, *PLACINGS}, "predicate")
        subject, other = known_object(catalogue, self.subject), known_object(catalogue, self.object)
        return replace(self, subject=subject, predicate=predicate, object=other)

    def activities(self) -> list[Activity]:
        """What events must show for this to hold."""
        if self.is_spatial:
            return [Activity(name) for name in (self.subject, self.object) if name]
        return [Activity(self.subject, (self.predicate,) if self.predicate else (), self.object, self.is_relation)]


class Search:
    def __init__(
        self,
        snapshot: Snapshot,
        facts: Sequence[Fact],
        cohort: Cohort | None = None,
        phase: str | None = None,
        min_score: float = 0,
        gap: float = 0,
        min_length: float = 0,
    ) -> None:
        if not 1 <= len(facts) <= MOST_FACTS:
            raise InputError(f"A pattern has 1 to {MOST_FACTS} facts.")
        if not (gap >= 0 and min_length >= 0):
            raise InputError("The gap and the minimum length are seconds, 0 or more.")
        check_score(min_score)
        self._snapshot, self._min_score, self._gap, self._min_length = snapshot, min_score, gap, min_length
        self._phase = phase and known_phase(snapshot.catalogue, phase)
        facts = [fact.checked(snapshot.catalogue) for fact in facts]
        activities = (activity.checked(snapshot.catalogue) for fact in facts for activity in fact.activities())
        self._activities = list(dict.fromkeys(activities))
        self.statement, self.parameters = _frame_statement(facts)
        need = reduce(Need.__or__, (activity.need for activity in self._activities), Need())
        if any(fact.is_spatial for fact in facts):
            need |= Need.of("boxes")
        if _tells_instruments_apart(facts):
            need |= Need.of("counts")
        cases, self.excluded = choose_runs(snapshot, cohort or Cohort(), need)
        self.cases = [case for case in cases if case.video.phases or not phase]
        self.excluded += [
            Exclusion(case.video.id, "it has no phases") for case in cases if phase and not case.video.phases
        ]

    def moments(self, after: tuple[str, float] | None = None) -> Iterator[Moment]:
        """Matches in order of video and time, from just after a (video, start)."""
        resume = (natural_order(video_key(after[0])), after[1]) if after else ([], 0.0)
        cases = [case for case in self.cases if natural_order(video_key(case.video.id)) >= resume[0]]
        size = _FIRST_CHUNK
        while chunk := cases[:size]:
            cases, size = cases[size:], 2 * size
            matches = in_parts(self._matches, chunk) if self.statement else self._matches(chunk)
            for case, times in zip(chunk, matches, strict=True):
                place = natural_order(video_key(case.video.id))
                # Bridging a gap must not lead out of the phase.
                times = self._in_phase(case, intervals.union(times, self._gap))
                long_enough = (t for t in times if t[1] - t[0] >= self._min_length - intervals.TOUCHING)
                yield from case.moments(t for t in long_enough if (place, t[0]) > resume)

    def _in_phase(self, case: Case, times: list[Interval]) -> list[Interval]:
        return intervals.intersect(times, case.video.phase_time(self._phase)) if self._phase else times

    def _matches(self, cases: Sequence[Case]) -> list[list[Interval]]:
        read_times(self._snapshot, cases, self._activities, self._min_score)
        windows = [self._in_phase(case, reduce(intervals.intersect, case.times, case.run.spans)) for case in cases]
        if not self.statement:
            return windows
        found: list[list[Interval]] = [[] for _ in cases]
        runs = [case.run for case in cases]
        rows = self._snapshot.query(self.statement, runs, windows=windows, score=self._min_score, **self.parameters)
        for i, times, durations in rows:
            found[i] = [(time, round(time + duration, 6)) for time, duration in zip(times, durations, strict=True)]
        return found


def _tells_instruments_apart(facts: list[Fact]) -> bool:
    """Whether it matters which grasper is which. Labels that cannot count do not say."""
    tagged = [fact.subject for fact in facts if fact.subject_tag and fact.subject not in vocabulary.ANATOMY]
    return any(a == b or None in (a, b) for a, b in combinations(tagged, 2))


def _frame_statement(facts: list[Fact]) -> tuple[str | None, dict[str, Any]]:
    """Cypher for the facts that need frames. Names and verbs are parameters, never part of the text."""
    parameters: dict[str, Any] = {}
    tags: dict[str, str] = {}
    separate: list[str] = []
    joined: list[str] = []
    for i, fact in enumerate(facts):
        is_tagged = fact.subject_tag or fact.object_tag
        if not (fact.is_spatial or is_tagged):
            continue
        conditions, ends = [], []
        named = [(fact.subject, fact.subject_tag), (fact.object, fact.object_tag)]
        for end, (name, tag) in zip("ab", named if fact.is_relation else named[:1], strict=False):
            ends.append(tags.setdefault(tag, f"{end}{i}") if tag else f"{end}{i}")
            conditions.append(f"{ends[-1]}.score >= $score")
            if name:
                parameters[f"{end}{i}"] = name
                conditions.insert(0, f"{ends[-1]}.name = ${end}{i}")
        path = f"(f)-[:SHOWS]->({ends[0]})"
        if fact.predicate in PLACINGS:
            stored, forward, backward = PLACINGS[fact.predicate]
            path += f"{'' if forward else '<'}-[:{stored.upper()}]-{'' if backward else '>'}({ends[1]})"
        elif fact.is_relation:
            path += f"-[r{i}]->({ends[1]})"
            parameters[f"p{i}"] = [name.upper() for name in ([fact.predicate] if fact.predicate else SPATIAL)]
            conditions += [f"{'' if fact.predicate else 'NOT '}type(r{i}) IN $p{i}", f"r{i}.score >= $score"]
        (joined if is_tagged else separate).append(f"MATCH {path} WHERE {' AND '.join(conditions)}")
    if joined:
        variables = list(tags.values())
        distinct = [f" AND {a} <> {b}" for i, a in enumerate(variables) for b in variables[:i]]
        separate.append(" ".join(joined) + "".join(distinct))
    pattern = "\n  AND ".join(f"EXISTS {{ {clauses} }}" for clauses in separate)
    return (_FRAMES.format(pattern=pattern) if separate else None), parameters
