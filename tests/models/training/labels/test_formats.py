import json

import numpy as np
import pytest
from PIL import Image

from graphkb.errors import InputError
from graphkb.models.training.labels import coco, voc, yolo
from graphkb.models.training.labels.folder import Folder
from graphkb.models.training.labels.own_data import open_data
from graphkb.models.training.labels.samples import HELD_SIZE, read_image

from labelled_pictures import HEIGHT, WIDTH, picture, write_set


@pytest.mark.parametrize("layout", ["yolo", "voc", "coco", "masks"])
def test_every_layout_gives_the_same_labels_split_by_operation(tmp_path, layout):
    data = open_data(write_set(tmp_path, layout), ["needle driver"], ["MESH"])
    card = data.new_card("mobilenetv4")
    assert (card.instruments, card.anatomy, bool(card.organs)) == (["needle_driver"], ["mesh"], layout == "masks")
    assert [{sample.operation for sample in data.load(split, card)} for split in ("train", "validation")] == [
        {"case0", "case1"},
        {"case2"},
    ]
    name, box = data.load("validation", card)[1].boxes[0]
    assert name == "needle_driver" and box * [WIDTH, HEIGHT, WIDTH, HEIGHT] == pytest.approx(picture(7)[2][0][1:])


@pytest.mark.parametrize("row", ["1 0.5 0.5 0.2 1", "1 0,5 0,5 0,2 1", "1;0,5;0,5;2e-1;1", "1, 0.5, 0.5, 0.2, 1"])
def test_a_yolo_row_may_have_decimal_commas(tmp_path, row):
    (tmp_path / "data.yaml").write_text("names: [null, no]")
    (tmp_path / "row.txt").write_text(row)
    ((name, box),) = yolo.read([tmp_path / "row.txt"], tmp_path / "data.yaml")[tmp_path / "row.txt"]
    assert (name, box.tolist()) == ("no", [0.4, 0, 0.6, 1])


@pytest.mark.parametrize(
    ("layout", "name", "content", "message"),
    [
        ("yolo", "labels/case0_0001.txt", "2 0.5 0.5 0.1 0.1", "case0_0001.txt, line 1: there is no class 2"),
        ("yolo", "labels/case0_0001.txt", "\n0 160 90 50 50", "line 2: the box of needle_driver is outside"),
        ("yolo", "data.yaml", "", "'names' is missing"),
        ("yolo", "data.yaml", "names:\n  0: mesh\n  1:", "a class has no name"),
        ("yolo", "data.yaml", "names: mesh", "must be a list"),
        ("masks", "classes.txt", "", "names no class"),
        ("yolo", "data.yaml", "nc: 2", "'names' is missing"),
        ("voc", "Annotations/case0_0001.xml", "<annotation>", "case0_0001.xml"),
        ("masks", "classes.txt", "background\nmesh", "has the value 2, but only 2 classes"),
        ("masks", "classes.txt", "needle driver\nmesh", "first line 'background'"),
        ("coco", "labels.json", "{", "labels.json"),
    ],
)
def test_bad_labels_are_refused_before_training(tmp_path, layout, name, content, message):
    (write_set(tmp_path, layout) / name).write_text(content)
    with pytest.raises(InputError, match=message):
        open_data(tmp_path)


def yolo_boxes(folder, rows, settings=""):
    (folder / "data.yaml").write_text(f"names: [hook]\n{settings}")
    (folder / "a.txt").write_text("\n".join(f"0 {row}" for row in rows))
    return np.array([box for _, box in yolo.read([folder / "a.txt"], folder / "data.yaml")[folder / "a.txt"]])


@pytest.mark.parametrize(
    ("endings", "settings"),
    [
        (["7", ""], ""),
        (["0.87"], ""),
        (["0.87 1"], ""),
        (["0.87 1", "0.5 12", "0.9"], ""),
        (["0.5 0.5 2 0 0 0"], ""),
        (["0.5 0.5 1"], ""),
        (["0.5 0.5 2 0.45 0.4 1 3", "0.5 0.5 2 0.45 0.4 1"], ""),
        (["0.5 0.5 0.45 0.4"], "kpt_shape: [2, 2]"),
        (["0.5 0.5 0.93 0.87 4"], "kpt_shape: [1, 3]"),
    ],
)
def test_what_follows_a_yolo_box_is_passed_over(tmp_path, endings, settings):
    boxes = yolo_boxes(tmp_path, [f"0.5 0.5 0.2 0.4 {ending}" for ending in endings], settings)
    assert boxes == pytest.approx(np.tile([0.4, 0.3, 0.6, 0.7], (len(endings), 1)))


def test_yolo_polygons_stay_polygons_at_the_edge_or_with_a_track(tmp_path):
    rows = [
        "0.2 0.5 1 0.5 0.6 1",
        "0.2 0.5 0.2 1 0.6 1 1 0.5",
        "0.2 0.5 0.2 1 0.6 1 1 0.5 9",
        "0.2 0.5 0.3 0.5 0.6 0.7 1 0.8 1 1",
    ]
    assert yolo_boxes(tmp_path, rows) == pytest.approx(np.tile([0.2, 0.5, 1, 1], (4, 1)))
    with pytest.raises(InputError, match=r"a.txt, line 1: .* kpt_shape"):
        yolo_boxes(tmp_path, ["0.5 0.5 0.2 0.4 0.5 0.5 0.93"])


