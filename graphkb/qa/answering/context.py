"""What the programs for operations and cohorts share: reading cases, and recording how."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from graphkb import intervals
from graphkb.analysis.activity import Activity
from graphkb.analysis.cohort import Case, Cohort, Exclusion, Moment, count_sources, find_cases, seconds_by_source
from graphkb.analysis.counting import count_cases
from graphkb.intervals import Interval
from graphkb.procedures import Procedure
from graphkb.qa.answer import NO_EVIDENCE, Answer, NoAnswer, in_words
from graphkb.qa.language.lexicon import Lexicon
from graphkb.records import MODEL, Need, Video
from graphkb.store import episodes
from graphkb.store.snapshot import Snapshot
from graphkb.times import format_time

_MOST_INTERVALS = 1000
_MOST_NAMED = 3


@dataclass
class Context:
    snapshot: Snapshot
    answer: Answer
    video: Video | None
    source: str | None
    lexicon: Lexicon
    procedure: str | None = None  # of a cohort

    @property
    def vocabulary(self) -> Procedure:
        return self.lexicon.vocabulary

    @property
    def cohort(self) -> Cohort:
        if self.video:
            return Cohort([self.video.id], source=self.source)
        return Cohort(source=self.source, procedure=self.procedure)

    def case(self, *activities: Activity) -> Case:
        """The one operation, with the times of the activities."""
        cases, excluded = find_cases(self.snapshot, self.cohort, activities)
        return self.only(cases, excluded)

    def only(self, cases: Sequence[Case], excluded: Sequence[Exclusion]) -> Case:
        if not cases:
            processed = self.video and self.video.runs_from(self.source)
            raise NoAnswer("cannot_answer" if processed else "not_processed", "{}: {}.".format(*excluded[0]))
        video, run = cases[0].video, cases[0].run
        self.answer.run, self.answer.source = run.id, run.source
        if not video.is_spanned_by(run.seconds):
            self.caveat(f"The {run.source} run spans only {format_time(run.seconds)} of {format_time(video.duration)}.")
        self.record(cases)
        return cases[0]

    def narrow(self, case: Case, need: Need, window: list[Interval]) -> Case:
        """The answer rests on this time alone, so only the sources that decide it count."""
        if not case.run.layers:
            return case
        layers = [replace(layer, spans=intervals.intersect(layer.spans, window)) for layer in case.run.layers]
        narrowed = replace(case.run, layers=layers).narrowed(need) or case.run
        case = replace(case, run=replace(narrowed, spans=case.run.spans))
        self.answer.source = case.run.source
        self.record([case])
        return case

    def cases(self, *activities: Activity) -> list[Case]:
        """The cohort's whole operations, with the times of the activities."""
        return self.whole(*find_cases(self.snapshot, self.cohort, activities))

    def whole(self, cases: Sequence[Case], excluded: Sequence[Exclusion], cohort: Cohort | None = None) -> list[Case]:
        count = count_cases(self.snapshot, cohort or self.cohort, cases)
        kept = count.kept(cases)
        self.mark_partial(count.partial.items())
        self.count(kept, [case.run.source for case in kept], [*excluded, *count.excluded])
        return kept

    def count(self, cases: Sequence[Case], sources: Sequence[str], excluded: Sequence[Exclusion]) -> None:
        """Record a cohort's denominator."""
        self.answer.sources = count_sources(sources)
        self.answer.excluded = [exclusion._asdict() for exclusion in excluded]
        if not sources and not excluded:
            which = f"{self.procedure} videos" if self.snapshot.videos else "videos"
            raise NoAnswer("not_processed", f"The store has no {which}.")
        if not sources:
            raise NoAnswer("cannot_answer", "No case can answer this. For example {}: {}.".format(*excluded[0]))
        self.note_pooling(case.video for case in cases)
        if excluded:
            total = len(excluded) + len(sources)
            self.caveat(f"{len(excluded)} of {total} cases are left out: {_some_of(excluded)}.")
        self.record(cases)

    def note_pooling(self, videos: Iterable[Video]) -> None:
        if len(procedures := Counter(video.procedure for video in videos)) > 1:
            self.caveat(f"This pools {' and '.join(f'{count} {name}' for name, count in procedures.items())} cases.")

    def mark_partial(self, reasons: Iterable[tuple[str, str | None]]) -> None:
        """Each video that answers, with what it lacks of a whole operation."""
        if lacking := [(video, reason) for video, reason in reasons if reason]:
            self.caveat(f"Not whole operations: {_some_of(lacking)}.")

    def record(self, cases: Sequence[Case]) -> None:
        scores = [_confidence(case) for case in cases] or [1.0]
        self.answer.confidence = round(sum(scores) / len(scores), 4)
        self.answer.source_seconds = seconds_by_source(case.run.source_seconds for case in cases)
        if any(case.keys for case in cases):
            self.answer.evidence.cite(episodes.of_episodes([c.run for c in cases], [c.keys for c in cases]))

    def rest_on_phases(self, videos: Iterable[Video], names: Sequence[str]) -> None:
        """Labelled phases are certain, and the model's are not."""
        used = [phase for video in videos for phase in video.phase_segments if not names or phase.key in names]
        if any(phase.source == MODEL for phase in used):
            self.caveat("Phases that the model predicted are part of this.")
            self.answer.confidence = round(self.answer.confidence * sum(phase.score for phase in used) / len(used), 4)

    def name_sources(self) -> None:
        if len(seconds := self.answer.source_seconds) > 1:
            self.caveat(f"This rests on {in_words([f'{name} for {format_time(seconds[name])}' for name in seconds])}.")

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


def _confidence(case: Case) -> float:
    """Labels are certain of their time. The model's time is worth its events' score, or else even odds."""
    seconds = case.run.source_seconds
    if len(seconds) == 1 or MODEL not in seconds:
        return (case.score or NO_EVIDENCE) if case.run.is_model else 1.0
    if case.score == 1:  # every event is a label's
        return 1 - (1 - NO_EVIDENCE) * seconds[MODEL] / sum(seconds.values())
    return case.score or NO_EVIDENCE


def _some_of(reasons: Sequence[tuple[str, str]]) -> str:
    more = f" and {len(reasons) - _MOST_NAMED} more" if len(reasons) > _MOST_NAMED else ""
    return in_words([f"{video} ({reason})" for video, reason in reasons[:_MOST_NAMED]]) + more


def as_duration(seconds: float) -> str:
    return f"{in_words(float(seconds))} s" + (f" ({format_time(seconds)})" if seconds >= 60 else "")


def as_span(start: float, end: float) -> str:
    return f"{format_time(start)}-{format_time(end)}"
