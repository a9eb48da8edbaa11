"""What a run covers and looked for, as our exports state it. Frames alone cannot tell absent from unlabelled."""

from typing import Any, NamedTuple

from graphkb.records import ALL_FACTS, Run


class Coverage(NamedTuple):
    facts: list[str]
    names: list[str]
    stills: bool = False

    @classmethod
    def of(cls, run: Run) -> "Coverage":
        return cls(list(run.covers), list(run.names), run.stills)

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Coverage":
        facts, names, stills = record["facts"], record["names"], record.get("stills", False)
        if not (isinstance(facts, list) and set(facts) <= set(ALL_FACTS)):
            raise ValueError(f"coverage's facts are a list of any of {', '.join(ALL_FACTS)}")
        if not (isinstance(names, list) and all(isinstance(name, str) for name in names) and isinstance(stills, bool)):
            raise ValueError("coverage's names are a list of classes, and its stills is true or false")
        return cls(facts, names, stills)

    def shared_with(self, other: "Coverage") -> "Coverage":
        facts = [fact for fact in self.facts if fact in other.facts]
        return Coverage(facts, [name for name in self.names if name in other.names], self.stills or other.stills)

    def run(self, video: str, source: str) -> Run:
        return Run(video, source, self.facts, self.names, self.stills)