def test_exports_side_by_side_keep_their_own_class_numbers(tmp_path):
    write_set(tmp_path / "a", "yolo")
    (write_set(tmp_path / "b", "yolo") / "data.yaml").write_text("names: [hook, mesh]")
    assert open_data(tmp_path).counts == {"needle_driver": 9, "hook": 9, "mesh": 12}


def save_marked(path, orientation=1):
    """200x100 as stored, and white from (20, 10) to (60, 40)."""
    image, exif = Image.new("RGB", (200, 100)), Image.Exif()
    image.paste("white", (20, 10, 60, 40))
    exif[274] = orientation
    image.save(path, exif=exif)
    rows, columns = np.nonzero(read_image(path)[..., 0] > 128)
    return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) / (HELD_SIZE * 2)


def coco_item(path, size, **annotation):
    document = {
        "images": [{"id": 1, "file_name": path.name, "width": size[0], "height": size[1]}],
        "categories": [{"id": 1, "name": "hook"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [20, 10, 40, 30]} | annotation],
    }
    path.with_suffix(".json").write_text(json.dumps(document))
    return coco.read(path.with_suffix(".json"), Folder(path.parent))[0]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", [1, 5, 6, 7, 8])
def test_a_box_is_on_its_object_whether_drawn_before_or_after_exif_turned_it(tmp_path, orientation, suffix):
    seen = save_marked(path := tmp_path / f"a.{suffix}", orientation)
    assert coco_item(path, (200, 100)).boxes[0][1] == pytest.approx(seen, abs=0.01)
    size = (200, 100) if orientation == 1 else (100, 200)
    bbox = [*(seen[:2] * size), *((seen[2:] - seen[:2]) * size)]
    assert coco_item(path, size, bbox=bbox).boxes[0][1] == pytest.approx(seen)


def test_a_stated_size_may_be_scaled_or_missing_but_not_of_another_shape(tmp_path):
    save_marked(path := tmp_path / "a.png")
    for size, bbox in (((400, 200), [40, 20, 80, 60]), ((0, None), [20, 10, 40, 30])):
        assert coco_item(path, size, bbox=bbox).boxes[0][1] == pytest.approx([0.1, 0.1, 0.3, 0.4])
    with pytest.raises(InputError, match=r"a.json: the boxes were drawn on 100x200 pixels, but a.png is 200x100"):
        coco_item(path, (100, 200))


@pytest.mark.parametrize(("degrees", "reach"), [(0, (20, 15)), (90, (15, 20)), (180, (20, 15)), (315, (24.75, 24.75))])
def test_a_turned_box_is_read_as_the_upright_one_round_it(tmp_path, degrees, reach):
    save_marked(path := tmp_path / "a.png")
    ((_, box),) = coco_item(path, (200, 100), attributes={"rotation": degrees}).boxes
    assert box * [200, 100, 200, 100] == pytest.approx(
        [*np.subtract((40, 25), reach), *np.add((40, 25), reach)], abs=0.01
    )


@pytest.mark.parametrize("size", ["<size><width>0</width><height>0</height></size>", ""])
def test_voc_without_a_size_takes_its_pictures(tmp_path, size):
    save_marked(tmp_path / "a.png")
    box = "<bndbox><xmin>20</xmin><ymin>10</ymin><xmax>60</xmax><ymax>40</ymax></bndbox>"
    turn = "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>"
    objects = "".join(f"<object><name>hook</name>{box}{more}</object>" for more in ("", turn))
    (tmp_path / "a.xml").write_text(f"<annotation>{size}{objects}</annotation>")
    boxes = np.array([box for _, box in voc.read(tmp_path / "a.xml", tmp_path / "a.png")])
    assert boxes == pytest.approx(np.array([[0.1, 0.1, 0.3, 0.4], [0.125, 0.05, 0.275, 0.45]]))


def test_a_crowd_is_neither_an_object_nor_background_but_a_painted_mask_is_an_object(tmp_path):
    document = json.loads((path := write_set(tmp_path, "coco") / "labels.json").read_text())
    document["annotations"][0] |= {"iscrowd": 1, "segmentation": {}, "attributes": {"occluded": False}}
    document["annotations"][1] |= {"iscrowd": 1}
    path.write_text(json.dumps(document))
    data = open_data(tmp_path)
    painted, crowded, *_ = data.load("train", data.new_card("mobilenetv4"))
    assert [name for name, _ in painted.boxes] == ["needle_driver"] and painted.labelled == {"needle_driver", "mesh"}
    assert [name for name, _ in crowded.boxes] == ["mesh"] and crowded.labelled == {"mesh"}


def test_a_damaged_picture_is_named_even_after_ultralytics_is_imported(tmp_path):
    import graphkb.models.ultralytics_parts  # noqa: F401

    (write_set(tmp_path, "masks") / "masks/case0_0001.png").write_bytes(b"not a picture")
    with pytest.raises(InputError, match=r"case0_0001.png: cannot identify"):
        open_data(tmp_path)
