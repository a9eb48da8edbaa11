"""The relation model's examples, from label files."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from graphkb.cholec import Triplet
from graphkb.errors import InputError
from graphkb.ingest.formats import cholect45, cholect50
from graphkb.ingest.images import ImageFolder
from graphkb.models import splits
from graphkb.models.detector import datasets
from graphkb.models.relations.train import Example


def relation_data(root: Path) -> tuple[list[Example], list[str], Counter[Triplet]]:
    """The examples, the operations among them that have true labels, and triplet counts in whole operations."""
    examples = list(_cholect50(root / "cholect50/labels"))
    if not examples:
        raise InputError(f"{root} has no cholect50 folder with boxed labels and their frames.")
    labelled = sorted({example.operation for example in examples})
    timelines = {
        _operation(path): dict(cholect45.read_triplets(path)) for path in sorted(root.glob("cholect45/triplet/*.txt"))
    }
    common = Counter(triplet for seconds in timelines.values() for row in seconds.values() for triplet in row)
    return [*examples, *_joined_tips(root / "cholec80-tips/images", timelines)], labelled, common


def _operation(path: Path) -> str:
    return splits.cholec80(int(re.findall(r"\d+", path.stem)[0]))


def _cholect50(labels: Path) -> Iterator[Example]:
    for path in sorted(labels.glob("*.json")):
        folder = ImageFolder(cholect50.frames_folder(path))
        files = dict(zip(folder.times, folder.files, strict=True))
        for frame in cholect50.read_labels(path).frames:
            rows = [(triplet, np.array(box)) for triplet, box in frame.rows if box]
            if rows and frame.index in files:
                image = datasets.read_image(files[frame.index])
                yield Example(_operation(path), image, [row[0] for row in rows], [row[1] for row in rows])


def _joined_tips(images: Path, timelines: dict[str, dict[int, list[Triplet]]]) -> Iterator[Example]:
    """Boxes from one set and triplets from another, wherever an instrument has just one triplet that second."""
    for path in sorted(images.glob("*.jpg")):
        triplets = timelines.get(_operation(path), {}).get(int(path.stem.rpartition("_")[2]), [])
        tips = datasets.yolo_tips(path)[1] if triplets else []
        boxed, named = Counter(name for name, _ in tips), Counter(triplet.instrument for triplet in triplets)
        rows = [
            (t, box) for name, box in tips for t in triplets if t.instrument == name and boxed[name] == named[name] == 1
        ]
        if rows:
            yield Example(_operation(path), datasets.read_image(path), [r[0] for r in rows], [r[1] for r in rows])
