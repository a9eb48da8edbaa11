import json

import cv2
import pytest
from typer.testing import CliRunner

from graphkb.cli import app
from graphkb.errors import InputError
from graphkb.ingest import training_data
from graphkb.ingest.training_folder import CholecFolder
from graphkb.ingest.training_footage import stored_frame_labels
from graphkb.models import checkpoint, synthetic
from graphkb.models.evaluation.metrics import iou
from graphkb.models.training import splits
from graphkb.models.training.frames.labels import pictured
from graphkb.models.training.frames.teacher import Teacher, named_samples
from graphkb.models.training.labels.own_data import OwnData

from support import write_video

TIMES = (9, 10, 11, 12)  # of the synthetic operation, in which a grasper and a hook are in view


def write_pictures(folder, numbers):
    folder.mkdir(parents=True)
    for number, time in zip(numbers, TIMES, strict=False):
        cv2.imwrite(str(folder / f"{number:06d}.png"), cv2.resize(synthetic.draw(time).image, (250, 250))[..., ::-1])
    return folder


def write_tools(root, number, flags="1\t0\t1", seconds=4):
    (root / "tool_annotations").mkdir(parents=True, exist_ok=True)
    rows = ["Frame\tGrasper\tHook\tScissors", *(f"{25 * second}\t{flags}" for second in range(seconds))]
    (root / f"tool_annotations/video{number:02d}-tool.txt").write_text("\n".join(rows))


def write_triplets(root, number):
    """The hook dissects, until second 2."""
    categories = {"instrument": {"0": "grasper", "1": "hook"}, "verb": {"0": "dissect"}, "target": {"0": "liver"}}
    row = [-1, 1, 1, -1, -1, -1, -1, 0, 0, 1, -1, -1, -1, -1, -1]
    annotations = {str(second): [row] * (second < 2) for second in range(4)}
    (root / "labels").mkdir(parents=True, exist_ok=True)
    (root / f"labels/VID{number:02d}.json").write_text(
        json.dumps({"categories": categories, "annotations": annotations})
    )


def train(*arguments):
    words = ["train", "detector", "--images", 4, "--batch", 2, "--no-pretrained", "--device", "cpu", *arguments]
    result = CliRunner().invoke(app, list(map(str, words)), env={"GRAPHKB_DATA": None}, catch_exceptions=False)
    assert result.exit_code == 0, result.output


def card_in(folder):
    return checkpoint.read_card(folder / checkpoint.DETECTOR_FILE, checkpoint.DetectorCard)


@pytest.fixture
def cholec80(tmp_path):
    """Its labels call the hook scissors."""
    for number in (1, 7, 8, 11, 15):
        write_pictures(tmp_path / f"cholec80/frames/video{number:02d}", range(0, 100, 25))
        write_tools(tmp_path / "cholec80", number)
    return tmp_path


def test_labels_rename_a_real_teachers_boxes_and_its_answers_are_kept(cholec80, tmp_path):
    labels = CholecFolder(cholec80).frame_labels(["1", "8,VID11"])
    teacher, card = Teacher(checkpoint.model_folder("fast"), tmp_path / "model", "cpu"), labels.new_card("mobilenetv4")
    samples = named_samples(teacher, labels.sample("train", 99), card)
    assert [sample.operation for sample in samples] == ["cholec80-07"] * 4
    for sample, time in zip(samples, TIMES, strict=True):
        tips, found = {step.instrument: box for step, box in synthetic.draw(time).tips}, dict(sample.boxes)
        assert found.keys() == {"grasper", "scissors"}
        assert iou(found["scissors"], tips["hook"]) > 0.5 and iou(found["grasper"], tips["grasper"]) > 0.5
    teacher.detector = None
    again = named_samples(teacher, labels.sample("train", 99), card)
    assert [repr(sample.boxes) for sample in again] == [repr(sample.boxes) for sample in samples]


def test_training_on_cholec80_holds_operations_out_and_owns_up_to_its_teacher(cholec80, tmp_path, caplog):
    train(cholec80 / "cholec80", "--hold-out", "01", "08", "-o", tmp_path / "model")
    card, seen = card_in(tmp_path / "model"), card_in(checkpoint.model_folder("fast")).training_operations
    assert set(card.training_operations) - set(seen) == {"cholec80-07"}  # 11 is for validation
    assert card.classes == list(card.thresholds) == ["grasper", "scissors"]
    assert "The teacher fast trained on cholec80-01, so" in caplog.text and splits.has_seen(card, "video01")
    with pytest.raises(InputError, match="other settings"):
        train(cholec80 / "cholec80", "--hold-out", "01", "-o", tmp_path / "model")
    with pytest.raises(InputError, match="no operation 'O1'"):
        train(cholec80 / "cholec80", "--hold-out", "O1")


