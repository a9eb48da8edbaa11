import json

import numpy as np
import pytest

from graphkb.models.evaluation.metrics import Matches

from support import cli


def test_average_precision_ranks_across_frames_and_matches_once():
    box, elsewhere = np.array([0, 0, 0.5, 0.5]), np.array([0.5, 0.5, 1, 1])
    matches = Matches()
    matches.add([("a", 0.3, box), ("b", 0.9, elsewhere)], [("a", box), ("b", box)])
    matches.add([("a", 0.9, box), ("a", 0.8, box)], [("a", box)])
    assert matches.scores() == {"a": (2, pytest.approx(5 / 6, abs=0.01)), "b": (1, 0)}


def test_a_class_has_its_own_threshold_only_with_enough_labels():
    box, matches = np.array([0, 0, 0.5, 0.5]), Matches()
    for name, right, wrong, count in (("a", 0.32, 0.27, 200), ("b", 0.9, 0.47, 60), ("rare", 0.9, 0.42, 1)):
        for _ in range(count):
            matches.add([(name, right, box)], [(name, box)])
            matches.add([(name, wrong, box)], [])
    group = ["a", "b", "rare"]
    assert [matches.best_threshold(name, group, 0.25, 0.6) for name in group] == [0.3, 0.5, 0.3]
    assert matches.best_threshold("b", group, 0.25, 0.4) == 0.3


def test_accuracy_on_the_test_operations(data):
    report = json.loads(cli("eval", "detector", data, "--json").stdout)
    assert report["seen_in_training"] == []
    assert report["groups"]["instruments"] >= 0.66
    assert report["groups"]["large organs"] >= 0.75
