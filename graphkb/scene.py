"""The scene graph of one frame, and the rules that give it spatial edges."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from graphkb.procedures import Kind

Box = tuple[float, float, float, float]  # xyxy, from 0 to 1, in display orientation
Hidden = Literal["black", "out_of_body"]

# Only imported SSG-VQA graphs have "vertical".
SPATIAL = frozenset({"left_of", "above", "within", "horizontal", "vertical"})
# Each way of placing a against b: the stored predicate, and whether its edge may run a to b, and b to a.
PLACINGS = {
    "left_of": ("left_of", True, False),
    "right_of": ("left_of", False, True),
    "above": ("above", True, False),
    "below": ("above", False, True),
    "within": ("within", True, False),
    "containing": ("within", False, True),
    "horizontal": ("horizontal", True, True),
}
LOCATIONS = (
    *("top-left", "top-mid", "top-right"),
    *("mid-left", "center", "mid-right"),
    *("bottom-left", "bottom-mid", "bottom-right"),
)
_SIDE_MARGIN, _HEIGHT_MARGIN = 40 / 430, 40 / 240
_WITHIN_SHARE = 0.8


@dataclass(slots=True)
class SceneObject:
    name: str
    kind: Kind
    box: Box | None = None
    score: float = 1.0
    location: str | None = None
    track: int | None = None

    def __post_init__(self) -> None:
        if self.location is None and self.box is not None:
            column, row = (min(2, int(3 * side)) for side in centre(self.box))
            self.location = LOCATIONS[3 * row + column]


class Relation(NamedTuple):
    """Reads as English: subject left_of object. Both ends are positions in the scene's objects."""

    subject: int
    predicate: str
    object: int
    score: float = 1.0


@dataclass(slots=True)
class SceneGraph:
    time: float
    duration: float = 1.0
    objects: list[SceneObject] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)
    hidden: Hidden | None = None  # why the frame has no objects

    @property
    def actions(self) -> list[Relation]:
        return [relation for relation in self.relations if relation.predicate not in SPATIAL]

    def implied(self) -> set[int]:
        """Objects known only as the target of an action: nobody boxed or detected them."""
        return {relation.object for relation in self.relations if self.objects[relation.object].box is None}

    def add_action(self, instrument: int, verb: str, target: str, kind: Kind, score: float = 1.0) -> None:
        """Join an instrument to the first object of the target's name, adding one with no box if need be."""
        named = (i for i, item in enumerate(self.objects) if item.name == target and i != instrument)
        position = next(named, len(self.objects))
        if position == len(self.objects):
            self.objects.append(SceneObject(target, kind, None, score))
        action = Relation(instrument, verb, position, score)
        if action not in self.relations:
            self.relations.append(action)

    def add_spatial_relations(self) -> None:
        boxed = [(i, item.box, *centre(item.box)) for i, item in enumerate(self.objects) if item.box]
        add = self.relations.append
        for i, box, x, y in boxed:
            for j, other, other_x, other_y in boxed:
                if other_x - x > _SIDE_MARGIN:
                    add(Relation(i, "left_of", j))
                    if abs(other_y - y) <= _HEIGHT_MARGIN:
                        add(Relation(i, "horizontal", j))
                if other_y - y > _HEIGHT_MARGIN:
                    add(Relation(i, "above", j))
                if i != j and _is_within(box, other):
                    add(Relation(i, "within", j))


def centre(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def place(box: Box) -> complex:
    """Its centre, for measuring distances. Boxes are fractions of a picture that is wider than it is high."""
    x, y = centre(box)
    return complex(x * 16 / 9, y)


def _is_within(inner: Box, outer: Box) -> bool:
    width = min(inner[2], outer[2]) - max(inner[0], outer[0])
    height = min(inner[3], outer[3]) - max(inner[1], outer[1])
    area = (inner[2] - inner[0]) * (inner[3] - inner[1])
    return width > 0 and height > 0 and width * height >= _WITHIN_SHARE * area
