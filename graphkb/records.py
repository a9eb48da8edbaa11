"""What the store holds about an operation, apart from its frames."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from typing import Any, Literal, NamedTuple

from graphkb import intervals
from graphkb.errors import InputError
from graphkb.intervals import Interval
from graphkb.procedures import default_procedure
from graphkb.timeline import rule, views
from graphkb.timeline.hiding import Part
from graphkb.timeline.rule import MODEL
from graphkb.timeline.segments import Need, Segment, joined, kind_of_key, time_of
from graphkb.times import TICK

Fact = Literal["instruments", "counts", "anatomy", "boxes", "actions"]
ALL_FACTS: tuple[Fact, ...] = ("instruments", "counts", "anatomy", "boxes", "actions")
MetadataValue = str | int | float | bool
PictureReader = Callable[[str, float, bool], bytes]  # a video's picture at a time, and whether with an overlay
LONGEST_ID = 200
_ONE_SIDED = frozenset({"actions_only", "presence_only"})
JOINER = "+"  # between the sources in the name of a resolved run


def video_key(video_id: str) -> str:
    """What makes two ids the same operation: Cholec80's video07 is CholecT50's VID07, in any letter case."""
    # macOS writes accents in file names as two characters.
    key = unicodedata.normalize("NFKC", video_id).strip().casefold()
    if not key or len(key) > LONGEST_ID or not key.isprintable():
        raise InputError(f"A video id is 1 to {LONGEST_ID} printable characters, not {video_id[:40]!r}.")
    return re.sub(r"^vid(?:eo)?0*(\d+)$", r"vid\1", key)


def id_from(name: str) -> str:
    """The nearest valid id to a file's name, which may hold any bytes."""
    return "".join(letter if letter.isprintable() else "_" for letter in name).strip()[:LONGEST_ID] or "_"


def check_rate(fps: float | None) -> None:
    if fps is not None and not 0.001 <= fps <= 1000:
        raise InputError(f"A frame rate must be between 0.001 and 1000, not {fps}.")


def natural_order(text: str) -> list[Any]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", text.casefold()))]


class Phase(NamedTuple):
    name: str
    start: float
    end: float

    def as_segment(self, source: str) -> Segment:
        return Segment("phase", self.name, float(self.start), float(self.end), 1.0, source)


