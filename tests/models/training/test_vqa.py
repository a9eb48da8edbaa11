import json
import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from typer.testing import CliRunner

from graphkb.cli import app
from graphkb.models import checkpoint, synthetic
from graphkb.models.evaluation.vqa import written
from graphkb.models.evaluation.vqa.scoring import figures
from graphkb.models.training.vqa import baseline
from graphkb.models.training.vqa.answers import answer_key
from graphkb.models.training.vqa.drawn_graphs import drawn_graph
from graphkb.models.training.vqa.lessons import Teacher
from graphkb.models.training.vqa.speaking import Speaker
from graphkb.models.training.vqa.tracing import readout_of
from graphkb.models.vqa.grammar import grammar
from graphkb.models.vqa.loading import shared_engine
from graphkb.models.vqa.network import VqaCard
from graphkb.qa.answering.executor import Frame
from graphkb.qa.language.lexicon import lexicon_with
from graphkb.qa.language.templates import templates
from graphkb.qa.learned import matching, pointing
from graphkb.qa.learned.engine import DECLINED, FRAME, Pointing, Reading
from graphkb.qa.learned.units import split_words
from graphkb.records import ALL_FACTS, Need, Run
from graphkb.scene import Relation, SceneGraph

from support import DETECTED, scene, scenes

torch = pytest.importorskip("torch")  # after graphkb.models, which sets up its environment
QUESTIONS = ["how many things are left of the liver", "what is the grasper doing", "list the tools on screen"]


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def units(text):
    return shared_engine().units_for(lexicon_with()).read(split_words(text))


def test_the_encoder_gives_its_published_similarities():
    pairs = [
        "the new movie is awesome",
        "the new movie is so great",
        "the cat sits outside",
        "the dog plays in the garden",
    ]
    means = torch.stack([rows[0, 384:].float() for rows in shared_engine().encoder([text.split() for text in pairs])])
    assert torch.cosine_similarity(means[::2], means[1::2]).tolist() == pytest.approx([0.8939, 0.2838], abs=0.002)


def test_spelling_is_mended_but_other_words_are_not_forced_into_names():
    read = units("Isn't the L-hook on teh cistic dcut, the lever or the dissector at top-left?")
    assert [unit.value for unit in read if unit.kind] == ["hook", "cystic_duct", "top-left"]
    assert [unit.text for unit in read[:2]] == ["is", "not"]


@settings(max_examples=20)
@given(scenes())
def test_the_gnn_ignores_order_and_company(graph):
    engine, last = shared_engine(), len(graph.objects) - 1
    readings = engine.read(QUESTIONS, True, lexicon_with())
    backwards = SceneGraph(
        0, 1, graph.objects[::-1], [Relation(last - a, p, last - b) for a, p, b, _ in graph.relations]
    )
    together = engine.point(readings, [backwards, SceneGraph(0), backwards])
    for position in (0, 2):
        (alone,) = engine.point(engine.read([QUESTIONS[position]], True, lexicon_with()), [graph])
        assert together[position].confidence == pytest.approx(alone.confidence, abs=0.01)
        assert [together[position].objects >> i & 1 for i in range(last + 1)] == [
            alone.objects >> i & 1 for i in range(last, -1, -1)
        ]


def test_what_training_points_to_reads_out_as_the_programs_answer():
    speaker = Speaker(shared_engine().units_for(lexicon_with()), random.Random(0))
    routes, checked = set(), 0
    for lesson in Teacher(speaker, [], ["zebra"]).lessons(1500):
        said, template = lesson.spoken, lesson.template
        reading = Reading(*said[:2], lesson.route, "", False, said.measure or "duration", Need(), 1.0)
        routes.add(lesson.route)
        if lesson.route not in (FRAME, *DECLINED):
            assert matching.match(reading), said
        for graph, trace in lesson.frames:
            names = {item.name for item in graph.objects}
            if trace.answer is not None and all(
                unit.value in names for unit in reading.with_role("subject") if unit.kind == "I"
            ):
                reading = replace(reading, readout=readout_of(template), is_list=template.program[0] == "names")
                pointed = Pointing(trace.objects or 0, trace.anchors, trace.actions or [], 1.0)
                assert answer_key(pointing.read_out(reading, pointed, Frame(graph))) == answer_key(trace.answer), said
                checked += 1
    assert checked > 2000 and len(routes) > 40


def test_the_shipped_matcher_knows_every_template_and_wording():
    card, merged = shared_engine().card, {"time_in_view", "phase_duration", "phase_start", "top_case"}
    assert {template.id for template in templates()} - merged == set(grammar().routes) - set(DECLINED)
    assert {template.id for template in templates() if template.scope != "frame"} - merged <= set(card.routes)
    assert set(grammar().words()) <= set(card.words)


def test_validation_questions_stay_answered():
    chance = random.Random(1)
    outcomes = written.try_written(
        shared_engine(), written.load("validation")[::3], [drawn_graph(chance) for _ in range(40)]
    )
    sure = [outcome.right for outcome in outcomes if outcome.confidence >= 0.6]
    assert np.mean(sure) > 0.93 and len(sure) > 0.85 * sum(outcome.scope != "out of scope" for outcome in outcomes)


