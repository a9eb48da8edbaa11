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
from graphkb.times import TICK

MODEL = "model"
Fact = Literal["instruments", "counts", "anatomy", "boxes", "actions"]
ALL_FACTS: tuple[Fact, ...] = ("instruments", "counts", "anatomy", "boxes", "actions")
MetadataValue = str | int | float | bool
PictureReader = Callable[[str, float, bool], bytes]  # a video's picture at a time, and whether with an overlay
LONGEST_ID = 200
_WHOLE_SHARE = 0.9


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


def file_name(video: str) -> str:
    """An id as one safe path component. Different ids stay different."""
    return re.sub(r"[^\w. -]|^\.", lambda match: f"%{ord(match[0]):02X}", video)


def check_rate(fps: float | None) -> None:
    if fps is not None and not 0.001 <= fps <= 1000:
        raise InputError(f"A frame rate must be between 0.001 and 1000, not {fps}.")


def natural_order(text: str) -> list[Any]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", text.casefold()))]


class Phase(NamedTuple):
    name: str
    start: float
    end: float


class Part(NamedTuple):
    """A media file. Its path is kept outside the store, where no query can read it."""

    order: int
    offset: float
    hash: str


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

    @property
    def key(self) -> str:
        return f"{self.subject},{self.verb},{self.target}" if self.verb else self.subject


class Track(NamedTuple):
    id: int
    name: str
    start: float
    end: float
    frames: int


@dataclass(frozen=True)
class Need:
    """What a run must cover to answer: kinds of fact, and classes whose absence must mean something."""

    facts: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()

    @classmethod
    def of(cls, *facts: str, names: Iterable[str] = ()) -> "Need":
        return cls(frozenset(facts), frozenset(names))

    def __or__(self, other: "Need") -> "Need":
        return Need(self.facts | other.facts, self.names | other.names)

    def __str__(self) -> str:
        return " and ".join([*sorted(self.facts), *(f"sightings of {name}" for name in sorted(self.names))])


@dataclass
class Run:
    """One source's account of one video. The store fills in the fields from id on."""

    video: str
    source: str
    covers: list[str]
    names: list[str]  # the classes that it looked for
    stills: bool = False
    provenance: dict[str, Any] = field(default_factory=dict)
    out_of_body: list[Interval] = field(default_factory=list)  # the time in which its frames were emptied
    id: str = ""
    created: str = ""
    frames: int = 0
    spans: list[Interval] = field(default_factory=list)
    event_keys: list[str] = field(default_factory=list)
    instruments: list[str] = field(default_factory=list)  # those that it saw

    @property
    def is_model(self) -> bool:
        return self.source == MODEL

    @cached_property
    def seconds(self) -> float:
        return intervals.total(self.spans)

    def lacks(self, need: Need) -> Need:
        return Need(need.facts.difference(self.covers), need.names.difference(self.names))

    def meets(self, need: Need) -> bool:
        return need.facts.issubset(self.covers) and need.names.issubset(self.names)

    def spans_time(self, time: float) -> bool:
        position = bisect_right(self.spans, time + TICK, key=lambda span: span[0])
        return position > 0 and time + TICK < self.spans[position - 1][1]


@dataclass
class Video:
    id: str
    duration: float = 0.0
    metadata: dict[str, MetadataValue] = field(default_factory=dict)
    runs: list[Run] = field(default_factory=list)
    phases: list[Phase] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    media_duration: float | None = None
    out_of_body: list[Interval] | None = None  # None until it is imported
    phase_sources: dict[str, list[Phase]] = field(default_factory=dict)  # what each source says
    _phase_times: dict[tuple[str, ...], list[Interval]] = field(default_factory=dict, repr=False, compare=False)

    def run_for(self, need: Need, source: str | None = None) -> Run | None:
        """For a whole operation: the covering run that spans the most time, labels winning a tie."""
        runs = (run for run in self.runs if source in (None, run.source) and run.meets(need))
        return max(runs, key=lambda run: (run.seconds, not run.is_model, len(run.covers), run.source), default=None)

    def run_at(self, time: float, need: Need, source: str | None = None) -> Run | None:
        """For one frame: labels where they cover it, else the model."""
        runs = (run for run in self.runs if source in (None, run.source) and run.meets(need) and run.spans_time(time))
        return max(runs, key=lambda run: (not run.is_model, len(run.covers), run.seconds, run.source), default=None)

    @property
    def current(self) -> Run | None:
        return self.run_for(Need.of("actions")) or self.run_for(Need())

    def is_spanned_by(self, seconds: float) -> bool:
        """Whether that much covered time counts as the whole video."""
        return seconds >= _WHOLE_SHARE * self.duration - TICK

    def phases_from(self, source: str | None) -> "Video":
        """The video with that source's phases alone."""
        return self if source is None else replace(self, phases=self.phase_sources.get(source, []), _phase_times={})

    def phase_time(self, *names: str) -> list[Interval]:
        """The time in the named phases, or in any phase."""
        if names not in self._phase_times:
            chosen = (phase[1:] for phase in self.phases if not names or phase.name in names)
            self._phase_times[names] = intervals.union(chosen)
        return self._phase_times[names]