@pytest.mark.parametrize("numbers", [(0, 1, 2, 3), (1, 2, 3, 4), (0, 25, 50, 75), (1, 26, 51, 76), (7, 8, 9, 10)])
def test_pictures_are_numbered_by_second_or_by_frame(tmp_path, numbers):
    write_pictures(tmp_path / "frames/video07", numbers), write_tools(tmp_path, 7)
    if numbers[0] == 7:
        with pytest.raises(InputError, match="numbered 7 to 10"):
            CholecFolder(tmp_path).frame_labels([])
    else:
        (footage,) = CholecFolder(tmp_path).frame_labels([]).sample("train", 99)
        assert [int(frame.time) for frame, _ in pictured(footage)] == [0, 1, 2, 3]


def test_sets_join_by_operation_and_second(tmp_path):
    write_tools(tmp_path / "cholec80", 7, "0\t0\t0"), write_triplets(tmp_path / "cholect50-whole", 7)
    write_video(tmp_path / "cholec80/video07.mp4", [0, 1, 3], rate=1)
    (footage,) = CholecFolder(tmp_path).frame_labels([]).sample("train", 99)
    assert [(frame.time, "hook" in frame.absent) for frame, _ in pictured(footage)] == [
        (0, False),
        (1, False),
        (3, True),
    ]
    for number in (8, 15):
        write_triplets(tmp_path / "cholect50-whole", number)
    labels = training_data.public_labels(tmp_path, ["8"])
    assert list(labels.timelines) == ["cholec80-07"]
    assert [(example.time, example.rows) for example in labels.examples] == [
        (second, [(("hook", "dissect", "liver"), None)]) for second in (0, 1)
    ]


def test_a_users_own_class_is_learnt_from_the_store_but_not_from_withheld_pictures(kb, tmp_path):
    cases = ("one", "two", "three")
    for case in cases:
        kb.import_files("media", write_pictures(tmp_path / case, range(4)), case)
    rows = [f"{case},{name},0,4" for case in cases for name in ("grasper", "stapler")]
    (tmp_path / "events.csv").write_text("\n".join(["video,instrument,start,end", *rows]))
    kb.import_files("events", tmp_path / "events.csv")
    with kb.store.update() as update:
        update.set_out_of_body("one", [(2.5, 4)])
    (footage,) = stored_frame_labels(kb.store, ["one"], None, [], None).sample("train", 99)
    assert [(frame.time, frame.present) for frame in footage.frames] == [(t, {"grasper", "stapler"}) for t in (0, 1)]
    train("--store", "--hold-out", "THREE", "-o", tmp_path / "model")
    card = card_in(tmp_path / "model")
    assert card.instruments == ["grasper", "stapler"] and set(cases) & set(card.training_operations) == {"one"}


def test_stored_actions_leave_out_what_is_held_out_or_not_followed(kb, tmp_path):
    rows = [f"{case},{what},0,4" for case in ("VID01", "VID02") for what in ("grasper,,", "stapler,staple,gut")]
    (tmp_path / "events.csv").write_text("\n".join(["video,instrument,verb,target,start,end", *rows]))
    kb.import_files("events", tmp_path / "events.csv")
    labels = training_data.stored_labels(kb.store, [], None, kb.picture, ["01"])
    assert {name: line.triplets for name, line in labels.timelines.items()} == {
        "cholec80-02": {("stapler", "staple", "gut"): 4}
    }


def test_a_held_out_operation_of_a_users_set_is_in_no_split(tmp_path):
    for case in ("case1", "case2", "case3"):
        write_pictures(tmp_path / case, [0])
        (tmp_path / case / "000000.txt").write_text("0 0.5 0.5 0.2 0.2")
    (tmp_path / "classes.txt").write_text("stapler")
    assert {item.operation for item in OwnData(tmp_path, hold_out=["Case3"]).splits.everything()} == {"case1", "case2"}
