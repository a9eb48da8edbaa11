import cv2
import numpy as np
import pytest

from graphkb.models import checkpoint, synthetic
from graphkb.models.backends import OpenVinoBackend, TorchBackend
from graphkb.models.detector.decode import INSTRUMENT_SLOTS, decode
from graphkb.models.detector.network import Detector
from graphkb.models.predictor import Predictor
from graphkb.models.relations import files
from graphkb.models.training import splits
from graphkb.models.training.labels.samples import read_image

from support import ROOT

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
