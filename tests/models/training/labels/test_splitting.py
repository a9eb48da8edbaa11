import json
import random
import shutil
from uuid import UUID

import pytest
from PIL import Image

from graphkb.errors import InputError
from graphkb.models.training.labels.own_data import open_data

from labelled_pictures import write_set

CASES = {"train": {"case2"}, "validation": {"case0"}, "test": {"case1"}}


def operations(root):
    splits = open_data(root).splits
    return {split: {item.operation for item in splits[split]} for split in CASES}


def write_yolo(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8), tuple(random.Random(name).randbytes(3))).save(root / f"{name}.png")
        (root / f"{name}.txt").write_text("0 0.5 0.5 0.2 0.2")
    (root / "classes.txt").write_text("hook")
    return root


def write_list(path, case, form="./images/{}.png"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(form.format(f"case{case}_{3 * case + i:04d}") + "\r\n" for i in range(3)), "utf-8-sig")


@pytest.mark.parametrize("form", ["./images/{}.png", "data/images/{}.png", "/old/set/images/{}.png", "C:\\set\\{}.png"])
@pytest.mark.parametrize("train", ["train: c.txt", "train: [c.txt]", "train: images", ""])
def test_a_data_files_lists_are_the_split(tmp_path, form, train):
    with (write_set(tmp_path, "yolo") / "data.yaml").open("a") as file:
        file.write(f"\npath: /old/test_set\n{train}\nval: a.txt\ntest: b.txt")
    for case, name in enumerate("abc"):
        write_list(tmp_path / f"{name}.txt", case, form)
    assert operations(tmp_path) == CASES


@pytest.mark.parametrize("layout", ["yolo", "voc", "coco", "masks"])
def test_lists_named_for_a_split_count_in_every_layout(tmp_path, layout):
    write_set(tmp_path, layout)
    write_list(tmp_path / "ImageSets/Main/val.txt", 0, "{}")
    write_list(tmp_path / "ImageSets/Main/Test.txt", 1, "{}")
    assert operations(tmp_path) == CASES


def test_a_data_files_folders_are_the_split_and_the_rest_is_left_out(tmp_path):
    write_yolo(tmp_path, [f"{folder}/{frame}" for folder in "abcde" for frame in range(2)])
    (tmp_path / "mine.yml").write_text("names: [hook]\ntrain: [a, ../b]\nval: c/\ntest: /old/d")
    assert operations(tmp_path) == {"train": {"a", "b"}, "validation": {"c"}, "test": {"d"}}


@pytest.mark.parametrize(
    "settings",
    ["", "train: train\nval: TestSet", "train: [train, TestSet]", "train: train\nval: train\ntest: gone/test"],
)
def test_a_folder_named_test_is_never_trained_or_tuned_on(tmp_path, settings):
    root = tmp_path / "train_test_split"
    write_yolo(root, ["train/case1_1", "train/case2_1", "TestSet/case3_1"])
    for suffix in ("png", "txt"):
        shutil.copy(root / f"TestSet/case3_1.{suffix}", root / "train")
    (root / "data.yaml").write_text(f"names: [hook]\n{settings}")
    found = [{name.split("/")[-1] for name in names} for names in operations(tmp_path).values()]
    assert found == [{"case1"}, {"case2"}, {"case3"}]


def test_a_coco_file_named_test_overrules_one_that_has_everything(tmp_path):
    document = json.loads((write_set(tmp_path, "coco") / "labels.json").read_text())
    for name, images in (("val", document["images"][:3]), ("instances_test2024", document["images"][3:6])):
        (tmp_path / f"{name}.json").write_text(json.dumps(document | {"images": images, "annotations": []}))
    assert operations(tmp_path) == CASES
    assert open_data(tmp_path).counts == {"needle_driver": 9, "mesh": 6}


