import json
import pickle

import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from graphkb.cli import app
from graphkb.errors import InputError
from graphkb.models.predictor import Predictor
from graphkb.models.training.detector import train
from graphkb.models.training.detector.learner import Recipe
from graphkb.models.training.labels import label_files
from graphkb.models.training.labels.own_data import open_data

torch = pytest.importorskip("torch")  # after graphkb.models, which sets up its environment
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
    ((name, box),) = label_files.yolo_boxes(tmp_path / "row.txt", label_files.class_names(tmp_path / "data.yaml"))
    assert (name, box.tolist()) == ("no", [0.4, 0, 0.6, 1])


def test_an_operation_on_both_sides_is_warned_of(tmp_path, caplog):
    write_set(tmp_path, "yolo")
    for folder, name in (("images", "case1_0004.png"), ("labels", "case1_0004.txt")):
        (tmp_path / folder / "val").mkdir()
        (tmp_path / folder / name).rename(tmp_path / folder / "val" / name)
    data = open_data(tmp_path)
    assert len(data.load("validation", data.new_card("mobilenetv4"))) == 1
    assert "both sides of the split, so the figures will flatter the model: case1." in caplog.text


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


def test_masks_with_no_instruments_train_and_run(tmp_path):
    data = open_data(write_set(tmp_path / "data", "masks"))
    detector = train.train(data, tmp_path / "model", Recipe(images=2, batch=2, start_from="fast"), "cpu")
    assert detector.card.organs == ["mesh", "needle_driver"] and "Non-commercial" in detector.card.licence
    from graphkb.models.backends import TorchBackend

    _, scores, classes = TorchBackend(tmp_path / "model", None, "cpu")(np.zeros((1, 256, 448, 3), np.uint8))
    assert classes[scores > 0].tolist() == [0, 1]


def test_from_a_users_vocabulary_to_an_answered_question(kb, tmp_path):
    data, model, frames = write_set(tmp_path / "data", "yolo", 12), tmp_path / "model", tmp_path / "frames"
    options = ["-o", model, "--start-from", "fast", "--images", 400, "--batch", 4, "--anatomy", "mesh"]
    CliRunner().invoke(app, ["train", "detector", *map(str, [data, *options])], catch_exceptions=False)
    scoring = ["eval", "detector", data, "--model", model, "--split", "validation", "-o", model, "--json"]
    report = json.loads(CliRunner().invoke(app, list(map(str, scoring)), catch_exceptions=False).stdout)
    assert min(report["groups"].values()) > 0.8 and np.trace(report["confusion"]) >= 15
    assert {path.name for path in model.glob("*.png")} == {"losses.png", "confusion.png", "f1.png"}
    frames.mkdir()
    for second in range(3):
        Image.fromarray(picture(300 + second)[0]).save(frames / f"{second}.png")
    (run,) = kb.ingest(frames, model=model, stills=True)
    assert "actions" not in run.covers
    assert [kb.ask("Is the mesh visible?", time=second).answer for second in range(3)] == [False, True, True]
    assert kb.ask("What is left of the mesh?", time=1).answer == "needle_driver"
    assert kb.ask("What is the needle driver doing?", time=1).status == "cannot_answer"


def test_an_ultralytics_checkpoint_gives_its_own_boxes(kb, tmp_path):
    from ultralytics import YOLO
    from ultralytics.nn.tasks import DetectionModel

    torch.manual_seed(0)
    network = DetectionModel("yolo11n.yaml", nc=2, verbose=False)
    network.names, image = {0: "GB", 1: "Needle Driver"}, picture(1)[0]
    for _ in range(60):  # settles the batch norms, or every score would be the bias
        network(torch.rand(2, 3, 64, 64))
    for level in network.model[-1].cv3:
        level[-1].bias.data.fill_(-3)
    torch.save(
        {"model": network.eval(), "train_args": {"imgsz": WIDTH, "task": "detect"}}, path := tmp_path / "best.pt"
    )
    (found,) = Predictor(path, "cpu").predict([image], 0.02)
    best = YOLO(path).predict(Image.fromarray(image), conf=0.02, verbose=False)[0].boxes
    assert (*found.objects[0].box, found.objects[0].score) == pytest.approx(
        [*best.xyxyn[0].tolist(), float(best.conf[0])], abs=1e-3
    )
    assert [item.name for item in found.objects].count("gallbladder") <= 1 < len(found.objects)
    Image.fromarray(image).save(tmp_path / "0.png")
    assert kb.ingest(tmp_path / "0.png", model=path)[0].names == ["needle_driver", "gallbladder"]


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"model": Payload()}, tmp_path / "zipped.pt")
    (tmp_path / "plain.pt").write_bytes(pickle.dumps(Payload()))
    for name, message in (("zipped.pt", "safely"), ("plain.pt", "safely"), ("yolo11n.pt", "does not exist")):
        with pytest.raises(InputError, match=message):
            Predictor(tmp_path / name, "cpu")
    assert not (tmp_path / "ran").exists()
