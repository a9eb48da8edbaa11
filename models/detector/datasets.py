"""Readers for the public training sets, and the drawn frames that are mixed in with them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np

from graphkb.errors import InputError
from graphkb.models import splits, synthetic
from graphkb.models.checkpoint import DetectorCard
from graphkb.models.synthetic import SHAFT

INSTRUMENTS = ["grasper", "bipolar", "hook", "scissors", "clipper", "irrigator", "specimen_bag"]
STRUCTURES = ["cystic_duct", "cystic_artery", "cystic_plate"]
ORGANS = ["liver", "gallbladder", "omentum", "abdominal_wall_cavity", "gut"]
# Mask values: 0 is none of these, then 1 + a position in MASK_NAMES.
MASK_NAMES = [*STRUCTURES, *ORGANS, SHAFT]
UNLABELLED = 255
HELD_SIZE = (512, 288)
_SMALLEST_SHARE = 0.001
_OUR_NAMES = {
    "specimenbag": "specimen_bag",
    "abdominal_wall": "abdominal_wall_cavity",
    "gastrointestinal_tract": "gut",
    "fat": "omentum",
    "l_hook_electrocautery": SHAFT,
    "tool": SHAFT,
}
Tips = list[tuple[str, np.ndarray]]


@dataclass
class Sample:
    source: str
    operation: str
    image: np.ndarray  # RGB at HELD_SIZE
    labelled: frozenset[str]  # the classes whose absence means something
    tips: Tips = field(default_factory=list)  # instrument boxes, xyxy from 0 to 1
    mask: np.ndarray | None = None


def new_card(backbone: str) -> DetectorCard:
    return DetectorCard(backbone=backbone, instruments=INSTRUMENTS, structures=STRUCTURES, organs=ORGANS)


def mask_boxes(mask: np.ndarray, names: list[str]) -> Tips:
    """A box round all of each named class, unless it is too small to count."""
    found = []
    for name in names:
        region = (mask == MASK_NAMES.index(name) + 1).view(np.uint8)
        if cv2.countNonZero(region) >= _SMALLEST_SHARE * mask.size:
            x, y, width, height = cv2.boundingRect(region)
            found.append((name, np.array([x, y, x + width, y + height]) / (mask.shape[::-1] * 2)))
    return found


def load(root: Path, split: splits.Split) -> list[Sample]:
    """Every frame of one split, from those of the four sets that are under root."""
    samples = []
    for source, (images, operation_of, read) in _SOURCES.items():
        for path in sorted((root / source / images).glob("*.jpg")):
            operation = operation_of(int(re.findall(r"\d+", path.stem)[0]))
            if splits.split_of(operation) == split:
                samples.append(Sample(source, operation, read_image(path), *read(path)))
    if not samples:
        raise InputError(f"{root} has no {split} frames. It should hold the folders {', '.join(_SOURCES)}.")
    return samples


def read_image(path: Path) -> np.ndarray:
    image = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    if image is None:
        raise InputError(f"{path} is not a readable picture.")
    return held(image)


def held(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, HELD_SIZE, interpolation=cv2.INTER_AREA if len(image) > 400 else cv2.INTER_LINEAR)


def drawn(count: int) -> Iterator[Sample]:
    """Frames of the synthetic operation, and as many pictures of nothing surgical."""
    everything = frozenset(INSTRUMENTS + MASK_NAMES)
    for seed in range(1, count + 1):
        random = np.random.default_rng(seed)
        drawing = synthetic.draw(random.uniform(0, synthetic.DURATION), seed)
        image = cv2.resize(drawing.image, HELD_SIZE, interpolation=cv2.INTER_AREA)
        mask = _our_mask(drawing.mask, ["", *drawing.mask_names])
        tips = [(step.instrument, box) for step, box in drawing.tips]
        yield Sample("synthetic", "synthetic", image, everything, tips, mask)
        yield Sample("blank", "synthetic", _not_surgery(random), everything, [], np.zeros_like(mask))


def _not_surgery(random: np.random.Generator) -> np.ndarray:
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


def _our_name(name: str) -> str:
    name = re.sub(r"\W+", "_", name.strip().lower())
    return _OUR_NAMES.get(name, name)


def _class_list(image: Path) -> list[str]:
    return [_our_name(line) for line in (image.parents[1] / "classes.txt").read_text().splitlines()]


def _our_mask(mask: np.ndarray, names: list[str]) -> np.ndarray:
    table = np.full(256, UNLABELLED, np.uint8)
    table[: len(names)] = [MASK_NAMES.index(name) + 1 if name in MASK_NAMES else 0 for name in names]
    return cv2.LUT(cv2.resize(mask, HELD_SIZE, interpolation=cv2.INTER_NEAREST_EXACT), table)


def _voc_tips(image: Path) -> tuple[frozenset[str], Tips, None]:
    root = ElementTree.parse(image.parents[1] / "Annotations" / f"{image.stem}.xml")
    size = [float(root.findtext(f"size/{side}", "")) for side in ("width", "height")]
    tips = []
    for item in root.findall("object"):
        box = [float(item.findtext(f"bndbox/{edge}", "")) for edge in ("xmin", "ymin", "xmax", "ymax")]
        tips.append((_our_name(item.findtext("name", "")), np.divide(box, size * 2)))
    return frozenset(INSTRUMENTS), tips, None


def yolo_tips(image: Path) -> tuple[frozenset[str], Tips, None]:
    names, tips = _class_list(image), []
    for line in (image.parents[1] / "labels" / f"{image.stem}.txt").read_text().splitlines():
        if row := line.split():
            points = np.array(row[1:], float).reshape(-1, 2)
            if len(points) == 2:  # a centre and a size; longer rows are polygons
                points = np.array([points[0] - points[1] / 2, points[0] + points[1] / 2])
            tips.append((names[int(row[0])], np.concatenate([points.min(0), points.max(0)])))
    return frozenset(INSTRUMENTS), tips, None


def _masks(*labelled: str) -> Callable[[Path], tuple[frozenset[str], Tips, np.ndarray]]:
    def read(image: Path) -> tuple[frozenset[str], Tips, np.ndarray]:
        path = image.parents[1] / "masks" / f"{image.stem}.png"
        mask = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        if mask is None:
            raise InputError(f"{path} is missing, or is not a readable mask.")
        names = [SHAFT if name in INSTRUMENTS else name for name in _class_list(image)]
        return frozenset([*labelled, SHAFT]), [], _our_mask(mask, names)

    return read


_Reader = Callable[[Path], tuple[frozenset[str], Tips, np.ndarray | None]]
_SOURCES: dict[str, tuple[str, Callable[[int], str], _Reader]] = {
    "m2cai16": ("JPEGImages", splits.m2cai16, _voc_tips),
    "cholec80-tips": ("images", splits.cholec80, yolo_tips),
    "cholecseg8k": ("images", splits.cholec80, _masks(*ORGANS)),
    "endoscapes": ("images", splits.endoscapes, _masks(*STRUCTURES, "gallbladder")),
}
