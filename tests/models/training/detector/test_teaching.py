import numpy as np
import pytest

from graphkb.errors import InputError
from graphkb.models import checkpoint, synthetic
from graphkb.models.detector.network import Detector
from graphkb.models.evaluation.metrics import iou
from graphkb.models.training.detector.teaching import taught
from graphkb.models.training.labels.samples import UNLABELLED, Sample, held, mask_names, renumbered


@pytest.fixture(scope="module")
def teacher():
    return Detector.load(checkpoint.model_folder("fast"))


def test_a_teacher_adds_the_anatomy_to_tips_and_the_tips_to_anatomy(teacher):
    card, drawing = teacher.card, synthetic.draw(10)
    image, truth = held(drawing.image), renumbered(drawing.mask, ["", *drawing.mask_names], card)
    liver, gallbladder = (mask_names(card).index(name) + 1 for name in ("liver", "gallbladder"))
    own_box = [("scissors", np.array([0.1, 0.1, 0.2, 0.2]))]
    own_mask = np.zeros_like(truth)
    own_mask[:20] = gallbladder
    samples = [
        Sample("a", "tips", image, frozenset(card.instruments), own_box),
        Sample("b", "masks", image, frozenset(["gallbladder"]), [], own_mask),
    ]
    whole = Sample("c", "whole", image, frozenset(card.classes))
    unchanged, with_anatomy, with_tips = taught(teacher, [*samples, whole], card)

    assert unchanged is whole and (with_anatomy.source, with_tips.source) == ("a", "b")
    assert [name for name, _ in with_anatomy.boxes] == ["scissors"]
    assert (with_anatomy.mask[truth == liver] == liver).mean() > 0.8
    assert "liver" in with_anatomy.labelled and not with_anatomy.labelled & set(card.structures)
    found = dict(with_tips.boxes)
    assert len(found) == len(drawing.tips) == 2
    assert all(iou(found[step.instrument], box) > 0.5 for step, box in drawing.tips)
    assert np.array_equal(with_tips.mask == gallbladder, own_mask == gallbladder)
    assert (with_tips.mask[20:][truth[20:] == gallbladder] == UNLABELLED).mean() > 0.8


def test_a_teacher_that_cannot_help_is_refused(teacher):
    card = teacher.card
    whole = [Sample("own", "case", held(synthetic.draw(10).image), frozenset(card.classes))]
    with pytest.raises(InputError, match="nothing to add"):
        list(taught(teacher, whole, card))
    with pytest.raises(InputError, match="own classes"):
        list(taught(teacher, whole, card.model_copy(update={"instruments": ["stapler"]})))
