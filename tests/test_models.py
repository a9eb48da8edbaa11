import json

import cv2
import numpy as np
import pytest

from graphkb.errors import InputError
from graphkb.models import checkpoint, splits, synthetic
from graphkb.models.augment import View
from graphkb.models.backends import OpenVinoBackend, TorchBackend
from graphkb.models.detector import datasets, evaluate, train
from graphkb.models.detector.decode import INSTRUMENT_SLOTS, decode
from graphkb.models.detector.network import Detector
from graphkb.models.metrics import Matches
from graphkb.models.predictor import Predictor
from graphkb.models.relations import files

from support import cli

torch = pytest.importorskip("torch")  # after graphkb.models, which sets up its environment
FAST = checkpoint.model_folder("fast")
CARD = checkpoint.read_card(FAST / checkpoint.DETECTOR_FILE, checkpoint.DetectorCard)
RELATIONS = files.find(FAST)


def pictures(*times):
    return np.stack([cv2.resize(synthetic.draw(time).image, (CARD.width, CARD.height)) for time in times])


def assert_same_findings(ours, theirs, tolerance):
    sure = theirs[1] > 0.3
    assert sure.sum() >= 10
    for position, (one, other) in enumerate(zip(ours, theirs, strict=True)):
        kept = sure if position < 3 else sure[:, :INSTRUMENT_SLOTS]
        assert one[kept] == pytest.approx(other[kept], abs=tolerance)


def test_openvino_agrees_with_torch_alone_or_in_a_batch():
    images, compiled = pictures(10, 18), OpenVinoBackend(FAST, RELATIONS, CARD)
    expected = TorchBackend(FAST, RELATIONS, "cpu")(images)
    alone = [np.concatenate(parts) for parts in zip(compiled(images[:1]), compiled(images[1:]), strict=True)]
    assert_same_findings(alone, expected, 1e-3)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_at_half_precision_agrees_with_the_cpu():
    images = pictures(10, 18)
    assert_same_findings(
        TorchBackend(FAST, RELATIONS, "cuda")(images), TorchBackend(FAST, RELATIONS, "cpu")(images), 0.04
    )


def test_blank_pictures_have_no_objects():
    predictor = Predictor()
    noise = np.random.default_rng(0).integers(0, 256, (CARD.height, CARD.width, 3), np.uint8)
    for image in (noise * 0, noise * 0 + 255, noise):
        assert predictor.predict([image])[0].objects == []


@pytest.mark.parametrize("backbone", ["mobilenetv3", "dinov2"])
def test_other_backbones_fit_the_same_heads(backbone):
    detector = Detector(CARD.model_copy(update={"backbone": backbone})).eval()
    with torch.no_grad():
        found = decode(detector, detector(torch.from_numpy(pictures(10))))
    assert found.boxes.shape == (1, INSTRUMENT_SLOTS + 8, 4)


def test_the_shipped_detector_never_saw_a_held_out_operation():
    assert {splits.split_of(operation) for operation in CARD.training_operations} == {"train"}
    assert splits.cholec80(15) not in CARD.training_operations
    assert splits.m2cai16(7) == splits.cholec80(73) and splits.split_of(splits.m2cai16(7)) == "test"
    assert splits.endoscapes(4) == splits.m2cai16(5)


@pytest.mark.parametrize("seed", range(5))
def test_a_box_follows_its_picture(seed):
    image = np.zeros((288, 512), np.uint8)
    cv2.ellipse(image, (220, 130), (60, 30), 0, 0, 360, 255, -1)
    view = View(np.random.default_rng(seed), (448, 256), (320, 256), 1.0)
    x, y, width, height = cv2.boundingRect(view.picture(image))
    box, _ = view.box(np.array([160 / 512, 100 / 288, 280 / 512, 160 / 288]))
    assert box * [320, 256, 320, 256] == pytest.approx([x, y, x + width, y + height], abs=7)


def test_average_precision_ranks_across_frames_and_matches_once():
    box, elsewhere = np.array([0, 0, 0.5, 0.5]), np.array([0.5, 0.5, 1, 1])
    matches = Matches()
    matches.add([("a", 0.3, box), ("b", 0.9, elsewhere)], [("a", box), ("b", box)])
    matches.add([("a", 0.9, box), ("a", 0.8, box)], [("a", box)])
    assert matches.scores() == {"a": (2, pytest.approx(5 / 6, abs=0.01)), "b": (1, 0)}


def test_training_end_to_end(tmp_path):
    """On three drawn frames laid out as m2cai16 is."""
    root, output = tmp_path / "data/m2cai16", tmp_path / "model"
    for folder in ("JPEGImages", "Annotations"):
        (root / folder).mkdir(parents=True)
    for name in ("v01_000001", "v07_000001", "v09_000001"):
        cv2.imwrite(str(root / f"JPEGImages/{name}.jpg"), synthetic.draw(10).image)
        box = "<xmin>10</xmin><ymin>20</ymin><xmax>50</xmax><ymax>40</ymax>"
        (root / f"Annotations/{name}.xml").write_text(
            "<annotation><size><width>100</width><height>50</height></size>"
            f"<object><name>SpecimenBag</name><bndbox>{box}</bndbox></object></annotation>"
        )
    sets = datasets.PublicSets(root.parent)
    ((name, box),) = sets.load("test", CARD)[0].boxes
    assert (name, box.tolist()) == ("specimen_bag", [0.1, 0.4, 0.5, 0.8])
    recipe = train.Recipe(images=8, batch=4, pretrained=False)
    detector = train.train(sets, output, recipe, "cpu")
    assert detector.card.training_operations == [splits.m2cai16(1)]
    digest = checkpoint.digest(output / checkpoint.DETECTOR_FILE)
    train.train(sets, output, recipe, "cpu")
    assert checkpoint.digest(output / checkpoint.DETECTOR_FILE) == digest
    with pytest.raises(InputError, match="other settings"):
        train.train(sets, output, train.Recipe(images=12, batch=4, pretrained=False), "cpu")
    evaluate.choose_thresholds(output, sets)
    assert evaluate.evaluate(output, sets, "train").seen_in_training == [splits.m2cai16(1)]


def test_accuracy_on_the_test_operations(data):
    report = json.loads(cli("eval", "detector", data, "--json").stdout)
    assert report["seen_in_training"] == []
    assert report["groups"]["instruments"] >= 0.66
    assert report["groups"]["large organs"] >= 0.75
