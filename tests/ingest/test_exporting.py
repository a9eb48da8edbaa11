import io
import json
import shutil
from dataclasses import asdict
from functools import partial

import pytest
from PIL import Image
from recorders import moving, record, steady

from graphkb.errors import InputError, NotFoundError
from graphkb.ingest.formats import scenes


def label(kb, tmp_path, times, video="a", source="lab", media=None):
    objects = [{"id": 0, "name": "hook", "box": [0, 0, 0.5, 0.5]}]
    records = ({"video": video, "source": source, "time": time, "objects": objects, "relations": []} for time in times)
    (tmp_path / "labels.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    kb.import_files("scenes", tmp_path / "labels.jsonl")
    if media:
        kb.import_files("media", media, video)


def hide(kb, tmp_path, rows):
    (tmp_path / "hidden.csv").write_text(f"video,start,end\n{rows}\n")
    kb.import_files("out-of-body", tmp_path / "hidden.csv")


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def case(kb, tmp_path):
    video = record(tmp_path / "case.mp4", steady(4))
    label(kb, tmp_path, range(4), media=video)
    return video


def test_an_export_replaces_only_an_export_of_its_kind(kb, tmp_path, case):
    formats = ("scenes", "events", "coco", "store")
    for format in formats * 2:
        kb.export(format, tmp_path / format)
    for format in formats:
        for other in [case, *(tmp_path / name for name in formats if name != format)]:
            before = other.read_bytes()
            with pytest.raises(InputError, match="not an earlier export"):
                kb.export(format, other)
            assert other.read_bytes() == before


def test_a_failed_export_leaves_the_earlier_one(kb, tmp_path, case, monkeypatch):
    kb.export("scenes", tmp_path / "out")
    before = (tmp_path / "out").read_bytes()

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(scenes, "to_record", full)
    with pytest.raises(InputError, match=r"disk at .* is full"):
        kb.export("scenes", tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == before


def test_every_export_is_private_and_takes_a_long_id(kb, tmp_path):
    label(kb, tmp_path, range(2), "胆" * 100, media=record(tmp_path / "a.mp4", steady(2)))
    for format in ("pictures", "ssg-vqa", "scenes", "events", "coco") * 2:
        kb.export(format, tmp_path / "out" / format)
    kb.questions(tmp_path / "out" / "questions")
    written = [tmp_path / "out", *(tmp_path / "out").rglob("*")]
    assert {".jpg", ".json", ".txt"} < {path.suffix for path in written}
    assert [path for path in written if path.stat().st_mode & 0o077] == []


def test_withheld_pictures_leave_a_folder_and_nothing_else_does(kb, tmp_path, case):
    out = tmp_path / "out"
    label(kb, tmp_path, [0.5, 1.5, 1.99, 2.5, 3.5], source="dense")
    label(kb, tmp_path, range(4), "twin", media=case)
    kb.export("pictures", out, source="lab")
    kb.export("pictures", out, "a", source="dense")
    Image.new("RGB", (8, 8)).save(out / "a" / "000002.250.jpg")
    hide(kb, tmp_path, "a,2,3")
    kb.export("pictures", out, "a", source="lab")
    kept = ["000000.jpg", "000001.jpg", "000003.jpg"]
    assert names(out / "twin") == kept
    assert names(out / "a") == sorted([*kept, "000000.500.jpg", "000001.500.jpg", "000002.250.jpg", "000003.500.jpg"])
    listed = json.loads("".join(kb.export_text("coco", "twin")))["images"]
    assert [image["file_name"] for image in listed] == [f"twin/{name}" for name in kept]


def test_pictures_never_replace_a_users_own(kb, tmp_path, case):
    (tmp_path / "a").mkdir()
    Image.new("RGB", (8, 8)).save(tmp_path / "a" / "000002.jpg")
    with pytest.raises(InputError, match="not an earlier export"):
        kb.export("pictures", tmp_path)
    assert names(tmp_path / "a") == ["000002.jpg"]


def test_labels_past_the_end_have_no_pictures(kb, tmp_path, caplog):
    label(kb, tmp_path, range(3), media=record(tmp_path / "a.mp4", steady(2)))
    label(kb, tmp_path, range(3), "labels alone")
    kb.export("pictures", tmp_path / "out")
    assert "have no media: 1" in caplog.text
    assert names(tmp_path / "out" / "a") == ["000000.jpg", "000001.jpg"] and "no picture at 00:02" in caplog.text


@pytest.mark.parametrize("kind", ["one clock", "two clocks", "images"])
def test_coco_has_each_pictures_own_size(kb, tmp_path, kind):
    sizes, media = [(160, 90), (96, 64), (160, 90)], tmp_path / "a.ts"
    if kind == "images":
        (media := tmp_path / "frames").mkdir()
    for time, size in enumerate(sizes):
        if kind == "images":
            Image.fromarray(moving(0, size)).save(media / f"{time}.png")
        else:
            start = 1 + time * (kind == "one clock")
            with media.open("ab") as file:
                file.write(
                    record(tmp_path / "part.ts", steady(1), partial(moving, size=size), start=start).read_bytes()
                )
    label(kb, tmp_path, range(3), media=media)
    kb.export("pictures", tmp_path / "out")
    document = json.loads("".join(kb.export_text("coco")))
    assert [(image["width"], image["height"]) for image in document["images"]] == sizes
    assert [Image.open(tmp_path / "out" / image["file_name"]).size for image in document["images"]] == sizes
    assert [row["bbox"][2:] for row in document["annotations"]] == [[width / 2, height / 2] for width, height in sizes]


def test_pictures_come_from_whichever_copy_is_left(kb, tmp_path, case):
    content = kb.videos()[0].parts[0].hash
    released = asdict(kb.store.media.get(content))
    del released["copies"]
    kb.store.media._file(content).write_text(json.dumps(released))
    for name in ("gone", "changed"):
        kb.import_files("media", shutil.copy(case, tmp_path / f"{name}.mp4"))
    (tmp_path / "gone.mp4").unlink()
    record(tmp_path / "changed.mp4", steady(1), partial(moving, size=(32, 32)))
    case.touch()
    assert Image.open(io.BytesIO(kb.picture("a", 1))).size == (160, 90)
    case.unlink()
    with pytest.raises(NotFoundError, match="import media"):
        kb.picture("a", 1)


@pytest.mark.parametrize("format", ["scenes", "events", "out-of-body", "coco", "ssg-vqa", "pictures"])
def test_an_export_gives_way_until_it_is_edited(kb, tmp_path, case, format):
    out = tmp_path / "out"
    kb.export(format, out)
    label(kb, tmp_path, range(5))
    kb.export(format, out)
    edited = out if out.is_file() else min(out.glob("*/*"))
    edited.write_bytes(mine := edited.read_bytes() + b"\n")
    with pytest.raises(InputError, match="unchanged"):
        kb.export(format, out)
    assert edited.read_bytes() == mine


def test_withheld_pictures_of_a_deleted_id_go_too(kb, tmp_path, case, caplog):
    kb.export("pictures", out := tmp_path / "out")
    (out / "older").mkdir()
    (out / "older" / "000000.jpg").write_bytes((out / "a" / "000000.jpg").read_bytes() + b"\0")
    kb.delete("a")
    label(kb, tmp_path, range(4), "b", media=case)
    hide(kb, tmp_path, "b,0,2")
    kb.export("pictures", out)
    assert names(out / "a") == names(out / "b") == ["000002.jpg", "000003.jpg"]
    assert f"no stored video has the id: {out / 'older'}." in caplog.text


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_hidden_image_is_withheld_from_any_folder(kb, tmp_path, is_listed):
    (frames := tmp_path / "frames").mkdir()
    for number in range(5):
        Image.new("RGB", (8, 8), (50 * number, 9, 9)).save(frames / f"{number}.png")
    kb.import_files("media", frames, "a")
    kb.import_files("media", frames, "early", fps=2)
    label(kb, tmp_path, [0.5], "early")
    hide(kb, tmp_path, "a,0,2")
    (frames / "4.png").unlink()
    if is_listed:
        kb.delete("a")
    else:
        shutil.rmtree(kb.store.media.home / "images")
    label(kb, tmp_path, range(4), "late", media=frames)
    for video, time in (("early", 0.5), ("late", 1)):
        with pytest.raises(NotFoundError, match="withheld"):
            kb.picture(video, time)
    kb.export("pictures", tmp_path / "out", "late")
    assert names(tmp_path / "out" / "late") == ["000002.jpg", "000003.jpg"]
