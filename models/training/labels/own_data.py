"""A user's own labelled pictures, in whichever format they are."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from graphkb.errors import InputError
from graphkb.models.checkpoint import DetectorCard
from graphkb.models.synthetic import SHAFT
from graphkb.models.training.labels import coco, label_files, voc, yolo
from graphkb.models.training.labels.folder import Folder, Item
from graphkb.models.training.labels.public_sets import PublicSets, check_procedure
from graphkb.models.training.labels.samples import UNLABELLED, Sample, read_image, renumbered
from graphkb.models.training.labels.splitting import Splits
from graphkb.models.training.splits import Split
from graphkb.names import check_known
from graphkb.procedures import Procedure, default_procedure

log = logging.getLogger(__name__)
_BACKGROUND = {"background", "black_background", "bg", "none", "unlabelled", "unlabeled", "void"}
_SMALLEST_PIECE = 0.001  # of the picture, for an instrument in a mask
_MOST_CLASSES = 200


class OwnData:
    def __init__(
        self,
        root: Path,
        instruments: Sequence[str] = (),
        anatomy: Sequence[str] = (),
        procedure: Procedure | None = None,
        hold_out: Sequence[str] = (),
    ) -> None:
        """An unknown class is an instrument if it has boxes and anatomy if it has masks, unless named here."""
        self._procedure = procedure
        self.mask_classes, folder = list[str](), Folder(root)
        self.splits = Splits(self._read(folder), folder, hold_out)
        self.held_out = self.splits.held_out
        self.counts = Counter(name for item in self.splits.everything() for name in self._names_in(item))
        if not 0 < len(self.counts) <= _MOST_CLASSES:
            raise InputError(f"{root} has {len(self.counts)} labelled classes. A detector learns 1 to {_MOST_CLASSES}.")
        self._kinds = {
            check_known(label_files.class_name(name), self.counts, "labelled class"): kind
            for kind, names in (("instrument", instruments), ("anatomy", anatomy))
            for name in names
        }

    def new_card(self, backbone: str) -> DetectorCard:
        tools = [name for name in sorted(self.counts) if self._kind(name) == "instrument"]
        anatomy = [name for name in sorted(self.counts) if name not in tools]
        for kind, names in (("Instruments", tools), ("Anatomy", anatomy)):
            log.info("%s: %s.", kind, ", ".join(f"{name} ({self.counts[name]})" for name in names) or "none")
        structures, organs = ([], anatomy) if self.mask_classes else (anatomy, [])
        licence = "That of the data that it was trained on."
        card = DetectorCard(backbone=backbone, instruments=tools, structures=structures, organs=organs, licence=licence)
        card.procedure = self._procedure.to_record() if self._procedure else None
        return card

    def load(self, split: Split, card: DetectorCard) -> list[Sample]:
        names, samples = [SHAFT if name in card.instruments else name for name in self.mask_classes], []
        for item in self.splits[split]:
            labelled = frozenset(self.counts) - item.unlabelled
            boxes = [row for row in item.boxes if row[0] in labelled]
            sample = Sample("own", item.operation, read_image(item.picture), labelled, boxes)
            if item.mask:
                mask = label_files.read_mask(item.mask)
                sample.mask, sample.labelled = renumbered(mask, names, card), labelled | {SHAFT}
                sample.boxes = list(_pieces(mask, self.mask_classes, card.instruments))
            samples.append(sample)
        return samples

    def _kind(self, name: str) -> str:
        procedure = self._procedure or default_procedure()
        known = self._kinds.get(name) or procedure.kind_of(procedure.meaning("objects", name))
        return known if known != "thing" else "anatomy" if self.mask_classes else "instrument"

    def _read(self, folder: Folder) -> list[Item]:
        if items := [item for path in folder.files(".json") for item in coco.read(path, folder)]:
            return items
        if folder.pictures and (trees := folder.files(".xml")):
            return [Item(picture, voc.read(label, picture)) for picture, label in folder.paired(trees).items()]
        lists = _class_lists(folder)
        texts = [path for path in folder.files(".txt") if path not in lists]
        if not folder.pictures or not (folder.masks or texts):
            raise InputError(
                f"{folder.root} has neither the public sets nor pictures with YOLO, COCO, VOC or mask labels."
            )
        if not lists:
            raise InputError(f"{folder.root} has no classes.txt or data.yaml to name its classes.")
        if not folder.masks:
            return _yolo_items(folder, folder.paired(texts), lists)
        names = label_files.class_names(min(lists, key=lambda path: (len(path.parts), path.stem.lower() != "classes")))
        self.mask_classes = ["" if name in _BACKGROUND else name for name in names]
        if self.mask_classes[0]:
            raise InputError(
                "Line n of a mask set's class list names the value n - 1. Make its first line 'background'."
            )
        return [Item(picture, mask=mask) for picture, mask in folder.paired(folder.masks).items()]

    def _names_in(self, item: Item) -> list[str]:
        if not item.mask:
            return [name for name, _ in item.boxes]
        mask, ((width, height), _) = label_files.read_mask(item.mask), label_files.shown_size(item.picture)
        if (width - height) * (mask.shape[1] - mask.shape[0]) < 0:
            raise InputError(f"{item.mask} lies on its side, against {item.picture.name} as that is shown.")
        values = set(np.flatnonzero(np.bincount(mask.ravel())).tolist()) - {UNLABELLED}
        if max(values, default=0) >= len(self.mask_classes):
            raise InputError(
                f"{item.mask} has the value {max(values)}, but only {len(self.mask_classes)} classes are named."
            )
        return [name for value in values if (name := self.mask_classes[value])]


def open_data(
    root: Path,
    instruments: Sequence[str] = (),
    anatomy: Sequence[str] = (),
    procedure: Procedure | None = None,
    hold_out: Sequence[str] = (),
) -> PublicSets | OwnData:
    if not root.is_dir():
        raise InputError(f"{root} is not a folder.")
    if not PublicSets.are_in(root):
        return OwnData(root, instruments, anatomy, procedure, hold_out)
    check_procedure(root, procedure)
    return PublicSets(root, hold_out)


def _class_lists(folder: Folder) -> list[Path]:
    """The likeliest first."""
    lists = [
        path
        for path in folder.files(*label_files.YAML, ".names", ".txt")
        if path.stem.lower() in ("data", "classes", "labels")
        or path.suffix.lower() == ".names"
        or "names" in label_files.settings(path)
    ]
    return sorted(
        lists,
        key=lambda path: (
            len(path.parts),
            path.suffix.lower() not in label_files.YAML,
            path.stem.lower() not in ("data", "classes"),
        ),
    )


def _yolo_items(folder: Folder, labels: dict[Path, Path], lists: list[Path]) -> list[Item]:
    """Exports that lie side by side each number their own classes. A picture with no label file shows nothing."""
    sets = defaultdict(list)
    for label in labels.values():
        sets[next((path for path in lists if label.is_relative_to(path.parent)), lists[0])].append(label)
    boxes = {label: found for path, own in sets.items() for label, found in yolo.read(own, path).items()}
    return [Item(picture, boxes[labels[picture]] if picture in labels else []) for picture in folder.pictures]


def _pieces(mask: np.ndarray, names: list[str], instruments: list[str]) -> Iterator[tuple[str, np.ndarray]]:
    """Instruments may repeat, so each connected piece of one gets a box."""
    for value, name in enumerate(names):
        if name in instruments:
            for x, y, width, height, area in cv2.connectedComponentsWithStats((mask == value).view(np.uint8))[2][1:]:
                if area >= _SMALLEST_PIECE * mask.size:
                    yield name, np.array([x, y, x + width, y + height]) / (mask.shape[::-1] * 2)
