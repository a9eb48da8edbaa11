"""Where a video's model run and its labels disagree, in the time and on the facts that both cover."""

from collections.abc import Sequence
from dataclasses import dataclass

from graphkb import intervals
from graphkb.analysis.activity import Activity
from graphkb.analysis.cohort import Case, read_keys
from graphkb.intervals import Interval
from graphkb.records import MODEL, Need, Run, Video
from graphkb.store.snapshot import Snapshot


@dataclass
class Disagreement:
    video: str
    labels: str  # the label source
    activity: Activity
    compared: float  # seconds that both runs span
    model_only: list[Interval]
    labels_only: list[Interval]

    @property
    def seconds(self) -> float:
        return intervals.total(self.model_only + self.labels_only)


def comparable(video: Video, source: str | None = None) -> list[tuple[Run, Run, list[Interval]]]:
    """The model run with each label run that overlaps it, and the shared time: the most shared first."""
    model = video.run_for(Need(), MODEL)
    pairs = [
        (model, run, shared)
        for run in video.runs
        if model and not run.is_model and source in (None, run.source)
        if (shared := intervals.intersect(model.spans, run.spans))
    ]
    return sorted(pairs, key=lambda pair: -intervals.total(pair[2]))


def disagreements(snapshot: Snapshot, videos: Sequence[Video], source: str | None = None) -> list[Disagreement]:
    """The longest first. Each fact is compared with one label run, the first that covers it."""
    jobs = []
    for video in videos:
        done: set[str] = set()
        for model, labels, shared in comparable(video, source):
            keys = sorted({*model.event_keys, *labels.event_keys} - done)
            keys = [key for key in keys if model.meets(need := _activity(key).need) and labels.meets(need)]
            done.update(keys)
            jobs.append(([Case(video, run, keys=[[key] for key in keys]) for run in (model, labels)], shared))
    read_keys(snapshot, [case for pair, _ in jobs for case in pair])
    found = []
    for (predicted, labelled), shared in jobs:
        for (key,), *both in zip(labelled.keys, predicted.times, labelled.times, strict=True):
            ours, theirs = (intervals.intersect(side, shared) for side in both)
            extra, missed = intervals.subtract(ours, theirs), intervals.subtract(theirs, ours)
            if extra or missed:
                run, compared = labelled.run, intervals.total(shared)
                found.append(Disagreement(run.video, run.source, _activity(key), compared, extra, missed))
    return sorted(found, key=lambda item: -item.seconds)


def _activity(key: str) -> Activity:
    subject, *action = key.split(",")
    return Activity(subject, (action[0],), action[1]) if action else Activity(subject)
