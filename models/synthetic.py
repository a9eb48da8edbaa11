"""A drawn operation with a known script: the demo's video, and the truth for end-to-end tests."""

from dataclasses import dataclass

import cv2
import numpy as np

WIDTH, HEIGHT = 854, 480
DURATION = 32.0
SHAFT = "shaft"
Point = tuple[float, float]


@dataclass(frozen=True)
class Step:
    instrument: str
    verb: str
    target: str
    start: float
    end: float
    tip: Point
    port: Point


SCRIPT = (
    Step("grasper", "retract", "gallbladder", 2, 30, (315, 135), (40, 20)),
    Step("hook", "dissect", "gallbladder", 5, 14, (465, 215), (860, 120)),
    Step("clipper", "clip", "cystic_duct", 16, 22, (475, 320), (860, 300)),
    Step("scissors", "cut", "cystic_duct", 24, 29, (480, 325), (860, 380)),
)
# Back to front: name, centre, half axes, angle, RGB.
_ANATOMY = (
    ("abdominal_wall_cavity", (427, 150), (420, 260), 0, (205, 125, 115)),
    ("liver", (450, 245), (330, 150), -8, (120, 48, 45)),
    ("omentum", (380, 470), (340, 100), 4, (226, 182, 92)),
    ("gut", (590, 440), (85, 48), -20, (228, 152, 150)),
    ("cystic_duct", (432, 325), (70, 17), 58, (196, 208, 160)),
    ("gallbladder", (368, 200), (112, 64), 52, (132, 168, 140)),
)
# Strokes from the tip (x = 0) back along the shaft: RGB, thickness, lines.
_TIPS: dict[str, tuple[tuple[int, int, int], int, list[list[Point]]]] = {
    "grasper": ((190, 195, 205), 11, [[(75, 0), (40, -20), (0, -20)], [(75, 0), (40, 20), (0, 20)]]),
    "hook": ((245, 245, 238), 12, [[(80, 0), (5, 0), (0, -34)], [(80, 8), (45, 0), (80, -8)]]),
    "clipper": ((95, 150, 215), 19, [[(80, -16), (0, -22)], [(80, 16), (0, 22)]]),
    "scissors": ((215, 220, 225), 7, [[(80, 14), (0, -28)], [(80, -14), (0, 28)]]),
}


@dataclass
class Drawing:
    image: np.ndarray  # RGB
    mask: np.ndarray  # 0 for nothing, else 1 + a position in mask_names
    mask_names: list[str]
    tips: list[tuple[Step, np.ndarray]]  # each with its box, xyxy from 0 to 1


def draw(time: float, seed: int = 0) -> Drawing:
    """The scene at a time. The seed moves and tints its parts; training never uses the demo's seed, 0."""
    random = np.random.default_rng(seed)
    image = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    names = [name for name, *_ in _ANATOMY] + [SHAFT]
    sway = np.array([14 * np.sin(time / 3), 7 * np.sin(time / 1.7)])
    for value, (_, centre, axes, angle, colour) in enumerate(_ANATOMY, 1):
        outline = (centre + sway + random.normal(0, 5, 2), np.multiply(axes, random.uniform(1.85, 2.15, 2)))
        ellipse = (tuple(outline[0]), tuple(outline[1]), angle)
        cv2.ellipse(image, ellipse, (colour + random.normal(0, 6, 3)).tolist(), -1, cv2.LINE_AA)
        cv2.ellipse(mask, ellipse, [value], -1)
    tips = []
    for step in SCRIPT:
        tip = step.tip + sway + random.normal(0, 8, 2) + 9 * np.sin([2.1 * time, 1.3 * time + step.start])
        if step.start <= time < step.end:
            tips.append((step, _draw_instrument(image, mask, len(names), step, tip)))
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    radius = np.hypot(columns - WIDTH / 2, rows - HEIGHT / 2) / 330
    light = np.where(radius < 1, 1.05 - 0.45 * radius**2, 0).astype(np.float32)
    image = (image * light[..., None]).clip(0, 255).astype(np.uint8)
    mask[radius >= 1] = 0
    cv2.putText(image, "SYNTHETIC", (10, HEIGHT - 12), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (200, 200, 200), 1)
    return Drawing(image, mask, names, tips)


def _draw_instrument(image: np.ndarray, mask: np.ndarray, value: int, step: Step, tip: np.ndarray) -> np.ndarray:
    along = (step.port - tip) / np.linalg.norm(step.port - tip)
    axes = np.array([along, [-along[1], along[0]]])
    colour, thickness, lines = _TIPS[step.instrument]
    shaft = (tip + np.array([(88, 0), (600, 0)]) @ axes).astype(np.int32)
    jaws = [(tip + np.array(line) @ axes).astype(np.int32) for line in lines]
    for strokes, paint, width in (([shaft], (52, 54, 60), 34), (jaws, colour, thickness)):
        cv2.polylines(image, strokes, False, paint, width, cv2.LINE_AA)
        cv2.polylines(mask, strokes, False, [value], width)
    points = np.concatenate(jaws)
    return np.concatenate([points.min(0) - thickness, points.max(0) + thickness]) / ([WIDTH, HEIGHT] * 2)
