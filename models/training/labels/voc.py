"""Pascal VOC: an XML file for each picture."""

from pathlib import Path
from xml.etree import ElementTree

from graphkb.models.training.labels.label_files import Canvas, reading
from graphkb.models.training.labels.samples import Boxes


def read(path: Path, picture: Path) -> Boxes:
    with reading(path):
        root = ElementTree.parse(path)
        canvas = Canvas(picture, root.findtext("size/width"), root.findtext("size/height"))
    boxes = []
    for position, item in enumerate(root.findall("object"), 1):
        with reading(path, f", object {position}"):
            edges = [float(item.findtext(f"bndbox/{edge}", "")) for edge in ("xmin", "ymin", "xmax", "ymax")]
            degrees = float(item.findtext("attributes/attribute[name='rotation']/value") or 0)  # CVAT's
            boxes += canvas.box(item.findtext("name", ""), edges, degrees)
    return boxes
