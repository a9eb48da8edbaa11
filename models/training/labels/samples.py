"""A labelled picture as the detector learns from it, and the drawn ones that are mixed in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from graphkb.errors import InputError
from graphkb.models import synthetic
from graphkb.models.checkpoint import DetectorCard
from graphkb.models.synthetic import SHAFT

UNLABELLED = 255
SYNTHETIC, BLANK = "synthetic", "blank"  # the sources of drawn samples; both count as the synthetic operation
FRAMES = "frames"  # the source of samples whose boxes are a teacher's, named by frame labels
HELD_SIZE = (512, 288)
_SMALLEST_SHARE = 0.001
Boxes = list[tuple[str, np.ndarray]]  # xyxy from 0 to 1


@dataclass
class Sample:
    source: str
    operation: str
    picture: np.ndarray | bytes  # RGB at HELD_SIZE, or that packed
    labelled: frozenset[str]  # the classes whose absence means something
    boxes: Boxes = field(default_factory=list)
    mask: np.ndarray | None = None  # 0 is none of the card's classes, then 1 + a position in mask_names

    @property
    def image(self) -> np.ndarray:
        return unpacked(self.picture) if isinstance(self.picture, bytes) else self.picture


def packed(image: np.ndarray) -> bytes:
    """As a JPEG, which takes about a fifteenth of the memory."""
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()


def unpacked(picture: bytes) -> np.ndarray:
    return np.asarray(cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR_RGB))


def mask_names(card: DetectorCard) -> list[str]:
    return [*card.anatomy, SHAFT]


def mask_boxes(mask: np.ndarray, card: DetectorCard, names: Sequence[str]) -> Boxes:
    """A box round all of each named class, unless it is too small to count."""
    found = []
    for name in names:
        region = (mask == card.anatomy.index(name) + 1).view(np.uint8)
        if cv2.countNonZero(region) >= _SMALLEST_SHARE * mask.size:
            x, y, width, height = cv2.boundingRect(region)
            found.append((name, np.array([x, y, x + width, y + height]) / (mask.shape[::-1] * 2)))
    return found


def renumbered(mask: np.ndarray, names: Sequence[str], card: DetectorCard) -> np.ndarray:
    """names: the class of each of the mask's values. Other values are unlabelled."""
    ours, table = mask_names(card), np.full(256, UNLABELLED, np.uint8)
    table[: len(names)] = [ours.index(name) + 1 if name in ours else 0 for name in names]
    return cv2.LUT(cv2.resize(mask, HELD_SIZE, interpolation=cv2.INTER_NEAREST_EXACT), table)


def read_image(path: Path) -> np.ndarray:
    return held(decoded(path))


def decoded(path: Path) -> np.ndarray:
    """RGB, turned as its EXIF says. cv2.imread fails to turn a TIFF."""
    content = np.fromfile(path, np.uint8)
    image = cv2.imdecode(content, cv2.IMREAD_COLOR_RGB) if content.size else None
    if image is None:
        raise InputError(f"{path} is not a readable picture.")
    return image


def held(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, HELD_SIZE, interpolation=cv2.INTER_AREA if len(image) > 400 else cv2.INTER_LINEAR)


def drawn(count: int, card: DetectorCard) -> Iterator[Sample]:
    """Pictures of nothing surgical and, if the card has its instruments, as many frames of the synthetic operation."""
    everything = frozenset(card.instruments + mask_names(card))
    for seed in range(1, count + 1):
        random = np.random.default_rng(seed)
        if all(step.instrument in card.instruments and step.target in card.anatomy for step in synthetic.SCRIPT):
            drawing = synthetic.draw(random.uniform(0, synthetic.DURATION), seed)
            mask = renumbered(drawing.mask, ["", *drawing.mask_names], card)
            tips = [(step.instrument, box) for step, box in drawing.tips]
            yield Sample(SYNTHETIC, SYNTHETIC, held(drawing.image), everything, tips, mask)
        for picture in (_screen(random), _clutter(random)):
            yield Sample(BLANK, SYNTHETIC, picture, everything, [], np.zeros(HELD_SIZE[::-1], np.uint8))


def _clutter(random: np.random.Generator) -> np.ndarray:
    """Shaded shapes that hide each other, at all sizes: the statistics of a photograph of a room."""
    image = np.zeros((*HELD_SIZE[::-1], 3), np.uint8)
    hues = random.uniform(0, 255, (random.integers(3, 9), 3))
    palette = hues + random.uniform(0, 0.9, (len(hues), 1)) * (random.uniform(0, 255, (len(hues), 1)) - hues)
    for size in 900 / np.arange(1, random.integers(20, 400)) ** random.uniform(0.5, 0.9):
        colour = (palette[random.integers(len(palette))] * random.uniform(0.5, 1.2)).clip(0, 255).tolist()
        turn = random.choice([random.normal(0, 4), random.uniform(0, 180)])
        shape = (random.uniform(0, HELD_SIZE).tolist(), (size * random.uniform(0.05, 1.5, 2)).tolist(), float(turn))
        if random.random() < 0.5:
            cv2.ellipse(image, shape, colour, -1, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(image, cv2.boxPoints(shape).astype(np.int32), colour, cv2.LINE_AA)
    shade = sum(
        cv2.resize(random.normal(0, random.uniform(0, 0.5) / cells**0.4, (cells, 2 * cells)), HELD_SIZE)
        for cells in (2, 6, 18, 54, 144)
    )
    return (
        (cv2.GaussianBlur(image, (0, 0), random.uniform(0.4, 2)) * np.exp(shade)[..., None]).clip(0, 255).astype("u1")
    )


def _screen(random: np.random.Generator) -> np.ndarray:
    """What recorders show between cases: flat colour, bars, noise, panels and text."""
    cells = (random.choice([1, 1, 3, 9, 100]), random.choice([1, 2, 8, 16, 200]), random.choice([1, 3, 3]))
    coarse = (random.random(cells) * random.choice([20, 255, 255]) * np.ones(3)).astype(np.uint8)
    image = cv2.resize(coarse, HELD_SIZE, interpolation=random.choice([cv2.INTER_NEAREST, cv2.INTER_CUBIC]))
    for _ in range(random.integers(0, 6)):
        corner, other = random.integers(0, HELD_SIZE, (2, 2)).tolist()
        colour = random.integers(0, 256, 3).tolist()
        if random.random() < 0.5:
            cv2.rectangle(image, corner, other, colour, -1)
        else:
            cv2.putText(image, "NO SIGNAL 08:15", corner, cv2.FONT_HERSHEY_SIMPLEX, 0.9, colour, 2)
    return image
