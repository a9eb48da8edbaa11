"""Box and mask labels as YOLO, Pascal VOC, COCO and class-index pictures give them."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import yaml
from PIL import Image

from graphkb import vocabulary
from graphkb.errors import InputError
from graphkb.models.training.labels.samples import Boxes

_OVERHANG = 0.1  # of the picture: a box further outside it than this was not measured on it


@contextmanager
def reading(path: Path, place: str = "") -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise InputError(f"{path}{place}: {error} is missing.") from error
    except (OSError, ValueError, TypeError, AttributeError, ElementTree.ParseError, yaml.YAMLError) as error:
        raise InputError(f"{path}{place}: {error}.") from error


def lines(path: Path) -> list[str]:
    from charset_normalizer import from_bytes

    return [line.strip() for line in str(from_bytes(path.read_bytes()).best() or "").splitlines()]


def class_names(path: Path) -> list[str]:
    """From classes.txt, a name to a line, or from the `names` of an ultralytics data file."""
    with reading(path):
        if path.suffix.lower() in (".yaml", ".yml"):
            # BaseLoader leaves all text as text, where others read a class called "no" as false.
            listed = (yaml.load(path.read_bytes(), yaml.BaseLoader) or {})["names"]
            if isinstance(listed, dict):
                listed = [listed[str(number)] for number in range(len(listed))]
            elif not isinstance(listed, list):
                raise ValueError("names must be a list of the classes")
        else:
            listed = "\n".join(lines(path)).strip().splitlines()
        names = [vocabulary.object_name(str(name)) for name in listed]
        if not names:
            raise ValueError("it names no class")
        if "" in names:
            raise ValueError("a class has no name. Each line's position is its number, so none may be empty")
        return names


def yolo_boxes(path: Path, names: Sequence[str]) -> Boxes:
    boxes = []
    with reading(path):
        rows = lines(path)
    for number, line in enumerate(rows, 1):
        with reading(path, f", line {number}"):
            if row := _numbers(line):
                if len(row) < 5 or len(row) % 2 == 0:
                    raise ValueError("a row is a class and either 4 numbers or a polygon's points")
                if float(row[0]) not in range(len(names)):
                    raise ValueError(f"there is no class {row[0]}: they go from 0 to {len(names) - 1}")
                points = np.array(row[1:], float).reshape(-1, 2)
                if len(points) == 2:  # a centre and a size
                    points = np.array([points[0] - points[1] / 2, points[0] + points[1] / 2])
                boxes += _checked(names[int(float(row[0]))], [*points.min(0), *points.max(0)], (1, 1))
    return boxes


def voc_boxes(path: Path) -> Boxes:
    with reading(path):
        root = ElementTree.parse(path)
        size = [float(root.findtext(f"size/{side}", "")) for side in ("width", "height")]
        return [
            box
            for item in root.findall("object")
            for edges in [[float(item.findtext(f"bndbox/{edge}", "")) for edge in ("xmin", "ymin", "xmax", "ymax")]]
            for box in _checked(item.findtext("name", ""), edges, size)
        ]


def coco_boxes(path: Path) -> dict[str, Boxes] | None:
    """By each picture's file name. None if this JSON file is not COCO's."""
    with reading(path):
        document = json.loads(path.read_bytes())
        if not isinstance(document, dict) or not {"images", "annotations", "categories"} <= document.keys():
            return None
        names = {str(category["id"]): str(category["name"] or "") for category in document["categories"]}
        images = {str(image["id"]): image for image in document["images"]}
        found: dict[str, Boxes] = {image["file_name"]: [] for image in images.values()}
    for position, row in enumerate(document["annotations"], 1):
        with reading(path, f", annotation {position}"):
            if str(row["image_id"]) not in images or str(row["category_id"]) not in names:
                raise ValueError("its image or its category is not listed")
            image, (x, y, width, height) = images[str(row["image_id"])], map(float, row["bbox"])
            size = (float(image["width"]), float(image["height"]))
            found[image["file_name"]] += _checked(names[str(row["category_id"])], [x, y, x + width, y + height], size)
    return found


def read_mask(path: Path) -> np.ndarray:
    with reading(path), Image.open(path) as picture:
        values = np.asarray(picture)  # of a palette picture, its indices
        if values.ndim == 3 and np.ptp(values[..., :3], axis=2).any():
            raise ValueError("this mask is in colour, but each pixel must be its class's number")
        if values.max() > 255:
            raise ValueError("a class's number is at most 255")
        return (values[..., 0] if values.ndim == 3 else values).astype(np.uint8)


def _numbers(line: str) -> list[str]:
    """Commas are decimal where the numbers have no points, and spaces or semicolons already part them."""
    parts = re.findall(r"[^\s;]+", line)
    if len(parts) > 1 and all(re.fullmatch(r"-?\d+(,\d+)?([eE]-?\d+)?", part) for part in parts):
        return [part.replace(",", ".") for part in parts]
    return re.findall(r"[^\s,;]+", line)


def _checked(name: str, edges: Sequence[float], size: Sequence[float]) -> Boxes:
    """Nothing for a box with no area, which a stray click leaves."""
    if min(size) <= 0 or not vocabulary.snake_case(name):
        raise ValueError("a picture has no size, or an object has no name")
    box = np.divide(edges, [*size, *size])
    if not (np.abs(box - 0.5) <= 0.5 + _OVERHANG).all() or (box[2:] < box[:2]).any():
        raise ValueError(f"the box of {name} is outside its picture, or inside out")
    box = box.clip(0, 1)
    return [(vocabulary.object_name(name), box)] if (box[2:] > box[:2]).all() else []
