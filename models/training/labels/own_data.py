"""A user's own labelled pictures: finding them, checking them, and splitting them by operation."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from graphkb import vocabulary
from graphkb.errors import InputError
from graphkb.models.checkpoint import DetectorCard
from graphkb.models.synthetic import SHAFT
from graphkb.models.training import splits
from graphkb.models.training.labels import label_files
from graphkb.models.training.labels.public_sets import PublicSets
from graphkb.models.training.labels.samples import UNLABELLED, Boxes, Sample, read_image, renumbered
from graphkb.records import natural_order

log = logging.getLogger(__name__)
_PICTURES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
_SPLIT_WORDS: dict[str, splits.Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_LAYOUT_FOLDERS = {"images", "jpegimages", "frames", "data", "labels", "annotations", "masks"}
_BACKGROUND = {"background", "black_background", "bg", "none", "unlabelled", "unlabeled", "void"}
_VALIDATION_EVERY = 5  # operations
_SMALLEST_PIECE = 0.001  # of the picture, for an instrument in a mask
_MOST_CLASSES = 200


@dataclass
class _Item:
    picture: Path
    split: splits.Split | None
    boxes: Boxes = field(default_factory=list)
    mask: Path | None = None
    operation: str = ""


class OwnData:
    def __init__(self, root: Path, instruments: Sequence[str] = (), anatomy: Sequence[str] = ()) -> None:
        """An unknown class is an instrument if it has boxes and anatomy if it has masks, unless named here."""
        self.root, self.mask_classes = root, list[str]()
        paths = sorted(
            path
            for path in root.rglob("*")
            if path.is_file() and not any(part[0] == "." for part in path.relative_to(root).parts)
        )
        self._files = {
            suffixes: [path for path in paths if path.suffix.lower() in suffixes]
            for suffixes in (_PICTURES, (".json",), (".xml",), (".txt", ".names", ".yaml", ".yml"))
        }
        self.items = self._read()
        self.counts = Counter(name for item in self.items for name in self._names_in(item))
        if not 0 < len(self.counts) <= _MOST_CLASSES:
            raise InputError(f"{root} has {len(self.counts)} labelled classes. A detector learns 1 to {_MOST_CLASSES}.")
        self._kinds = {
            vocabulary.check_known(vocabulary.object_name(name), self.counts, "labelled class"): kind
            for kind, names in (("instrument", instruments), ("anatomy", anatomy))
            for name in names
        }
        self._split()

    def new_card(self, backbone: str) -> DetectorCard:
        tools = [name for name in sorted(self.counts) if self._kind(name) == "instrument"]
        anatomy = [name for name in sorted(self.counts) if name not in tools]
        for kind, names in (("Instruments", tools), ("Anatomy", anatomy)):
            log.info("%s: %s.", kind, ", ".join(f"{name} ({self.counts[name]})" for name in names) or "none")
        structures, organs = ([], anatomy) if self.mask_classes else (anatomy, [])
        licence = "That of the data that it was trained on."
        return DetectorCard(backbone=backbone, instruments=tools, structures=structures, organs=organs, licence=licence)

    def load(self, split: splits.Split, card: DetectorCard) -> list[Sample]:
        labelled, samples = frozenset(self.counts), []
        names = [SHAFT if name in card.instruments else name for name in self.mask_classes]
        for item in (item for item in self.items if item.split == split):
            sample = Sample("own", item.operation, read_image(item.picture), labelled, item.boxes)
            if item.mask:
                mask = label_files.read_mask(item.mask)
                sample.mask, sample.labelled = renumbered(mask, names, card), labelled | {SHAFT}
                sample.boxes = list(_pieces(mask, self.mask_classes, card.instruments))
            samples.append(sample)
        if not samples:
            known = ", ".join(sorted({str(item.split) for item in self.items}))
            raise InputError(f"{self.root} has no {split} pictures. Its splits: {known}.")
        return samples

    def _kind(self, name: str) -> str:
        known = self._kinds.get(name) or vocabulary.kind_of(name)
        return known if known != "thing" else "anatomy" if self.mask_classes else "instrument"

    def _read(self) -> list[_Item]:
        pictures, documents, trees, texts = self._files.values()
        lists = [path for path in texts if path.suffix.lower() != ".txt" or path.stem.lower() in ("classes", "labels")]
        masks = [path for path in pictures if any(part.lower() in ("masks", "mask") for part in self._parts(path)[:-1])]
        pictures = sorted(set(pictures) - set(masks))
        if items := list(self._coco(documents, pictures)):
            return items
        if trees:
            return [
                _Item(picture, self._split_of(picture), label_files.voc_boxes(label))
                for picture, label in self._paired(pictures, trees)
                if label
            ]
        labels = [path for path in texts if path not in lists]
        if not pictures or not (masks or labels):
            raise InputError(
                f"{self.root} has neither the public sets nor pictures with YOLO, COCO, VOC or mask labels."
            )
        if not lists:
            raise InputError(f"{self.root} has no classes.txt or data.yaml to name its classes.")
        names = label_files.class_names(
            min(lists, key=lambda path: (len(path.parts), path.stem.lower() not in ("data", "classes")))
        )
        if masks:
            self.mask_classes = ["" if name in _BACKGROUND else name for name in names]
            if self.mask_classes[0]:
                raise InputError(
                    "Line n of a mask set's class list names the value n - 1. Make its first line 'background'."
                )
            return [
                _Item(picture, self._split_of(picture), mask=mask)
                for picture, mask in self._paired(pictures, masks)
                if mask
            ]
        # To YOLO, a picture with no label file shows nothing.
        return [
            _Item(picture, self._split_of(picture), label_files.yolo_boxes(label, names) if label else [])
            for picture, label in self._paired(pictures, labels)
        ]

    def _coco(self, documents: list[Path], pictures: list[Path]) -> Iterator[_Item]:
        by_name = defaultdict(list)
        for picture in pictures:
            by_name[picture.name.lower()].append(picture)
        for document in documents:
            for name, boxes in (label_files.coco_boxes(document) or {}).items():
                parts, split = tuple(re.split(r"[\\/]", name.lower())), self._split_of(document, True)
                found = by_name[parts[-1]]
                found = [path for path in found if path.as_posix().lower().endswith("/" + "/".join(parts))] or found
                found = [path for path in found if self._split_of(path) == split] or found
                if len(found) != 1:
                    raise InputError(f"{document} labels {name}, which fits {len(found)} pictures under {self.root}.")
                yield _Item(found[0], split or self._split_of(found[0]), boxes)

    def _paired(self, pictures: list[Path], labels: list[Path]) -> list[tuple[Path, Path | None]]:
        by_place = {self._place(path): path for path in labels}
        pairs = [(picture, by_place.get(self._place(picture))) for picture in pictures]
        if missing := [picture for picture, label in pairs if not label]:
            if len(missing) == len(pairs):
                raise InputError(
                    f"No picture has a label file of the same name, such as {missing[0].stem}{labels[0].suffix}."
                )
            log.warning("%d of %d pictures have no label file, such as %s.", len(missing), len(pairs), missing[0])
        return pairs

    def _parts(self, path: Path) -> tuple[str, ...]:
        return path.relative_to(self.root).parts

    def _place(self, path: Path) -> tuple[str, ...]:
        """The same for a picture and its label file, in whichever of the usual folders each is."""
        folders = (part.lower() for part in self._parts(path)[:-1])
        return (*(folder for folder in folders if folder not in {*_LAYOUT_FOLDERS, "mask"}), path.stem.lower())

    def _split_of(self, path: Path, by_name_too: bool = False) -> splits.Split | None:
        words = re.findall(r"[a-z]+", " ".join(self._parts(path)[: None if by_name_too else -1]).lower())
        return next((_SPLIT_WORDS[word] for word in words if word in _SPLIT_WORDS), None)

    def _names_in(self, item: _Item) -> list[str]:
        if not item.mask:
            return [name for name, _ in item.boxes]
        values = set(np.flatnonzero(np.bincount(label_files.read_mask(item.mask).ravel())).tolist()) - {UNLABELLED}
        if max(values, default=0) >= len(self.mask_classes):
            raise InputError(
                f"{item.mask} has the value {max(values)}, but only {len(self.mask_classes)} classes are named."
            )
        return [name for value in values if (name := self.mask_classes[value])]

    def _split(self) -> None:
        for item in self.items:
            *folders, stem = self._place(item.picture)
            folders = [folder for folder in folders if re.sub(r"\d+$", "", folder) not in _SPLIT_WORDS]
            # Roboflow adds "_jpg.rf.<hash>" to a name.
            prefix = re.sub(r"[\W_]*(frame|img|image)?[\W_]*\d*$", "", re.sub(r"_(jpe?g|png)\.rf\.\w+$", "", stem))
            item.operation = "/".join(filter(None, [*folders, prefix])) or self.root.resolve().name
            item.split = item.split or "train"
        if all(item.split != "validation" for item in self.items):
            training = [item for item in self.items if item.split == "train"]
            operations = sorted({item.operation for item in training}, key=natural_order)
            if len(operations) < 2:
                raise InputError(
                    "These pictures seem to be of one operation, so none can be kept for validation. Name them like "
                    "case07_000123.jpg, give each operation a folder, or put some in a folder named val."
                )
            kept = operations[::-_VALIDATION_EVERY]
            log.info("Kept for validation: %s.", ", ".join(kept[:12]) + ", ..." * (len(kept) > 12))
            for item in (item for item in training if item.operation in kept):
                item.split = "validation"
        sides = defaultdict(set)
        for item in self.items:
            sides[item.operation].add(item.split == "train")
        if shared := [operation for operation, found in sides.items() if len(found) > 1]:
            log.warning(
                "On both sides of the split, so the figures will flatter the model: %s.", ", ".join(shared[:12])
            )


def open_data(root: Path, instruments: Sequence[str] = (), anatomy: Sequence[str] = ()) -> PublicSets | OwnData:
    if not root.is_dir():
        raise InputError(f"{root} is not a folder.")
    return PublicSets(root) if PublicSets.are_in(root) else OwnData(root, instruments, anatomy)


def _pieces(mask: np.ndarray, names: list[str], instruments: list[str]) -> Iterator[tuple[str, np.ndarray]]:
    """Instruments may repeat, so each connected piece of one gets a box."""
    for value, name in enumerate(names):
        if name in instruments:
            for x, y, width, height, area in cv2.connectedComponentsWithStats((mask == value).view(np.uint8))[2][1:]:
                if area >= _SMALLEST_PIECE * mask.size:
                    yield name, np.array([x, y, x + width, y + height]) / (mask.shape[::-1] * 2)
