"""YOLO: a text file for each picture, with a row for each box, polygon or skeleton."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphkb.models.training.labels.label_files import checked_box, class_names, lines, reading, settings
from graphkb.models.training.labels.samples import Boxes


class _Row(NamedTuple):
    path: Path
    place: str
    name: str
    numbers: list[float]


def read(paths: Sequence[Path], class_list: Path) -> dict[Path, Boxes]:
    """The files of one set, read together, since one row alone may not show what its numbers are."""
    names, has_keypoints = class_names(class_list), "kpt_shape" in settings(class_list)
    rows = [row for path in paths for row in _rows(path, names)]
    by_length = defaultdict(list)
    for row in rows:
        by_length[len(row.numbers)].append(row.numbers)
    is_uniform = sum(length > 5 for length in by_length) == 1
    is_box = {n: has_keypoints or _start_with_a_box(np.array(alike), is_uniform) for n, alike in by_length.items()}
    found: dict[Path, Boxes] = {path: [] for path in paths}
    for path, place, name, numbers in rows:
        with reading(path, place):
            if is_box[len(numbers)]:
                centre, size = np.reshape(numbers[:4], (2, 2))
                points = np.array([centre - size / 2, centre + size / 2])
            elif is_uniform and len(numbers) % 6 == 1:
                raise ValueError("this may be a polygon or a box with keypoints. For those, give data.yaml a kpt_shape")
            else:  # an odd number at the end is a confidence or a track's id
                points = np.reshape(numbers[: len(numbers) // 2 * 2], (-1, 2))
            found[path] += checked_box(name, np.concatenate([points.min(0), points.max(0)]))
    return found


def _start_with_a_box(rows: np.ndarray, is_uniform: bool) -> bool:
    """Whether rows of one length are boxes and then something else, rather than polygons.

    is_uniform: the set has no other length that a polygon might have.
    """
    length = rows.shape[1]
    if length == 6:  # a confidence and then a track's id, or a triangle
        return bool((rows[:, 5] % 1 == 0).all() and (is_uniform or rows[:, 5].max() > 1))
    visibilities = rows[:, 6::3]
    return length < 6 or bool(np.isin(visibilities, (0, 1, 2)).all() and (length % 6 == 1 or visibilities.max() == 2))


def _rows(path: Path, names: Sequence[str]) -> Iterator[_Row]:
    for number, line in enumerate(lines(path), 1):
        with reading(path, place := f", line {number}"):
            if row := _numbers(line):
                if len(row) < 5:
                    raise ValueError("a row is a class and either 4 numbers or a polygon's points")
                if float(row[0]) not in range(len(names)):
                    raise ValueError(f"there is no class {row[0]}: they go from 0 to {len(names) - 1}")
                yield _Row(path, place, names[int(float(row[0]))], [*map(float, row[1:])])


def _numbers(line: str) -> list[str]:
    """Commas are decimal where the numbers have no points, and spaces or semicolons already part them."""
    parts = re.findall(r"[^\s;]+", line)
    if len(parts) > 1 and all(re.fullmatch(r"-?\d+(,\d+)?([eE]-?\d+)?", part) for part in parts):
        return [part.replace(",", ".") for part in parts]
    return re.findall(r"[^\s,;]+", line)