@pytest.mark.parametrize(
    ("text", "message"), [(None, "`test` is held.txt"), ("\ncase1", "line 2: there is no picture")]
)
def test_a_test_list_that_cannot_be_followed_is_refused(tmp_path, text, message):
    (write_set(tmp_path, "yolo") / "data.yaml").write_text("names: [a, b]\ntest: held.txt")
    if text:
        (tmp_path / "held.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        open_data(tmp_path)


def test_an_operation_on_both_sides_is_warned_of(tmp_path, caplog):
    write_set(tmp_path, "yolo")
    for folder, name in (("images", "case1_0004.png"), ("labels", "case1_0004.txt")):
        (tmp_path / folder / "val").mkdir()
        (tmp_path / folder / name).rename(tmp_path / folder / "val" / name)
    data = open_data(tmp_path)
    assert len(data.load("validation", data.new_card("mobilenetv4"))) == 1
    assert "both sides of the split, so the figures will flatter the model: case1." in caplog.text


@pytest.mark.parametrize(
    ("form", "operation"),
    [
        ("{hash:.8}-case{case}_{frame:06d}", "case{}"),
        ("{hash:.8}__case{case}_{frame:06d}", "case{}"),
        ("{case}{frame}345678-case{case}_{frame}", "case{}"),
        ("train/case{case}_{frame}_jpg.rf.{hash}", "case{}"),
        ("train/{hash:.8}-case{case}_mp4-{frame}_png_jpg.rf.{hash}", "case{}_mp4"),
        ("task{case}/obj_train_data/frame_{frame:06d}", "task{}"),
        ("case{case}_frame_{frame}_endo", "case{}"),
        ("2024010{case}-{frame}", "2024010{}"),
        ("case0{case}_00-0{frame}-02", "case0{}"),
        ("case_0{case}_00_0{frame}_02.500", "case_0{}"),
        ("case{case}_0h0{frame}m02s120", "case{}"),
        ("case{case}_0{frame}-02", "case{}"),
        ("case{case}_{frame}.5", "case{}"),
        ("2024-01-0{case}_00001{frame}", "2024-01-0{}"),
    ],
)
def test_what_a_labelling_tool_adds_to_a_name_is_not_an_operation(tmp_path, form, operation):
    chance = random.Random(0)
    names = [form.format(hash=chance.randbytes(16).hex(), case=case, frame=i) for case in (1, 2) for i in range(3)]
    splits = open_data(write_yolo(tmp_path, names)).splits
    for case, split in enumerate(("train", "validation"), 1):
        assert [item.operation for item in splits[split]] == [operation.format(case)] * 3


@pytest.mark.parametrize("form", ["{uuid}", "{uuid.hex:.8}-frame_{0:06d}", "frame_00000{half}_{0}", "snap-12h3{0}m15s"])
def test_names_that_tell_no_operation_need_a_stated_split(tmp_path, form, caplog):
    names = [form.format(i, half=i // 2, uuid=UUID(bytes=random.Random(i).randbytes(16))) for i in range(8)]
    with pytest.raises(InputError, match="do not tell one operation from another"):
        open_data(write_yolo(tmp_path, names))
    (tmp_path / "val.txt").write_text(names[0])
    assert len(open_data(tmp_path).splits["train"]) == 7 and "do not tell operations apart" in caplog.text


def test_endoscapes_release_gives_each_boxed_picture_once(tmp_path):
    root = tmp_path / "endoscapes"
    folders = {"train": [1, 2], "val": [121], "test": [162], "train_seg": [2], "val_seg": [121], "12_5/train_0": [1]}
    for name, videos in folders.items():
        (root / name).mkdir(parents=True)
        images = [
            {"id": 100 * v + f, "file_name": f"{v}_{f}.jpg", "width": 8, "height": 8}
            for v in videos
            for f in (0, 25, 50)
        ]
        for image in images:
            Image.new("RGB", (8, 8)).save(root / name / image["file_name"])
        rows = [{"image_id": 100 * v, "category_id": 5, "bbox": [1, 1, 4 + ("seg" in name), 4]} for v in videos]
        document = {"annotations": rows, "categories": [{"id": 5, "name": "gallbladder"}]}
        files = {"coco": images[::3]} | ({} if "seg" in name else {"ds_coco": images, "coco_vid": images})
        for kind, listed in files.items():
            (root / name / f"annotation_{kind}.json").write_text(json.dumps(document | {"images": listed}))
    (root / "test_vids.txt").write_text("1.62e+02")
    assert operations(root) == {"train": {"1", "2"}, "validation": {"121"}, "test": {"162"}}
    for given in (root, tmp_path):
        items = open_data(given).splits.everything()
        assert [[box[2] for _, box in item.boxes] for item in items] == [[5 / 8]] * 4


def test_what_lies_beside_a_train_folder_is_not_trained_on(tmp_path, caplog):
    folders = ("train", "val", "holdout", "eval")
    write_yolo(tmp_path, [f"images/{name}/case{case}_1" for case, name in enumerate(folders)])
    assert [item.operation for item in open_data(tmp_path).splits.everything()] == ["case1", "case0"]
    assert "2 pictures" in caplog.text