@pytest.fixture
def net():
    torch.manual_seed(0)
    card = VqaCard(network="ssg-vqa-net", words=["what", "where", "hook"], classes=DETECTED[:12], answers=list("abc"))
    return baseline.SsgVqaNet(card).eval().requires_grad_(False)


def test_sim_depends_on_the_question_and_keeps_its_shape(net):
    objects, no_padding = torch.rand(1, 5, 18), torch.zeros(1, 5, dtype=torch.bool)
    first, second = (
        net.sim(objects, no_padding, net.words(torch.tensor([[word]])), no_padding[:, :1]) for word in (2, 3)
    )
    assert first.shape == (1, 5, 18) and not torch.allclose(first, second, atol=1e-4)


def test_the_baseline_reads_boxes_and_regions_but_no_order_edges_or_padding(net):
    graph, regions = (
        scene(0, "hook dissect liver", "liver", "grasper"),
        np.random.default_rng(0).random((3, 512), np.float32),
    )

    def logits(objects, features, *company):
        inputs = [net.inputs(units("what hook"), SceneGraph(0, 1, objects), features), *company]
        return net(baseline.Inputs.batch(inputs))[0]

    plain = logits(graph.objects, regions)
    longer = net.inputs(units("where what hook is"), scene(0, *["hook"] * 6), None)
    assert torch.allclose(plain, logits(graph.objects[::-1], regions[::-1].copy(), longer), atol=1e-5)
    assert not torch.allclose(
        plain, logits([replace(graph.objects[0], box=(0, 0, 0.1, 0.1)), *graph.objects[1:]], regions), atol=1e-4
    )
    assert not torch.allclose(plain, logits(graph.objects, None), atol=1e-4)


def test_each_box_has_its_own_region_feature():
    features = baseline.RegionEncoder()(synthetic.draw(10).image, scene(0, "hook dissect fluid", "grasper"))
    assert features.shape == (3, 512) and not np.allclose(features[0], features[1]) and not features[2].any()


def test_macro_figures_are_over_the_answers_in_the_truth():
    result = figures(["a", "a", "b", "b"], ["a", "c", "a", answer_key(None)])
    assert result == {"questions": 4, "accuracy": 0.25, "precision": 0.25, "recall": 0.25, "F1": 0.25}


@pytest.fixture
def drawn(kb, monkeypatch):
    chance, few = random.Random(0), written.load("validation")[::40]
    monkeypatch.setattr(written, "load", lambda _: few)
    with kb.store.update() as update:
        for video, source in (("VID73", "labels"), ("VID22", "labels"), ("VID22", "model")):
            graphs = [replace(drawn_graph(chance), time=float(time)) for time in range(6)]
            update.add_run(Run(video, source, list(ALL_FACTS), DETECTED), graphs)
    return kb


def test_every_network_trains_and_is_scored_on_unseen_operations(drawn, tmp_path):
    run("train", "vqa", "-o", tmp_path, "--network", "all", "--hold-out", "VID22", "--wordings", 100, "--epochs", 1)
    assert checkpoint.read_card(tmp_path / "gnn.safetensors", VqaCard).training_operations == ["VID73"]
    report = json.loads(run("eval", "vqa", "--model", tmp_path, "--json"))
    assert report["operations"] == ["VID22"]
    assert {(row["network"], row["test"]) for row in report["generated"]} == {
        (network, test)
        for network in ("gnn", "gnn, edges removed", *baseline.NETWORKS)
        for test in ("reasoning", "end to end")
    }


def test_the_shipped_gnn_needs_the_edges(drawn):
    rows = json.loads(run("eval", "vqa", "--video", "VID22", "--json"))["generated"]
    accuracy = {(row["network"], row["test"], row["group"]): row["accuracy"] for row in rows}
    assert accuracy["gnn", "reasoning", "all"] >= 0.97
    assert accuracy["gnn, edges removed", "reasoning", "spatial"] < 0.5
    assert accuracy["gnn", "end to end", "all"] < 0.5  # this model run is unrelated to the labels


def test_the_official_layout_and_split(drawn, tmp_path):
    folder = tmp_path / "ssg"
    drawn.export("ssg-vqa", tmp_path / "graphs", source="labels")
    drawn.import_files("ssg-vqa", tmp_path / "graphs")
    drawn.questions(folder, source="ssg-vqa")
    run(
        "train",
        "vqa",
        "-o",
        tmp_path,
        "--ssg-vqa",
        folder,
        "--network",
        "question-only",
        "--wordings",
        100,
        "--epochs",
        1,
    )
    assert checkpoint.read_card(tmp_path / "question-only.safetensors", VqaCard).training_operations == ["VID73"]
    report = json.loads(run("eval", "vqa", "--ssg-vqa", folder, "--json"))
    (overall,) = (row for row in report["generated"] if (row["network"], row["group"]) == ("gnn", "all"))
    lines = sum(len(path.read_text().splitlines()) - 2 for path in folder.glob("qa_txt/VID22/*.txt"))
    assert (report["operations"], overall["questions"]) == (["VID22"], lines) and overall["accuracy"] > 0.9
