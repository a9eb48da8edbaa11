import json

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from graphkb.cholec import Triplet
from graphkb.cli import app
from graphkb.errors import InputError
from graphkb.models import checkpoint, synthetic
from graphkb.models.backends import OpenVinoBackend, TorchBackend
from graphkb.models.predictor import Prediction, Predictor
from graphkb.models.relations import files
from graphkb.models.relations.outcomes import Tools, action_of, outcome_of
from graphkb.models.training.relations import examples, surgical
from graphkb.models.training.relations.examples import Timeline
from graphkb.models.training.relations.fitting import Schedule
from graphkb.procedures import default_procedure
from graphkb.records import Run
from graphkb.scene import Relation, SceneGraph, SceneObject

torch = pytest.importorskip("torch")  # after graphkb.models, which sets up its environment
FAST = checkpoint.model_folder("fast")
CARD = checkpoint.read_card(FAST / checkpoint.DETECTOR_FILE, checkpoint.DetectorCard)
PICTURES = np.stack([cv2.resize(synthetic.draw(time).image, (CARD.width, CARD.height)) for time in (10, 18)])


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), env={"GRAPHKB_DATA": None}, catch_exceptions=False).stdout


def best_actions(file):
    _, scores, classes, chances = TorchBackend(file.path.parent, file, "cpu")(PICTURES)
    sure = np.argwhere(scores[:, : chances.shape[1]] > 0.5)
    outcomes = {CARD.classes[classes[*place]]: int(chances[*place].argmax()) for place in sure}
    return {name: outcome and action_of(file.card, outcome) for name, outcome in outcomes.items()}


@pytest.fixture
def own_labels(kb, tmp_path, monkeypatch):
    """Triplets with no boxes, in a verb of the user's own. The clipper is always idle."""
    monkeypatch.setattr(surgical, "SCHEDULE", Schedule(40, 16, 5e-3, 1.0, 10.0))
    monkeypatch.setattr(examples, "_DRAWN_FRAMES", 0)
    for seed, video in enumerate(("one", "two"), 1):
        (folder := tmp_path / video).mkdir()
        scenes = []
        for second, time in enumerate([6, 7, 9, 11, 12, 13, 17, 19, 20]):
            cv2.imwrite(str(folder / f"{second}.png"), synthetic.draw(time, seed).image[..., ::-1])
            tools = [SceneObject(name, "instrument") for name in ("grasper", "hook" if time < 14 else "clipper")]
            scenes.append(SceneGraph(second, 1, tools))
            scenes[-1].add_action(0, "retract", "liver", "anatomy")
            if time < 14:
                scenes[-1].add_action(1, "score", "peritoneum", "anatomy")
        with kb.store.update() as update:
            update.add_run(
                Run(video, "mine", ["instruments", "actions"], list(default_procedure().instruments)), scenes
            )
        kb.import_files("media", folder, video)
    return kb


def test_a_model_learns_a_users_triplets_from_the_store(own_labels, tmp_path):
    output = tmp_path / "model"
    run("train", "relations", "-o", output, "--views", 1, "--method", "transformer+branched+bilevel")
    file = files.find(output)
    assert file.card.training_operations == ["one", "two"]
    assert best_actions(file) == {"grasper": ("retract", "liver"), "hook": ("score", "peritoneum"), "clipper": 0}
    assert str(files.find(output, "TDE+bilevel+branched+transformer").method) == "transformer+branched+bilevel+tde"
    with pytest.raises(InputError, match=r"It has transformer\+branched\+bilevel. Train one with .* --method bgnn"):
        files.find(output, "bgnn+tde")
    (output / checkpoint.DETECTOR_FILE).write_bytes(b"another")
    with pytest.raises(InputError, match="trained on another detector"):
        files.find(output)


def test_stored_operations_are_left_out_in_turn(own_labels, tmp_path):
    rows = json.loads(run("eval", "relations", "--source", "mine", "--views", 1, "--json", "-o", tmp_path / "report"))
    assert [(row["operation"], row["classes"], row["model"]) for row in rows] == [("one", 2, None), ("two", 2, None)]
    assert min(row["recognition"] for row in rows) > 0.9
    assert len(list((tmp_path / "report").glob("store*.png"))) == 2


def test_general_graphs_in_the_store_train_without_a_detector(kb, tmp_path):
    with pytest.raises(InputError, match="no labelled actions or relations"):
        run("train", "relations", "-o", tmp_path)
    things = [SceneObject("cup", "thing", (0, 0, 0.5, 0.5)), SceneObject("table", "thing", (0, 0.4, 1, 1))]
    with kb.store.update() as update:
        scenes = (SceneGraph(time, 1, things, [Relation(0, "on", 1)]) for time in range(10))
        update.add_run(Run("kitchen", "vrd", ["boxes"], [], True), scenes)
    run("train", "relations", "-o", tmp_path)
    assert checkpoint.read_card(tmp_path / checkpoint.RELATIONS_FILE, checkpoint.RelationCard).predicates == ["on"]


@pytest.mark.parametrize("path", sorted(FAST.glob("relations*")), ids=lambda path: path.stem)
def test_every_shipped_method_reads_the_synthetic_operation(path):
    file = files.find(FAST, checkpoint.read_card(path, checkpoint.RelationCard).method)
    assert best_actions(file) == {step.instrument: (step.verb, step.target) for step in synthetic.SCRIPT[:3]}


def test_bgnn_with_tde_compiles_to_the_same_chances():
    file = files.find(FAST, "bgnn+tde")
    ours, theirs = (
        backend(PICTURES)[3][:, :2]
        for backend in (OpenVinoBackend(file.path.parent, file, CARD), TorchBackend(file.path.parent, file, "cpu"))
    )
    assert ours == pytest.approx(theirs, abs=2e-3)


def test_a_timeline_counts_what_follows_what():
    cut, idle, hold = Triplet("scissors", "cut", "gut"), Triplet("scissors"), Triplet("grasper", "grasp", "gut")
    timeline = Timeline.of([(0, [idle, hold]), (1, [cut, hold]), (1.5, [cut, hold]), (2, [cut]), (9, [idle])])
    assert timeline.triplets == {idle: 2, cut: 2, hold: 2}
    assert timeline.transitions == {(idle, cut): 1, (cut, cut): 1, (hold, hold): 1}


@pytest.mark.parametrize(("step", "shift", "expected"), [(1, 0, "gallbladder"), (5, 0, "liver"), (1, 0.6, "liver")])
def test_close_neighbours_outvote_one_doubtful_frame(step, shift, expected):
    predictor, frames = Predictor(), []
    for position, shares in enumerate([(0.9, 0.1), (0.45, 0.55), (0.9, 0.1)]):
        box = np.array([[0, 0, 0.2, 0.2]]) + shift * (position == 1)
        chances = np.zeros((1, 1 + len(predictor.relations.targets) * len(predictor.relations.predicates)))
        for target, share in zip(("gallbladder", "liver"), shares, strict=True):
            chances[0, outcome_of(predictor.relations, Triplet("grasper", "retract", target))] = share
        objects = [SceneObject("grasper", "instrument", tuple(box[0]))]
        frames.append(Prediction(step * position, 1, objects, tools=Tools(box, np.ones(1), np.zeros(1, int), chances)))
        frames[-1].add_action(0, "cut", "fluid", "anatomy")
    revised = list(predictor.with_neighbours(frames))
    assert [[item.name for item in frame.objects[1:]] for frame in revised] == [
        ["gallbladder"],
        [expected],
        ["gallbladder"],
    ]
    assert [len(frame.actions) for frame in revised] == [1, 1, 1]
