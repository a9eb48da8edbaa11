"""What every question returns."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from graphkb import tables

Status = Literal["answered", "ambiguous", "not_processed", "cannot_answer"]
# A model's silence has no score, so an answer that rests on it alone is given even odds.
NO_EVIDENCE = 0.5
NOT_ABSENT = "'Not detected' is not 'absent': the model misses things."


@dataclass
class Evidence:
    objects: list[dict[str, Any]] = field(default_factory=list)
    relations: list[dict[str, Any]] = field(default_factory=list)
    intervals: list[dict[str, Any]] = field(default_factory=list)
    truncated: bool = False  # there were more intervals than are listed
    cypher: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)

    def cite(self, statement: tuple[str, dict[str, Any]]) -> None:
        self.cypher, self.parameters = statement


@dataclass
class Answer:
    answer: Any = None  # a boolean, number, name or list; None, with a reason, when there is none
    engine: str = "template"
    confidence: float = 0.0
    evidence: Evidence = field(default_factory=Evidence)
    status: Status = "answered"
    text: str = ""
    reason: str | None = None
    understood: str | None = None
    template: str | None = None
    video: str | None = None
    time: float | None = None
    run: str | None = None
    source: str | None = None
    sources: dict[str, int] = field(default_factory=dict)  # a cohort's cases, counted by source
    source_seconds: dict[str, float] = field(default_factory=dict)  # how much of the time each source decided
    excluded: list[dict[str, str]] = field(default_factory=list)
    rows: list[dict[str, Any]] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    suggestions: list[str] = field(default_factory=list)

    def refuse(self, status: Status, reason: str) -> "Answer":
        self.answer, self.status, self.reason, self.text, self.confidence = None, status, reason, reason, 0.0
        return self

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_csv(self) -> str:
        values = self.answer if isinstance(self.answer, list) else [self.answer]
        return tables.to_csv(self.rows or [{"answer": value} for value in values], None if self.rows else ["answer"])


class NoAnswer(Exception):
    """Raised inside a template, and returned to the user as an answer of None with its reason."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.status, self.reason = status, reason


def in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(in_words, value)) or "none"
    return f"{round(value, 2):.10g}" if isinstance(value, float) else str(value)
