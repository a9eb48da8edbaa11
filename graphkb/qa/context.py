"""What the programs for operations and cohorts share: reading cases, and recording how."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from graphkb.analysis.activity import Activity
from graphkb.analysis.cohort import EPISODES, Case, Cohort, Exclusion, Moment, count_sources, find_cases
from graphkb.qa.answer import NO_EVIDENCE, Answer, NoAnswer, in_words
from graphkb.records import Video
from graphkb.store.snapshot import Snapshot
from graphkb.times import format_time

_MOST_INTERVALS = 1000


@dataclass
class Context:
    snapshot: Snapshot
    answer: Answer
    video: Video | None
    source: str | None

    @property
    def cohort(self) -> Cohort:
        return Cohort([self.video.id] if self.video else None, source=self.source)

    def case(self, *activities: Activity) -> Case:
        """The one operation, with the times of the activities."""
        cases, excluded = find_cases(self.snapshot, self.cohort, activities)
        return self.only(cases, excluded)

    def only(self, cases: Sequence[Case], excluded: Sequence[Exclusion]) -> Case:
        if not cases:
            processed = self.video and any(self.source in (None, run.source) for run in self.video.runs)
            raise NoAnswer("cannot_answer" if processed else "not_processed", "{}: {}.".format(*excluded[0]))
        video, run = cases[0].video, cases[0].run
        self.answer.run, self.answer.source = run.id, run.source
        if not video.is_spanned_by(run.seconds):
            self.caveat(f"The {run.source} run spans only {format_time(run.seconds)} of {format_time(video.duration)}.")
        self.record(cases)
        return cases[0]

    def cases(self, *activities: Activity) -> list[Case]:
        cases, excluded = find_cases(self.snapshot, self.cohort, activities)
        self.count(cases, [case.run.source for case in cases], excluded)
        return cases

    def count(self, cases: Sequence[Case], sources: Sequence[str], excluded: Sequence[Exclusion]) -> None:
        """Record a cohort's denominator."""
        self.answer.sources = count_sources(sources)
        self.answer.excluded = [exclusion._asdict() for exclusion in excluded]
        if not sources and not excluded:
            raise NoAnswer("not_processed", "The store has no videos.")
        if not sources:
            raise NoAnswer("cannot_answer", "No case can answer this. For example {}: {}.".format(*excluded[0]))
        if excluded:
            self.caveat(
                f"{len(excluded)} of {len(excluded) + len(sources)} cases cannot answer this, and are left out."
            )
        if partial := sum(not case.video.is_spanned_by(case.run.seconds) for case in cases):
            self.caveat(f"{partial} cases were only partly labelled or processed, and count for that part alone.")
        self.record(cases)

    def record(self, cases: Sequence[Case]) -> None:
        scores = [(case.score or NO_EVIDENCE) if case.run.is_model else 1.0 for case in cases] or [1.0]
        self.answer.confidence = round(sum(scores) / len(scores), 4)
        if any(case.keys for case in cases):
            self.answer.evidence.cypher = EPISODES
            runs, keys = [case.run.id for case in cases], [case.keys for case in cases]
            self.answer.evidence.parameters = {"runs": runs, "keys": keys, "score": 0}

    def show(self, moments: Iterable[Moment]) -> None:
        evidence = self.answer.evidence
        for moment in moments:
            if len(evidence.intervals) == _MOST_INTERVALS:
                evidence.truncated = True
                break
            evidence.intervals.append(moment._asdict())

    def caveat(self, text: str) -> None:
        if text not in self.answer.caveats:
            self.answer.caveats.append(text)

    def reply(self, value: Any, text: str | None = None) -> None:
        self.answer.answer, self.answer.text = value, text or in_words(value)


def as_duration(seconds: float) -> str:
    return f"{in_words(float(seconds))} s" + (f" ({format_time(seconds)})" if seconds >= 60 else "")


def as_span(start: float, end: float) -> str:
    return f"{format_time(start)}-{format_time(end)}"
