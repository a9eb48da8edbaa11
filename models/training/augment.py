"""Random changes of view and light, applied to a picture together with its boxes and mask."""

import cv2
import numpy as np


class View:
    """One random zoom, stretch, turn, flip and shift, from a picture onto a canvas."""

    def __init__(
        self, random: np.random.Generator, full: tuple[int, int], canvas: tuple[int, int], strength: float
    ) -> None:
        """full: the size at which the network sees a whole picture. A smaller canvas crops its middle."""
        zoom = np.exp(strength * (random.uniform(-0.3, 0.38) + random.uniform(-0.12, 0.12) * np.array([1, -1])))
        turn = np.radians(strength * random.uniform(-18, 18))
        flip = -1 if random.random() < 0.4 else 1
        rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
        self.canvas = canvas
        self.linear = rotation @ np.diag(zoom * full * [flip, 1])
        centre = np.multiply(canvas, 0.5 + strength * random.uniform(-0.14, 0.14, 2))
        self.offset = centre - self.linear @ (0.5, 0.5)

    def picture(self, image: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
        linear = self.linear / image.shape[1::-1]
        matrix = np.column_stack([linear, self.offset + linear @ [0.5, 0.5] - 0.5])
        return cv2.warpAffine(image, matrix, self.canvas, flags=interpolation)

    def box(self, box: np.ndarray) -> tuple[np.ndarray, float]:
        """The box on the canvas, from 0 to 1, and the share of it that stays in view."""
        centre = self.linear @ (box[:2] + box[2:]) / 2 + self.offset
        reach = np.abs(self.linear) * (box[2:] - box[:2]) / 2
        # The turned corners overstate an object and the turned ellipse understates it.
        half = (reach.sum(1) + 2 * np.hypot(*reach.T)) / 3
        moved = np.concatenate([centre - half, centre + half]) / (self.canvas * 2)
        inside = moved.clip(0, 1)
        return inside, float(np.prod(inside[2:] - inside[:2]) / max(np.prod(moved[2:] - moved[:2]), 1e-9))


def relight(random: np.random.Generator, image: np.ndarray, strength: float) -> np.ndarray:
    """Another camera: exposure, white balance, saturation, focus and noise."""
    gain = np.exp(strength * (random.uniform(-0.35, 0.3) + random.uniform(-0.11, 0.11, 3)))
    gamma = np.exp(strength * random.uniform(-0.35, 0.35))
    haze = strength * random.uniform(0, 0.2) * (random.random() < 0.2)
    curve = (np.linspace(0, 1, 256)[:, None] ** gamma * gain) * (1 - haze) + haze * 0.7
    image = cv2.LUT(image, (255 * curve).clip(0, 255).astype(np.uint8)[None])
    saturation = np.exp(strength * random.uniform(-0.5, 0.35))
    mix = saturation * np.eye(3) + (1 - saturation) / 3 + strength * random.normal(0, 0.025, (3, 3))
    image = cv2.transform(image, mix)
    if random.random() < 0.25:
        image = cv2.GaussianBlur(image, (0, 0), random.uniform(0.5, 1.5))
    if random.random() < 0.2:
        spread = int(random.integers(3, 12))
        noise = random.integers(-spread, spread + 1, image.shape, np.int16)
        image = cv2.add(image, noise, dtype=cv2.CV_8U)
    return image
