"""A frame's picture, plain or with its boxes and actions drawn on."""

import io
import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from graphkb.scene import SceneGraph, centre

# From the Okabe-Ito palette, which colour-blind readers can tell apart.
_INSTRUMENT, _ANATOMY, _ACTION = "#56B4E9", "#F0E442", "#FFFFFF"
Rectangle = tuple[float, float, float, float]


def encode(image: np.ndarray, scene: SceneGraph | None = None, image_format: str = "JPEG") -> bytes:
    picture = Image.fromarray(image)
    if scene:
        _Overlay(picture).draw(scene)
    buffer = io.BytesIO()
    picture.save(buffer, image_format, quality=88)
    return buffer.getvalue()


class _Overlay:
    def __init__(self, picture: Image.Image) -> None:
        self.pen, (self.width, self.height) = ImageDraw.Draw(picture), picture.size
        self.font = ImageFont.load_default(max(11, self.height // 32))
        self.line = max(1, self.height // 240)
        self.labels: list[Rectangle] = []

    def draw(self, scene: SceneGraph) -> None:
        boxed = [(item, self._pixels(*item.box)) for item in scene.objects if item.box]
        for item, box in boxed:
            is_tool = item.kind == "instrument"
            self.pen.rectangle(box, outline=_INSTRUMENT if is_tool else _ANATOMY, width=self.line * (1 + is_tool))
        for action in scene.actions:
            tool, target = scene.objects[action.subject].box, scene.objects[action.object].box
            if tool and target:
                self._arrow(*self._pixels(*centre(tool), *centre(target)))
        for item, box in boxed:
            text = item.name if item.score == 1 else f"{item.name} {item.score:.2f}"
            self._label(text, box[0], box[1], _INSTRUMENT if item.kind == "instrument" else _ANATOMY)
        for action in scene.actions:
            tool, target_name = scene.objects[action.subject].box, scene.objects[action.object].name
            left, _, _, bottom = self._pixels(*tool) if tool else (0, 0, 0, 0)
            text = f"{scene.objects[action.subject].name}: {action.predicate} {target_name}"
            self._label(text, left, bottom, _ACTION)

    def _pixels(self, x1: float, y1: float, x2: float, y2: float) -> Rectangle:
        return x1 * (self.width - 1), y1 * (self.height - 1), x2 * (self.width - 1), y2 * (self.height - 1)

    def _arrow(self, x1: float, y1: float, x2: float, y2: float) -> None:
        heading, size = math.atan2(y2 - y1, x2 - x1), 7 * self.line
        barbs = [(x2 - size * math.cos(heading + turn), y2 - size * math.sin(heading + turn)) for turn in (-0.4, 0.4)]
        self.pen.line((x1, y1, x2, y2), _ACTION, self.line)
        self.pen.polygon([(x2, y2), *barbs], _ACTION)

    def _label(self, text: str, x: float, y: float, colour: str) -> None:
        """Kept inside the picture, and moved off any earlier label."""
        text = text.replace("_", " ")
        width, height = self.font.getlength(text) + 6, self.font.getbbox("Ag")[3] + 3
        x = max(0, min(x, self.width - width))
        places = [y + rows * (height + 1) for step in range(12) for rows in (step, -step - 1)]
        free = (
            top
            for top in places
            if 0 <= top <= self.height - height
            and not any(x < x2 and x1 < x + width and top < y2 and y1 < top + height for x1, y1, x2, y2 in self.labels)
        )
        y = next(free, y)
        self.labels.append((x, y, x + width, y + height))
        self.pen.rectangle(self.labels[-1], colour)
        self.pen.text((x + 3, y), text, "black", self.font)
