"""COCO detection JSON, with an image for each frame that has a picture."""

import json
from collections.abc import Callable, Iterator, Sequence

from graphkb import vocabulary
from graphkb.ingest.media.pixels import Size
from graphkb.records import Run, file_name
from graphkb.store.snapshot import Snapshot


def picture_name(run: Run, time: float) -> str:
    return f"{file_name(run.video)}/{time:010.3f}".removesuffix(".000") + ".jpg"


def coco_chunks(snapshot: Snapshot, runs: Sequence[Run], size_of: Callable[[Run], Size]) -> Iterator[str]:
    """The document in pieces: the annotations stream, and only the short image records wait in memory."""
    categories = {name: (i, vocabulary.kind_of(name)) for i, name in enumerate(vocabulary.COLOURS, 1)}
    images: list[dict] = []
    count = 0
    yield '{"info": {"description": "Exported by graphkb"}, "licenses": [], "annotations": ['
    for run in runs:
        width, height = size_of(run)
        for scene in (scene for scene in snapshot.scenes(run) if scene.hidden != "out_of_body"):
            image = {"id": len(images) + 1, "file_name": picture_name(run, scene.time), "width": width}
            images.append(image | {"height": height, "video": run.video, "source": run.source, "time": scene.time})
            for item in scene.objects:
                if item.box:
                    x1, y1, x2, y2 = item.box
                    box = [round(v, 2) for v in (x1 * width, y1 * height, (x2 - x1) * width, (y2 - y1) * height)]
                    category, _ = categories.setdefault(item.name, (len(categories) + 1, item.kind))
                    count += 1
                    annotation = {"id": count, "image_id": len(images), "category_id": category, "bbox": box}
                    rest = {"area": round(box[2] * box[3], 2), "iscrowd": 0, "score": item.score}
                    yield ",\n"[count == 1 :] + json.dumps(annotation | rest)
    listed = [{"id": i, "name": name, "supercategory": kind} for name, (i, kind) in categories.items()]
    yield f'\n], "images": {json.dumps(images)}, "categories": {json.dumps(listed)}}}\n'
