from dataclasses import replace
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from graphkb.errors import InputError
from graphkb.models import checkpoint, synthetic
from graphkb.models.detector.network import Detector, overview
from graphkb.models.evaluation.detector import choose_thresholds, evaluate
from graphkb.models.training import splits
from graphkb.models.training.augment import View
from graphkb.models.training.detector import ensemble, gate, train
from graphkb.models.training.detector.learner import Recipe
from graphkb.models.training.labels import public_sets
from graphkb.models.training.labels.samples import drawn

torch = pytest.importorskip("torch")  # after graphkb.models, which sets up its environment
FAST = checkpoint.model_folder("fast")
CARD = checkpoint.read_card(FAST / checkpoint.DETECTOR_FILE, checkpoint.DetectorCard)


def pictures(*times):
    return np.stack([cv2.resize(synthetic.draw(time).image, (CARD.width, CARD.height)) for time in times])


def test_a_gate_is_fitted_only_from_enough_pictures(monkeypatch):
    detector, samples = Detector.load(FAST), list(drawn(12, CARD))
    real = [replace(sample, operation="case") if sample.source == "synthetic" else sample for sample in samples]
    assert gate.fit_gate(detector, real) == []
    monkeypatch.setattr(gate, "_PICTURES", 12)
    *weights, bias = gate.fit_gate(detector, real)
    with torch.no_grad():
        features = overview(detector(torch.from_numpy(np.stack([pictures(10)[0], pictures(10)[0] * 0 + 90]))))
    assert (features.numpy() @ weights + bias > 0).tolist() == [True, False]


@pytest.mark.parametrize("seed", range(5))
def test_a_box_follows_its_picture(seed):
    image = np.zeros((288, 512), np.uint8)
    cv2.ellipse(image, (220, 130), (60, 30), 0, 0, 360, 255, -1)
    view = View(np.random.default_rng(seed), (448, 256), (320, 256), 1.0)
    x, y, width, height = cv2.boundingRect(view.picture(image))
    box, _ = view.box(np.array([160 / 512, 100 / 288, 280 / 512, 160 / 288]))
    assert box * [320, 256, 320, 256] == pytest.approx([x, y, x + width, y + height], abs=7)


def test_training_end_to_end(tmp_path, monkeypatch, caplog):
    """On three drawn frames laid out as m2cai16 is."""
    root, output = tmp_path / "data/m2cai16", tmp_path / "model"
    for folder in ("JPEGImages", "Annotations"):
        (root / folder).mkdir(parents=True)
    for name in ("v01_000001", "v07_000001", "v09_000001"):
        cv2.imwrite(str(root / f"JPEGImages/{name}.jpg"), synthetic.draw(10).image)
        box = "<xmin>16</xmin><ymin>36</ymin><xmax>80</xmax><ymax>72</ymax>"
        (root / f"Annotations/{name}.xml").write_text(
            "<annotation><size><width>160</width><height>90</height></size>"
            f"<object><name>SpecimenBag</name><bndbox>{box}</bndbox></object></annotation>"
        )
    sets = public_sets.PublicSets(root.parent)
    ((name, box),) = sets.load("test", CARD)[0].boxes
    assert (name, box.tolist()) == ("specimen_bag", [0.1, 0.4, 0.5, 0.8])
    recipe = Recipe(images=8, batch=4, pretrained=False)
    assert train.train(sets, output, recipe, "cpu", seconds=0) is None
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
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
