import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphkb.models.evaluation.metrics import calibration_error, recognition_precisions
from graphkb.models.evaluation.relations.recall import Objects, Recalls

BOXES = np.array([[0, 0, 0.4, 0.4], [0.5, 0.5, 1, 1], [0.5, 0, 1, 0.4]])
TRUTH = Objects(np.arange(3), BOXES, np.ones(3))
PAIRS = np.array([(0, 1), (1, 0), (0, 2)])
CHANCES = np.array([[0.5, 0.4], [0.1, 0.0], [0.0, 0.3]])
RELATIONS = np.array([(0, 2, 1), (0, 2, 2), (1, 1, 0)])


def summary(found, truth=TRUTH):
    recalls = Recalls((2, 5), {(0, 2, 1), (1, 1, 0)})
    recalls.add(found, PAIRS, CHANCES, truth, RELATIONS)
    recalls.add(found, PAIRS, CHANCES, truth, np.array([(0, 1, 1)]))
    recalls.add(found, PAIRS, CHANCES, truth, np.array([]))
    return recalls.summary([1, 2, 3], 2)


def test_recalls_worked_by_hand():
    assert summary(TRUTH) == pytest.approx(
        {
            "R@2": (1 / 3 + 1) / 2,
            "R@5": (2 / 3 + 1) / 2,
            "mR@2": (1 / 2 + 1 / 2) / 2,
            "mR@5": (1 + 1 / 2) / 2,
            "ngR@2": (1 / 3 + 1) / 2,
            "ngR@5": 1,
            "ngmR@2": (1 / 2 + 1 / 2) / 2,
            "ngmR@5": 1,
            "zero-shot": 1,
            "head": 1 / 2,
            "body": 1 / 2,
            "tail": None,
        }
    )


def test_a_match_needs_both_labels_and_both_boxes_unless_one_is_unknown():
    moved = TRUTH._replace(boxes=BOXES * [[1], [0.6], [1]])
    assert summary(moved)["ngR@5"] == summary(TRUTH._replace(labels=np.array([0, 7, 2])))["ngR@5"] == 1 / 6
    assert summary(moved, TRUTH._replace(boxes=BOXES * [[1], [0], [1]]))["ngR@5"] == 1
    assert summary(TRUTH._replace(scores=np.array([1, 1, 0.1])))["R@2"] == pytest.approx((1 / 3 + 1) / 2)


@given(st.integers(0, 1000))
def test_recall_grows_with_k_and_ignores_the_order_of_pairs(seed):
    random, results = np.random.default_rng(seed), []
    chances = random.random((3, 2))
    for order in (np.arange(3), random.permutation(3)):
        recalls = Recalls((1, 2, 6), set())
        recalls.add(TRUTH, PAIRS[order], chances[order], TRUTH, RELATIONS)
        results.append(recalls.summary([1, 2], 1))
    assert results[0] == results[1]
    assert results[0]["R@1"] <= results[0]["R@2"] <= results[0]["R@6"] <= results[0]["ngR@6"] == 1


@pytest.mark.filterwarnings("ignore")
def test_recognition_agrees_with_ivtmetrics_except_on_absent_classes():
    from ivtmetrics.recognition import Recognition

    random = np.random.default_rng(0)
    truths, scores = random.random((60, 100)) < 0.2, random.random((60, 100)).round(1)
    truths[:, 7] = False
    theirs = Recognition(100)
    theirs.update(truths.astype(int), scores)
    ours, present = recognition_precisions(truths, scores), truths.any(0)
    assert ours[present] == pytest.approx(np.array(theirs.compute_AP("ivt")["AP"])[present])
    assert np.isnan(ours[7])


def test_calibration_error():
    assert calibration_error(np.array([0.75] * 4 + [1.0] * 4), np.array([1, 1, 1, 0, 1, 1, 0, 0])) == 0.25
