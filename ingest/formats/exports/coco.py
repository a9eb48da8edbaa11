"""COCO detection JSON, with an image for each frame that is not withheld."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence

from graphkb.files import file_name
from graphkb.ingest.media.pixels import Size
from graphkb.procedures import Kind, Procedure
from graphkb.records import Run
from graphkb.scene import SceneGraph

_OPENING = '{"info": {"description": "Exported by graphkb"}'


def picture_name(run: Run, time: float) -> str:
    return f"{file_name(run.video)}/{time:010.3f}".removesuffix(".000") + ".jpg"


def coco_chunks(
    runs: Sequence[Run], procedures: Sequence[Procedure], frames_of: Callable[[Run], Iterable[tuple[SceneGraph, Size]]]
) -> Iterator[str]:
    """The document in pieces: the annotations stream, and only the short image records wait in memory."""
    categories: dict[str, tuple[int, Kind]] = {}
    for procedure in procedures:
        for name in procedure.boxed:
            categories.setdefault(name, (len(categories) + 1, procedure.kind_of(name)))
    images: list[dict] = []
    count = 0
    yield _OPENING + ', "licenses": [], "annotations": ['
    for run in runs:
        for scene, (width, height) in frames_of(run):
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
