"""What the label formats share: errors that name the file, class lists, masks, and boxes measured on a picture."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml
from bs4 import UnicodeDammit
from PIL import ExifTags, Image

from graphkb.errors import InputError
from graphkb.models.training.labels.samples import Boxes, decoded
from graphkb.procedures import default_procedure

YAML = (".yaml", ".yml")
_OVERHANG = 0.1  # of the picture: a box further outside it than this was not measured on it
_SAME_SHAPE = 0.03  # between the logarithms of two aspect ratios
# The EXIF orientations that swap a picture's sides, and whether each then mirrors x and y.
_SIDEWAYS = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


@contextmanager
def reading(path: Path, place: str = "") -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise InputError(f"{path}{place}: {error} is missing.") from error
    except (OSError, ValueError, TypeError, AttributeError, ElementTree.ParseError, yaml.YAMLError) as error:
        raise InputError(f"{path}{place}: {error}.") from error


def lines(path: Path) -> list[str]:
    with reading(path):
        content = path.read_bytes()
    text = content and UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    return [line.strip() for line in (text or "").splitlines()]


def settings(path: Path) -> dict[str, Any]:
    """Of an ultralytics data file. A plain list of classes has none."""
    with reading(path):
        # BaseLoader leaves all text as text, where others read a class called "no" as false.
        found = yaml.load(path.read_bytes(), yaml.BaseLoader) if path.suffix.lower() in YAML else None
        return found if isinstance(found, dict) else {}


def class_name(text: str) -> str:
    return default_procedure().label("objects", text)


def class_names(path: Path) -> list[str]:
    """From classes.txt, a name to a line, or from the `names` of an ultralytics data file."""
    with reading(path):
        if path.suffix.lower() in YAML:
            listed = settings(path)["names"]
            if isinstance(listed, dict):
                listed = [listed[str(number)] for number in range(len(listed))]
            elif not isinstance(listed, list):
                raise ValueError("names must be a list of the classes")
        else:
            listed = "\n".join(lines(path)).strip().splitlines()
        names = [class_name(str(name)) for name in listed]
        if not names:
            raise ValueError("it names no class")
        if "" in names:
            raise ValueError("a class has no name. Each line's position is its number, so none may be empty")
        return names


def read_mask(path: Path) -> np.ndarray:
    with reading(path), Image.open(path) as picture:
        values = np.asarray(picture)  # of a palette picture, its indices
        if values.ndim == 3 and np.ptp(values[..., :3], axis=2).any():
            raise ValueError("this mask is in colour, but each pixel must be its class's number")
        if values.max() > 255:
            raise ValueError("a class's number is at most 255")
        return (values[..., 0] if values.ndim == 3 else values).astype(np.uint8)


def shown_size(picture: Path) -> tuple[tuple[int, int], int]:
    """Its width and height once EXIF has turned it, and that orientation."""
    with reading(picture), Image.open(picture) as opened:
        size, orientation = opened.size, opened.getexif().get(ExifTags.Base.Orientation, 1)
    # Pillow's size is already turned in some formats, so ask the reader that training uses.
    if orientation in _SIDEWAYS:
        size = decoded(picture).shape[1::-1]
    return size, orientation


class Canvas:
    """A picture as its labelling tool saw it: perhaps at another scale, or before EXIF turned it."""

    def __init__(self, picture: Path, width: Any, height: Any) -> None:
        shown, orientation = shown_size(picture)
        stated = (float(width or 0), float(height or 0))
        self._size, self._mirrors = stated if min(stated) > 0 else shown, None
        if not _same_shape(self._size, shown):
            if orientation not in _SIDEWAYS or not _same_shape(self._size, shown[::-1]):
                raise ValueError(
                    f"the boxes were drawn on {stated[0]:g}x{stated[1]:g} pixels, but {picture.name} is "
                    f"{shown[0]}x{shown[1]}. Use the picture that was labelled"
                )
            self._mirrors = _SIDEWAYS[orientation]

    def box(self, name: str, edges: Sequence[float], degrees: float = 0) -> Boxes:
        """edges: in pixels. degrees: how far the box is then turned about its centre."""
        corners = np.reshape(edges, (2, 2)).astype(float)
        if degrees:
            cosine, sine = np.abs([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
            centre, reach = corners.mean(0), [[cosine, sine], [sine, cosine]] @ (corners[1] - corners[0]) / 2
            corners = np.array([centre - reach, centre + reach])
            if ((centre >= 0) & (centre <= self._size)).all():  # a turned box's corners may well overhang
                corners = corners.clip(0, self._size)
        corners = corners / self._size
        if self._mirrors:
            corners = np.where(self._mirrors, 1 - corners[::-1, ::-1], corners[:, ::-1])
        return checked_box(name, corners.ravel())


def checked_box(name: str, box: np.ndarray) -> Boxes:
    """Nothing for a box with no area, which a stray click leaves."""
    if not class_name(name):
        raise ValueError("an object has no name")
    if not (np.abs(box - 0.5) <= 0.5 + _OVERHANG).all() or (box[2:] < box[:2]).any():
        raise ValueError(f"the box of {name} is outside its picture, or inside out")
    box = box.clip(0, 1)
    return [(class_name(name), box)] if (box[2:] > box[:2]).all() else []


def _same_shape(one: Sequence[float], other: Sequence[float]) -> bool:
    return bool(abs(np.log(one[0] * other[1] / (one[1] * other[0]))) <= _SAME_SHAPE)
