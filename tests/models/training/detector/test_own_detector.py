import json
import pickle

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from graphkb.cli import app
from graphkb.errors import InputError
from graphkb.models.predictor import Predictor
from graphkb.models.training.detector import train
from graphkb.models.training.detector.learner import Recipe
from graphkb.models.training.labels.own_data import open_data

from labelled_pictures import WIDTH, picture, write_set

torch = pytest.importorskip("torch")  # after graphkb.models, which sets up its environment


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
    assert [item.name for item in found.objects].count("gb") <= 1 < len(found.objects)
    Image.fromarray(image).save(tmp_path / "0.png")
    assert kb.ingest(tmp_path / "0.png", model=path)[0].names == ["needle_driver", "gb"]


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