class JobStatus(Enum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    PARTIAL = "partial"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def is_active(self) -> bool:
        return self in (JobStatus.QUEUED, JobStatus.RUNNING)

    @property
    def has_run(self) -> bool:
        return self in (JobStatus.DONE, JobStatus.PARTIAL)


@dataclass
class Job:
    """The ingestion of one video. Nothing here names a file."""

    id: str
    number: int  # rises each time that a job is queued
    video: str
    status: JobStatus
    created: str
    frames_done: int = 0
    frames_expected: int | None = None
    seconds_left: float | None = None
    error: str | None = None
    stopped_at: float | None = None
    skipped: bool = False  # the video was stored already, from the same file, models and settings
    device: str | None = None


class Event(NamedTuple):
    """A half-open interval of presence (no verb) or of an action."""

    subject: str
    verb: str | None
    target: str | None
    start: float
    end: float
    score: float = 1.0

    @classmethod
    def of(cls, segment: Segment) -> "Event":
        return cls(segment.subject, segment.verb, segment.target, segment.start, segment.end, segment.score)

    def as_segment(self, source: str) -> Segment:
        return Segment(kind_of_key(self.key), self.key, self.start, self.end, self.score, source)

    @property
    def key(self) -> str:
        return f"{self.subject},{self.verb},{self.target}" if self.verb else self.subject


@dataclass
class Run:
    """One source's account of one video, or the timeline resolved from several. The store fills in from id on."""

    video: str
    source: str
    covers: list[str]
    names: list[str]  # the classes that it looked for
    stills: bool = False
    provenance: dict[str, Any] = field(default_factory=dict)
    erased: list[Interval] = field(default_factory=list)  # out-of-body time whose objects format 2 did not keep
    id: str = ""
    created: str = ""
    frames: int = 0
    spans: list[Interval] = field(default_factory=list)
    event_keys: list[str] = field(default_factory=list)
    instruments: list[str] = field(default_factory=list)  # those that it saw
    made_from: str | None = None  # for a view of other runs: all that decides its content
    layers: list["Run"] = field(default_factory=list, repr=False)  # a resolved run's sources, the winner first
    shares: dict[str, float] = field(default_factory=dict, repr=False)  # a resolved run's seconds from each

    @property
    def is_model(self) -> bool:
        """Whether any of it is predicted."""
        return MODEL in self.source.split(JOINER)

    @property
    def procedure(self) -> str:
        """The one in which a model looked."""
        return self.provenance.get("procedure", default_procedure().name)

    @cached_property
    def seconds(self) -> float:
        return intervals.total(self.spans)

    @property
    def source_seconds(self) -> dict[str, float]:
        return self.shares or {self.source: self.seconds}

    def lacks(self, need: Need) -> Need:
        # An events table may give what a class does and not when it is in view, or the reverse.
        unseen = (need.names - need.actors).intersection(self.provenance.get("actions_only", ()))
        is_idle = need.actors.intersection(self.provenance.get("presence_only", ()))
        facts = need.facts.difference(self.covers).union(["actions"] * bool(is_idle))
        return Need(facts, need.names.difference(self.names) | unseen)

    def meets(self, need: Need) -> bool:
        is_covered = need.facts.issubset(self.covers) and need.names.issubset(self.names)
        return is_covered and (_ONE_SIDED.isdisjoint(self.provenance) or self.lacks(need) == Need())

    def looked(self, need: Need) -> list[Interval]:
        return self.spans if self.meets(need) else []

    def spans_time(self, time: float) -> bool:
        position = bisect_right(self.spans, time + TICK, key=lambda span: span[0])
        return position > 0 and time + TICK < self.spans[position - 1][1]

    @cached_property
    def stretches(self) -> list[tuple[Interval, list["Run"]]]:
        """Its spans, split wherever the sources of its frames change."""
        if not self.layers:
            return [(span, [self]) for span in self.spans]
        return views.stretches(self.layers, set(ALL_FACTS), set(self.names))

    def source_at(self, time: float) -> str:
        """Where the frame at a time is from."""
        if not self.layers:
            return self.source
        position = bisect_right(self.stretches, time + TICK, key=lambda stretch: stretch[0][0])
        return name_of(self.stretches[position - 1][1])

    def narrowed(self, need: Need) -> "Run | None":
        """A resolved run as it bears on one need: the time that is covered for it, and who decides it."""
        if not self.layers:
            return self if self.meets(need) else None
        if not (spans := rule.covered(self.layers, need)):
            return None
        shares = rule.shares(self.layers, self._bearing_on(need), spans) or rule.shares(self.layers, [need], spans)
        return replace(self, source=JOINER.join(shares) or self.source, spans=spans, shares=shares)

    def _is_seen_acting(self, name: str) -> bool:
        return any(name in layer.provenance.get("actions_only", ()) for layer in self.layers)

    def _bearing_on(self, need: Need) -> list[Need]:
        """An action also rests on its instrument's presence, and a need with no names on every instrument's."""
        names = need.names or self.instruments
        actors = need.actors or {key.partition(",")[0] for key in self.event_keys if "," in key}
        return [
            *(Need.of(names=[name]) for name in (names if need.names or "actions" not in need.facts else actors)),
            *(Need.of("actions", names=[name]) for name in actors if "actions" in need.facts),
            *(Need.of("actions", names=[name]) for name in names if self._is_seen_acting(name)),
            *([need] if need.in_one_frame else []),
        ]


@dataclass
class Video:
    id: str
    duration: float = 0.0
    metadata: dict[str, MetadataValue] = field(default_factory=dict)
    runs: list[Run] = field(default_factory=list)  # one for each source, with out-of-body time masked
    phase_segments: list[Segment] = field(default_factory=list)  # resolved
    parts: list[Part] = field(default_factory=list)
    media_duration: float | None = None
    out_of_body: list[Interval] | None = None  # None until it is imported
    procedure: str = field(default_factory=lambda: default_procedure().name)
    current: Run | None = None  # the resolved timeline
    recorded: list[Run] = field(default_factory=list, repr=False)  # the runs as they were written, with no mask
    overruled_phases: list[Segment] = field(default_factory=list, repr=False)
    _phase_times: dict[tuple[str, ...], list[Interval]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )
    _narrowed: dict[Need, Run | None] = field(default_factory=dict, init=False, repr=False, compare=False)

    @cached_property
    def ranked(self) -> list[Run]:
        """Its runs in the order in which the rule takes them."""
        return sorted(
            self.runs,
            key=lambda run: rule.standing(run.source, run.seconds, self.duration, len(run.covers), run.created),
        )[::-1]

    def runs_from(self, source: str | None) -> list[Run]:
        """A resolved run's name stands for every source, as no name does."""
        return [run for run in self.ranked if picked(source) in (None, run.source)]

    def recorded_by(self, source: str) -> Run | None:
        return next((run for run in self.recorded if run.source == source), None)

    def run_for(self, need: Need, source: str | None = None) -> Run | None:
        """For a whole operation: one source's run, or the resolved timeline."""
        if picked(source) or not self.current:
            return next((run for run in self.runs_from(source) if run.meets(need)), None)
        if need not in self._narrowed:
            self._narrowed[need] = self.current.narrowed(need)
        return self._narrowed[need]

    def run_at(self, time: float, need: Need, source: str | None = None) -> Run | None:
        """The first source with a frame at the time that meets all of the need."""
        return next((run for run in self.runs_from(source) if run.meets(need) and run.spans_time(time)), None)

    def shown_at(self, time: float, source: str | None = None) -> Run | None:
        """For one frame, resolved unless a source is picked."""
        run = self.run_for(Need(), source) if picked(source) else self.current
        return run if run and run.spans_time(time) else None

    @property
    def main_run(self) -> Run | None:
        """For work on one source's frames: the longest run with actions, labels winning a tie."""
        return max(self.ranked, key=lambda run: ("actions" in run.covers, run.seconds), default=None)

    def is_spanned_by(self, seconds: float) -> bool:
        """Whether that much covered time counts as the whole video."""
        return rule.is_whole(seconds, self.duration)

    @cached_property
    def phases(self) -> list[Phase]:
        alike = (phase._replace(score=1.0, source="") for phase in self.phase_segments)
        return [Phase(phase.key, phase.start, phase.end) for phase in joined(alike)]

    @cached_property
    def phase_sources(self) -> dict[str, list[Segment]]:
        """What each source says."""
        said: dict[str, list[Segment]] = {}
        whole = joined([*self.phase_segments, *self.overruled_phases]) if self.overruled_phases else self.phase_segments
        for phase in whole:
            said.setdefault(phase.source, []).append(phase)
        return said

    @cached_property
    def phase_seconds(self) -> dict[str, float]:
        """How much of its phases each source decides."""
        sources = dict.fromkeys(phase.source for phase in self.phase_segments)
        return {name: intervals.total(time_of(p for p in self.phase_segments if p.source == name)) for name in sources}

    @property
    def hidden_segments(self) -> list[Segment]:
        return [Segment("out_of_body", "out_of_body", *time, 1.0, "out-of-body") for time in self.out_of_body or []]

    def phases_from(self, source: str | None) -> "Video":
        """The video with that source's phases alone."""
        if (name := picked(source)) is None:
            return self
        others = [phase for other, own in self.phase_sources.items() if other != name for phase in own]
        return replace(self, phase_segments=self.phase_sources.get(name, []), overruled_phases=others)

    def phase_time(self, *names: str) -> list[Interval]:
        """The time in the named phases, or in any phase."""
        if names not in self._phase_times:
            self._phase_times[names] = time_of(p for p in self.phase_segments if not names or p.key in names)
        return self._phase_times[names]


def name_of(runs: Iterable[Run]) -> str:
    return JOINER.join(run.source for run in runs)


def picked(source: str | None) -> str | None:
    """The one source that a caller asks for, if any."""
    return None if source is None or JOINER in source else source
