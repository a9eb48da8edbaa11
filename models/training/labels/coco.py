"""COCO: a JSON file for many pictures."""

import json
import logging
from pathlib import Path
from typing import Any

from graphkb.errors import InputError
from graphkb.models.training.labels.folder import Folder, Item, splits_named
from graphkb.models.training.labels.label_files import Canvas, class_name, reading

log = logging.getLogger(__name__)
# Beside Endoscapes' annotation_coco.json, these repeat its boxes among frames that nobody boxed.
_ENDOSCAPES_OTHERS = ("annotation_ds_coco.json", "annotation_coco_vid.json")


def read(path: Path, folder: Folder) -> list[Item]:
    """Nothing if this JSON file is not COCO's."""
    if path.name in _ENDOSCAPES_OTHERS and path.with_name("annotation_coco.json").exists():
        return []
    with reading(path):
        document = json.loads(path.read_bytes())
        if not isinstance(document, dict) or not {"images", "annotations", "categories"} <= document.keys():
            return []
        names = {str(category["id"]): str(category["name"] or "") for category in document["categories"]}
        images = {str(image["id"]): image for image in document["images"]}
        if len(images) < len(document["images"]):
            raise ValueError("two images have the same id")
        boxed = {key: _opened(path, row, folder) for key, row in images.items() if row.get("is_det_keyframe", True)}
        rows = list(document["annotations"])
    for position, row in enumerate(rows, 1):
        with reading(path, f", annotation {position}"):
            if str(row["image_id"]) not in images or str(row["category_id"]) not in names:
                raise ValueError("its image or its category is not listed")
            if str(row["image_id"]) in boxed:
                _add(row, names[str(row["category_id"])], *boxed[str(row["image_id"])])
    if crowded := sum(bool(item.unlabelled) for item, _ in boxed.values()):
        log.warning("%s: in %d pictures, a class is left unlabelled because it has an iscrowd region.", path, crowded)
    return [item for item, _ in boxed.values()]


def _opened(path: Path, image: dict[str, Any], folder: Folder) -> tuple[Item, Canvas]:
    if not (picture := folder.picture_named(image["file_name"], path)):
        raise InputError(f"{path} labels {image['file_name']}, which is not under {folder.root}.")
    item = Item(picture, splits=splits_named(*folder.parts(path)))
    return item, Canvas(picture, image.get("width"), image.get("height"))


def _add(row: dict[str, Any], name: str, item: Item, canvas: Canvas) -> None:
    attributes = row["attributes"] if isinstance(row.get("attributes"), dict) else {}
    # CVAT sets iscrowd on each single object that was painted as a mask.
    is_painted = "occluded" in attributes and isinstance(row.get("segmentation"), dict)
    if int(row.get("iscrowd") or 0) and not is_painted:
        item.unlabelled.add(class_name(name))
    else:
        x, y, width, height = map(float, row["bbox"])
        item.boxes += canvas.box(name, [x, y, x + width, y + height], float(attributes.get("rotation") or 0))
