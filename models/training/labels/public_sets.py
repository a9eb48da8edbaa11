"""The public training sets."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from graphkb.errors import InputError
from graphkb.models.checkpoint import DetectorCard
from graphkb.models.synthetic import SHAFT
from graphkb.models.training import splits
from graphkb.models.training.labels import label_files, voc, yolo
from graphkb.models.training.labels.samples import Boxes, Sample, read_image, renumbered
from graphkb.procedures import Procedure, default_procedure

INSTRUMENTS = list(default_procedure().instruments)
STRUCTURES = ["cystic_duct", "cystic_artery", "cystic_plate"]
ORGANS = ["liver", "gallbladder", "omentum", "abdominal_wall_cavity", "gut"]
_SHAFTS = {*INSTRUMENTS, "l_hook_electrocautery", "tool"}  # the masks cover whole instruments, not their tips
_Labels = tuple[frozenset[str], Boxes, np.ndarray | None]


class PublicSets:
    def __init__(self, root: Path, hold_out: Sequence[str] = ()) -> None:
        self.root, self.held_out = root, splits.held_out(hold_out, splits.PUBLIC)

    @staticmethod
    def are_in(root: Path) -> bool:
        return any((root / source / images).is_dir() for source, (images, *_) in _SOURCES.items())

    def new_card(self, backbone: str) -> DetectorCard:
        card = DetectorCard(backbone=backbone, instruments=INSTRUMENTS, structures=STRUCTURES, organs=ORGANS)
        card.procedure = default_procedure().to_record()
        return card

    def load(self, split: splits.Split, card: DetectorCard) -> list[Sample]:
        """Every frame of one split, from those of the four sets that are there."""
        samples = []
        for source, (images, operation_of, read) in _SOURCES.items():
            for path in sorted((self.root / source / images).glob("*.jpg")):
                operation = operation_of(int(re.findall(r"\d+", path.stem)[0]))
                if splits.split_of(operation) == split and operation not in self.held_out:
                    samples.append(Sample(source, operation, read_image(path), *read(path, card)))
        if not samples:
            raise InputError(f"{self.root} has no {split} frames. It should hold the folders {', '.join(_SOURCES)}.")
        return samples


def check_procedure(root: Path, procedure: Procedure | None) -> None:
    if procedure and procedure.name != default_procedure().name:
        raise InputError(f"{root} holds the public sets, which are of {default_procedure().name}.")


def yolo_tips(image: Path) -> Boxes:
    label = _beside(image, "labels", ".txt")
    return yolo.read([label], image.parents[1] / "classes.txt")[label]


def _beside(image: Path, folder: str, suffix: str) -> Path:
    return image.parents[1] / folder / f"{image.stem}{suffix}"


def _tips(read: Callable[[Path], Boxes]) -> Callable[[Path, DetectorCard], _Labels]:
    return lambda image, _: (frozenset(INSTRUMENTS), read(image), None)


def _masks(*labelled: str) -> Callable[[Path, DetectorCard], _Labels]:
    def read(image: Path, card: DetectorCard) -> _Labels:
        theirs = label_files.class_names(image.parents[1] / "classes.txt")
        listed = [default_procedure().meaning("objects", name) for name in theirs]
        names = [SHAFT if name in _SHAFTS else name for name in listed]
        mask = label_files.read_mask(_beside(image, "masks", ".png"))
        return frozenset([*labelled, SHAFT]), [], renumbered(mask, names, card)

    return read


_SOURCES: dict[str, tuple[str, Callable[[int], str], Callable[[Path, DetectorCard], _Labels]]] = {
    "m2cai16": (
        "JPEGImages",
        splits.m2cai16,
        _tips(lambda path: voc.read(_beside(path, "Annotations", ".xml"), path)),
    ),
    "cholec80-tips": ("images", splits.cholec80, _tips(yolo_tips)),
    "cholecseg8k": ("images", splits.cholec80, _masks(*ORGANS)),
    "endoscapes": ("images", splits.endoscapes, _masks(*STRUCTURES, "gallbladder")),
}
