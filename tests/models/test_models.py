import json
from dataclasses import replace
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from graphkb.errors import InputError
from graphkb.models import checkpoint, synthetic
from graphkb.models.backends import OpenVinoBackend, TorchBackend
from graphkb.models.detector.decode import INSTRUMENT_SLOTS, decode
from graphkb.models.detector.network import Detector, overview
from graphkb.models.evaluation.detector import choose_thresholds, evaluate
from graphkb.models.evaluation.metrics import Matches
from graphkb.models.predictor import Predictor
from graphkb.models.relations import files
from graphkb.models.training import splits
from graphkb.models.training.augment import View
from graphkb.models.training.detector import ensemble, gate, train
from graphkb.models.training.detector.learner import Recipe
from graphkb.models.training.labels import public_sets
from graphkb.models.training.labels.samples import drawn, read_image

from support import ROOT, cli

torch = pytest.importorskip("torch")  # after graphkb.models, which sets up its environment
FAST, ACCURATE = map(checkpoint.model_folder, ("fast", "accurate"))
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
@pytest.mark.parametrize("model", [FAST, ACCURATE])
def test_cuda_at_half_precision_agrees_with_the_cpu(model):
    found = (TorchBackend(model, files.find(model), device)(pictures(10, 18)) for device in ("cuda", "cpu"))
    assert_same_findings(*found, 0.04)


def test_auto_depends_on_the_device_and_both_models_have_every_method():
    assert [checkpoint.model_folder("auto", device) for device in ("cpu", "cuda")] == [FAST, ACCURATE]
    methods = [sorted(path.name for path in files.paths_in(model)) for model in (FAST, ACCURATE)]
    assert methods[0] == methods[1]
    assert sum(path.stat().st_size for path in (ROOT / "models").rglob("*.safetensors")) < 80e6


def test_accurate_reads_the_synthetic_operation():
    (scene,) = Predictor("accurate").predict(pictures(10))
    actions = {(scene.objects[a].name, verb, scene.objects[b].name) for a, verb, b, _ in scene.actions}
    assert actions == {(step.instrument, step.verb, step.target) for step, _ in synthetic.draw(10).tips}


@pytest.mark.parametrize("model", ["fast", "accurate"])
def test_pictures_that_are_not_surgery_have_no_objects(model):
    from ultralytics.utils import ASSETS

    predictor = Predictor(model)
    noise = np.random.default_rng(0).integers(0, 256, (CARD.height, CARD.width, 3), np.uint8)
    photographs = [cv2.resize(read_image(path), (CARD.width, CARD.height)) for path in ASSETS.glob("*.jpg")]
    assert photographs
    for image in (noise * 0, noise * 0 + 255, noise, *photographs):
        assert predictor.predict([image])[0].objects == []


def test_a_gate_is_fitted_only_from_enough_pictures(monkeypatch):
    detector, samples = Detector.load(FAST), list(drawn(12, CARD))
    real = [replace(sample, operation="case") if sample.source == "synthetic" else sample for sample in samples]
    assert gate.fit_gate(detector, real) == []
    monkeypatch.setattr(gate, "_PICTURES", 12)
    *weights, bias = gate.fit_gate(detector, real)
    with torch.no_grad():
        features = overview(detector(torch.from_numpy(np.stack([pictures(10)[0], pictures(10)[0] * 0 + 90]))))
    assert (features.numpy() @ weights + bias > 0).tolist() == [True, False]


def test_another_backbone_fits_the_same_heads():
    detector = Detector(CARD.model_copy(update={"backbone": "mobilenetv3", "gate": []})).eval()
    with torch.no_grad():
        found = decode(detector, detector(torch.from_numpy(pictures(10))))
    assert found.boxes.shape == (1, INSTRUMENT_SLOTS + 8, 4)


@pytest.mark.parametrize("model", [FAST, ACCURATE])
def test_a_shipped_detector_never_saw_a_held_out_operation(model):
    seen = checkpoint.read_card(model / checkpoint.DETECTOR_FILE, checkpoint.DetectorCard).training_operations
    assert {splits.split_of(operation) for operation in seen} == {"train"}
    assert splits.cholec80(15) not in seen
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


def test_training_end_to_end(tmp_path, monkeypatch, caplog):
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
    sets = public_sets.PublicSets(root.parent)
    ((name, box),) = sets.load("test", CARD)[0].boxes
    assert (name, box.tolist()) == ("specimen_bag", [0.1, 0.4, 0.5, 0.8])
    recipe = Recipe(images=8, batch=4, pretrained=False)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(train, "_SAVE_EVERY", 1)
        patch.setattr(train, "fit_gate", Mock(side_effect=KeyboardInterrupt))
        train.train(sets, output, recipe, "cpu")
    with caplog.at_level("INFO"):
        detector = train.train(sets, output, recipe, "cpu")
    assert "Resuming at step 1." in caplog.text and "step 2 of 2" in caplog.text
    assert detector.card.training_operations == [splits.m2cai16(1)]
    digest = checkpoint.digest(output / checkpoint.DETECTOR_FILE)
    train.train(sets, output, recipe, "cpu")
    assert checkpoint.digest(output / checkpoint.DETECTOR_FILE) == digest
    with pytest.raises(InputError, match="other settings"):
        train.train(sets, output, Recipe(images=12, batch=4, pretrained=False), "cpu")
    choose_thresholds(output, sets)
    assert evaluate(output, sets, "train").seen_in_training == [splits.m2cai16(1)]
    recipe = Recipe("dinov2", images=2, batch=2, pretrained=False, teacher="fast")
    pupil = train.train(sets, tmp_path / "pupil", recipe, "cpu")
    assert pupil.card.training_operations == CARD.training_operations  # what its teacher saw counts as seen


def test_an_ensemble_averages_its_members(tmp_path):
    unsure = Detector.load(FAST)
    unsure.mask.weight.data.zero_(), unsure.mask.bias.data.fill_(-30)
    checkpoint.save(unsure, CARD.model_copy(update={"training_operations": ["x"]}), tmp_path / checkpoint.DETECTOR_FILE)
    ensemble.join(FAST, tmp_path, tmp_path / "both")
    both = Detector.load(tmp_path / "both")
    with torch.no_grad():
        alone, joined = (detector(torch.from_numpy(pictures(10))) for detector in (Detector.load(FAST), both))
    assert torch.allclose(joined.masks.sigmoid(), alone.masks.sigmoid() / 2, atol=1e-4)
    assert torch.allclose(joined.head["scores"].sigmoid(), alone.head["scores"].sigmoid(), atol=1e-4)
    assert both.card.training_operations == [*CARD.training_operations, "x"]
    for first, output, message in ((tmp_path / "both", "three", "ensemble already"), (FAST, "both", "already holds")):
        with pytest.raises(InputError, match=message):
            ensemble.join(first, FAST, tmp_path / output)


def test_accuracy_on_the_test_operations(data):
    report = json.loads(cli("eval", "detector", data, "--json").stdout)
    assert report["seen_in_training"] == []
    assert report["groups"]["instruments"] >= 0.66
    assert report["groups"]["large organs"] >= 0.75
