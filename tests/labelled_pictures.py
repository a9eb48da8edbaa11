"""A small drawn data set, in each of the detector's label formats."""

import json

import cv2
import numpy as np
from PIL import Image

NAMES = ["Needle Driver", "Mesh"]
COLOURS = [(40, 230, 60), (240, 240, 30)]
WIDTH, HEIGHT = 320, 180


def picture(seed):
    """A green square and, in two of three pictures, a yellow disc. Returns RGB, the mask, and boxes in pixels."""
    random = np.random.default_rng(seed)
    image = cv2.resize(random.integers(60, 140, (4, 6, 3), np.uint8) * np.uint8([1, 0, 0]) + 40, (WIDTH, HEIGHT))
    mask, boxes = np.zeros((HEIGHT, WIDTH), np.uint8), []
    for number in range(1 + (seed % 3 > 0)):
        x, y = int(random.integers(20, 90)) + 150 * number, int(random.integers(20, 110))
        for canvas, colour in ((image, COLOURS[number]), (mask, number + 1)):
            if number:
                cv2.circle(canvas, (x + 25, y + 25), 25, colour, -1)
            else:
                cv2.rectangle(canvas, (x, y), (x + 49, y + 49), colour, -1)
        boxes.append((number, x, y, x + 50, y + 50))
    return image, mask, boxes


def write_set(root, layout, frames=3):
    coco = {"images": [], "annotations": [], "categories": [{"id": 7 + i, "name": n} for i, n in enumerate(NAMES)]}
    for seed in range(3 * frames):
        stem, (image, mask, boxes) = f"case{seed // frames}_{seed:04d}", picture(seed)
        for folder in ("images", {"yolo": "labels", "voc": "Annotations", "masks": "masks", "coco": "."}[layout]):
            (root / folder).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(root / f"images/{stem}.{'PNG' if seed % 2 else 'png'}")
        if layout == "yolo":
            rows = (
                f"{n} {(a + c) / 2 / WIDTH} {(b + d) / 2 / HEIGHT} {50 / WIDTH} {50 / HEIGHT}"
                for n, a, b, c, d in boxes
            )
            (root / f"labels/{stem}.txt").write_text("\r\n\r\n".join(rows), "utf-8-sig")
        elif layout == "voc":
            edges = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
            objects = "".join(
                f"<object><name>{NAMES[n]}</name><bndbox>{edges.format(*box)}</bndbox></object>" for n, *box in boxes
            )
            size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
            (root / f"Annotations/{stem}.xml").write_text(f"<annotation>{size}{objects}</annotation>")
        elif layout == "masks":
            indexed = Image.fromarray(mask, "P")
            indexed.putpalette([0, 0, 0, *COLOURS[0], *COLOURS[1]])
            indexed.save(root / f"masks/{stem}.png")
        coco["images"].append({"id": seed, "file_name": f"{stem}.png", "width": WIDTH, "height": HEIGHT})
        coco["annotations"] += [
            {"image_id": seed, "category_id": 7 + n, "bbox": [a, b, 50, 50]} for n, a, b, *_ in boxes
        ]
    listings = {
        "yolo": ("data.yaml", f"names: {dict(enumerate(NAMES))}"),
        "masks": ("classes.txt", "\n".join(["Background", *NAMES])),
    }
    name, text = listings.get(layout, ("labels.json", json.dumps(coco if layout == "coco" else [])))
    (root / name).write_text(text)
    (root / "images/._case0_0000.png").write_bytes(b"a sidecar")
    return root
