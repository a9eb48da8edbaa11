"""What the learned engine tells the question layer. The networks themselves are in graphkb.models.vqa."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from graphkb.qa.language.lexicon import Lexicon, lexicon_with
from graphkb.qa.learned.units import Unit
from graphkb.records import Need
from graphkb.scene import Relation, SceneGraph

FRAME, JUDGEMENT, FOREIGN, UNSUPPORTED = "frame", "judgement", "foreign", "unsupported"
DECLINED = (JUDGEMENT, FOREIGN, UNSUPPORTED)
# How the objects and actions that the GNN points to become an answer.
READOUTS = ("exist", "absent", "count", "name", "nearest", "colour", "kind", "location", "verb", "describe")
LEAST_CONFIDENCE = 0.6


@dataclass
class Reading:
    """A question before any graph is read."""

    units: list[Unit]
    roles: list[str]
    route: str  # FRAME, one of DECLINED, or a template's id
    readout: str
    is_list: bool
    measure: str  # of a cohort's quantity
    need: Need
    confidence: float  # calibrated, for a template. For a frame, Pointing has the one that counts.
    state: Any = None  # the engine's own
    lexicon: Lexicon = field(default_factory=lexicon_with)

    def with_role(self, *roles: str) -> list[Unit]:
        return [unit for unit, role in zip(self.units, self.roles, strict=True) if role in roles]


class Pointing(NamedTuple):
    """Sets of objects have one bit for each, as in the executor."""

    objects: int
    anchors: tuple[int, int]
    actions: list[Relation]
    confidence: float


class Engine(Protocol):
    def read(self, questions: Sequence[str], at_a_frame: bool, lexicon: Lexicon) -> list[Reading]: ...

    def point(self, readings: Sequence[Reading], graphs: Sequence[SceneGraph]) -> list[Pointing]: ...
