"""What a source says about a stretch of time, and what it must have looked for to say it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from graphkb import intervals
from graphkb.intervals import Interval

SegmentKind = Literal["presence", "action", "phase", "out_of_body"]


class Segment(NamedTuple):
    """A half-open interval. Its key is a class (`hook`), an action (`hook,dissect,liver`) or a phase."""

    kind: SegmentKind
    key: str
    start: float
    end: float
    score: float
    source: str

    @property
    def subject(self) -> str:
        return self.key.partition(",")[0]

    @property
    def verb(self) -> str | None:
        return self.key.split(",")[1] if self.kind == "action" else None

    @property
    def target(self) -> str | None:
        return self.key.split(",")[2] if self.kind == "action" else None


class Track(NamedTuple):
    id: int
    name: str
    start: float
    end: float
    frames: int


def kind_of_key(key: str) -> SegmentKind:
    return "action" if "," in key else "presence"


def time_of(segments: Iterable[Segment]) -> list[Interval]:
    return intervals.union((segment.start, segment.end) for segment in segments)


def in_order(segments: Iterable[Segment]) -> list[Segment]:
    return sorted(segments, key=lambda segment: (segment.start, segment.key))


def within(segments: Iterable[Segment], time: Sequence[Interval]) -> list[Segment]:
    return [
        segment._replace(start=start, end=end)
        for segment in segments
        for start, end in intervals.intersect(time, [(segment.start, segment.end)])
    ]


def outside(segments: Iterable[Segment], time: Sequence[Interval]) -> list[Segment]:
    return within(segments, intervals.complement(time))


def joined(segments: Iterable[Segment]) -> list[Segment]:
    """Pieces that touch, and say the same, as one."""
    times: dict[Segment, list[Interval]] = {}
    for segment in segments:
        times.setdefault(segment._replace(start=0, end=0), []).append((segment.start, segment.end))
    return in_order(said._replace(start=a, end=b) for said, spans in times.items() for a, b in intervals.union(spans))


@dataclass(frozen=True)
class Need:
    """What a source must cover to answer: kinds of fact, and classes whose absence must mean something."""

    facts: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()
    actors: frozenset[str] = frozenset()  # the names whose actions matter
    in_one_frame: bool = False  # it relates objects, so one source must meet all of it

    @classmethod
    def of(cls, *facts: str, names: Iterable[str] = ()) -> "Need":
        classes = frozenset(names)
        return cls(frozenset(facts), classes, classes if "actions" in facts else frozenset())

    @classmethod
    @lru_cache(4096)
    def for_key(cls, key: str) -> "Need":
        subject, is_action, _ = key.partition(",")
        return cls.of(*["actions"] * bool(is_action), names=[subject])

    def parts(self) -> list["Need"]:
        """What different sources may supply."""
        if self.in_one_frame:
            return [self]
        named = [Need.of(*["actions"] * (name in self.actors), names=[name]) for name in sorted(self.names)]
        return [*named, *map(Need.of, sorted(self.facts))] or [self]

    def __or__(self, other: "Need") -> "Need":
        in_one_frame = self.in_one_frame or other.in_one_frame
        return Need(self.facts | other.facts, self.names | other.names, self.actors | other.actors, in_one_frame)

    def __str__(self) -> str:
        return " and ".join([*sorted(self.facts), *(f"sightings of {name}" for name in sorted(self.names))])
