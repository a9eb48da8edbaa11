"""Scoring the model's timeline against labels, in the time and on the facts that both cover."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

from graphkb import intervals
from graphkb.analysis.cohort import Case, Exclusion, read_keys
from graphkb.analysis.disagreement import comparable
from graphkb.errors import InputError
from graphkb.intervals import Interval
from graphkb.records import MODEL, Need, Run, Video
from graphkb.store.hidden_time import hidden_time
from graphkb.store.snapshot import Snapshot
from graphkb.timeline.segments import Segment, SegmentKind, kind_of_key, time_of

KINDS: tuple[SegmentKind, ...] = ("presence", "action", "phase")
TrainedOn = Callable[[Run], bool | None]  # whether a model's run is of a video that it trained on; None if unknown


class Ribbon(NamedTuple):
    """One class, action or phase in one video, within the time that is compared."""

    video: str
    kind: SegmentKind
    key: str
    compared: list[Interval]
    labelled: list[Interval]
    predicted: list[Interval]


@dataclass
class ClassScore:
    """Times are seconds. An error is the model's value less the labels', in the videos where both have the class."""

    kind: SegmentKind
    key: str
    labelled: float
    predicted: float
    agreed: float
    precision: float | None
    recall: float | None
    f1: float
    first_error: float | None  # when pooled, the mean of the absolute errors
    duration_error: float | None  # likewise
    missed: list[str]  # the videos in which only the labels have it
    invented: list[str]  # those in which only the model has it


@dataclass
class Score:
    """Against one label source: of one video, or of several with their seconds pooled."""

    labels: str
    videos: list[str]
    models: list[str]
    trained_on: list[str]  # those of the videos that their model trained on
    training_unknown: list[str]  # those whose model was not at hand to say
    seconds: float  # in which presence and actions are compared
    mean_f1: dict[str, float]  # by kind, over the classes that either side has
    phase_seconds: float
    phase_accuracy: float | None
    classes: list[ClassScore]
    ribbons: list[Ribbon] = field(repr=False)

    def to_record(self) -> dict[str, Any]:
        record = {name: value for name, value in vars(self).items() if name != "ribbons"}
        return record | {"classes": [vars(score) for score in self.classes]}


@dataclass
class TimelineReport:
    videos: list[Score]
    pooled: list[Score]  # one for each label source, since sources follow different rules
    excluded: list[Exclusion]
    notes: list[str]

    def to_record(self) -> dict[str, Any]:
        return {
            "videos": [{"video": score.videos[0]} | score.to_record() for score in self.videos],
            "pooled": [score.to_record() for score in self.pooled],
            "excluded": [exclusion._asdict() for exclusion in self.excluded],
            "notes": self.notes,
        }


class _Comparison(NamedTuple):
    video: str
    labels: str
    model: str
    trained_on: bool | None
    seconds: float
    phase_seconds: float
    ribbons: list[Ribbon]


def score_timelines(
    snapshot: Snapshot, videos: Sequence[Video], source: str | None, trained_on: TrainedOn
) -> TimelineReport:
    if source == MODEL:
        raise InputError("The model is what is scored. Name a source of labels, or none.")
    comparisons, excluded = list[_Comparison](), []
    for video in videos:
        found = list(_comparisons(snapshot, video, source, trained_on))
        comparisons += found
        if not found:
            excluded.append(Exclusion(video.id, _why_not(video, source)))
    if not comparisons:
        reasons = "".join(f" {video}: {reason}." for video, reason in excluded[:5])
        raise InputError(f"No video has both the model's timeline and labels to score it against.{reasons}")
    sources = sorted({each.labels for each in comparisons})
    pooled = [_score([each for each in comparisons if each.labels == name], abs) for name in sources]
    scores = [_score([each], float) for each in comparisons]
    return TimelineReport(scores, pooled, excluded, list(_notes(pooled, videos)))


def _comparisons(snapshot: Snapshot, video: Video, source: str | None, trained_on: TrainedOn) -> Iterator[_Comparison]:
    model, phases = video.run_for(Need(), MODEL), video.phase_sources
    runs = {labels.source: (labels, shared) for _, labels, shared in comparable(video, source)}
    phased = {name for name in phases if MODEL in phases and name != MODEL and source in (None, name)}
    for name in sorted({*runs, *phased}):
        both = [run for run in video.runs if run.source in (MODEL, name)]
        hidden = intervals.union([*(video.out_of_body or []), *hidden_time(snapshot, both)])
        events, phase_ribbons = [], []
        if model and name in runs:
            labels, shared = runs[name]
            events = _event_ribbons(snapshot, video, model, labels, intervals.subtract(shared, hidden))
        if name in phased:
            phase_ribbons = _phase_ribbons(video.id, phases[name], phases[MODEL], hidden)
        seconds, phase_seconds = (
            intervals.total(part[0].compared) if part else 0.0 for part in (events, phase_ribbons)
        )
        if seconds or phase_seconds:
            ribbons = [ribbon for ribbon in events + phase_ribbons if ribbon.labelled or ribbon.predicted]
            made_by, seen = (model.provenance.get("model", MODEL), trained_on(model)) if model else (MODEL, None)
            yield _Comparison(video.id, name, made_by, seen, seconds, phase_seconds, ribbons)


def _event_ribbons(snapshot: Snapshot, video: Video, model: Run, labels: Run, time: list[Interval]) -> list[Ribbon]:
    named = sorted({*model.names, *model.event_keys, *labels.event_keys})
    keys = [key for key in named if model.meets(need := Need.for_key(key)) and labels.meets(need)]
    cases = [Case(video, run, keys=[[key] for key in keys]) for run in (labels, model)]
    read_keys(snapshot, cases)
    return [
        Ribbon(video.id, kind_of_key(key), key, time, *(intervals.intersect(side, time) for side in sides))
        for key, *sides in zip(keys, *(case.times for case in cases), strict=True)
    ]


def _phase_ribbons(video: str, labels: list[Segment], model: list[Segment], hidden: list[Interval]) -> list[Ribbon]:
    """A source of phases looked wherever it names one."""
    time = intervals.subtract(intervals.intersect(time_of(labels), time_of(model)), hidden)

    def during(key: str, phases: list[Segment]) -> list[Interval]:
        return intervals.intersect(time_of(phase for phase in phases if phase.key == key), time)

    keys = dict.fromkeys(phase.key for phase in labels + model)
    return [Ribbon(video, "phase", key, time, during(key, labels), during(key, model)) for key in keys]


def _score(comparisons: list[_Comparison], size: Callable[[float], float]) -> Score:
    """size: what of each error is averaged. Pooled, early and late must not cancel."""
    ribbons = sorted((r for each in comparisons for r in each.ribbons), key=lambda ribbon: KINDS.index(ribbon.kind))
    by_class = defaultdict(list)
    for ribbon in ribbons:
        by_class[ribbon.kind, ribbon.key].append(ribbon)
    classes = [_class_score(own, size) for own in by_class.values()]
    phase_seconds = round(sum(each.phase_seconds for each in comparisons), 6)
    return Score(
        labels=comparisons[0].labels,
        videos=[each.video for each in comparisons],
        models=sorted({each.model for each in comparisons}),
        trained_on=[each.video for each in comparisons if each.trained_on],
        training_unknown=[each.video for each in comparisons if each.trained_on is None],
        seconds=round(sum(each.seconds for each in comparisons), 6),
        mean_f1={kind: fmean(f1) for kind in KINDS if (f1 := [each.f1 for each in classes if each.kind == kind])},
        phase_seconds=phase_seconds,
        phase_accuracy=_share(sum(each.agreed for each in classes if each.kind == "phase"), phase_seconds),
        classes=classes,
        ribbons=ribbons,
    )


def _class_score(ribbons: list[Ribbon], size: Callable[[float], float]) -> ClassScore:
    def mean(errors: Iterable[float]) -> float | None:
        sizes = list(map(size, errors))
        return round(fmean(sizes), 6) if sizes else None

    labelled = intervals.total(span for ribbon in ribbons for span in ribbon.labelled)
    predicted = intervals.total(span for ribbon in ribbons for span in ribbon.predicted)
    agreed = intervals.total(span for each in ribbons for span in intervals.intersect(each.labelled, each.predicted))
    found = [ribbon for ribbon in ribbons if ribbon.labelled and ribbon.predicted]
    return ClassScore(
        kind=ribbons[0].kind,
        key=ribbons[0].key,
        labelled=labelled,
        predicted=predicted,
        agreed=agreed,
        precision=_share(agreed, predicted),
        recall=_share(agreed, labelled),
        f1=2 * agreed / (labelled + predicted),
        first_error=mean(each.predicted[0][0] - each.labelled[0][0] for each in found),
        duration_error=mean(intervals.total(each.predicted) - intervals.total(each.labelled) for each in found),
        missed=[ribbon.video for ribbon in ribbons if not ribbon.predicted],
        invented=[ribbon.video for ribbon in ribbons if not ribbon.labelled],
    )


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _why_not(video: Video, source: str | None) -> str:
    sources = {*(run.source for run in video.runs), *video.phase_sources}
    labels = sorted(name for name in sources - {MODEL} if source in (None, name))
    if MODEL not in sources:
        return "the model has not processed it"
    if not labels:
        return f"it has no labels{f' from {source}' if source else ''}"
    if MODEL not in video.phase_sources and not any(run.source in labels for run in video.runs):
        return "its labels are only of phases, and the model has no phases"
    return f"the model and {', '.join(labels)} cover no fact at the same time"


def _notes(pooled: list[Score], videos: Sequence[Video]) -> Iterator[str]:
    def listed(names: Iterable[str]) -> str:
        distinct = list(dict.fromkeys(names))
        return ", ".join(distinct[:8]) + f" and {len(distinct) - 8} more" * (len(distinct) > 8)

    if seen := listed(video for score in pooled for video in score.trained_on):
        yield f"The model trained on {seen}, so those figures flatter it."
    if unknown := listed(video for score in pooled for video in score.training_unknown):
        yield f"It is not known whether the model trained on {unknown}. Give the model's folder with --model."
    if any(len(score.models) > 1 for score in pooled):
        yield f"The pooled figures mix the models {listed(model for score in pooled for model in score.models)}."
    scored = {video for score in pooled for video in score.videos}
    if lacking := listed(video.id for video in videos if video.id in scored and MODEL not in video.phase_sources):
        yield f"The model has no phases for {lacking}, so none are scored there."
