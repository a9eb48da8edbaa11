import json
import threading

import pytest

from graphkb.errors import InputError
from graphkb.qa.learned.free_form import take_time
from graphkb.records import ALL_FACTS, Run
from graphkb.scene import SceneGraph, SceneObject

from support import cli, empty, owner, store_cohort, store_run


@pytest.fixture(scope="module")
def kb(connected):
    store_cohort(empty(connected))
    flags = {"hook dissect gallbladder": [(0, 5)]}
    store_run(connected, "flags1", flags, 5, "cholect45", ["instruments", "actions"], ["hook", "grasper"])
    store_run(
        connected,
        "seen1",
        {"grasper grasp liver": [(0, 1)], "grasper": [(0, 1)], "liver": [(0, 1)]},
        1,
        "model",
        score=0.7,
    )
    return connected


@pytest.mark.parametrize(
    ("question", "expected", "objects"),
    [
        ("whats keeping the GB pulled back", "grasper", {"grasper", "gallbladder"}),
        ("ok so what is that hook up to", "dissect", {"hook", "cystic_duct"}),
        ("tally of tools on screen pls", 2, {"grasper", "hook"}),
        ("have we got a clip applier in the shot", False, set()),
        ("name every organ you can make out", ["liver", "gallbladder"], {"liver", "gallbladder"}),
        ("which instrumnet sits over to the right of the galbladder", "hook", {"hook", "gallbladder"}),
        ("so there's no scissors in here, right?", True, set()),
        ("are any of the tools just hanging around", False, set()),
        ("is the hook working on the duct or on the artery", "cystic_duct", {"hook", "cystic_duct"}),
    ],
)
def test_the_gnn_answers_and_points(kb, question, expected, objects):
    answer = kb.ask(question, "A1", 3, "gnn")
    assert (answer.answer, answer.engine, answer.source) == (expected, "gnn", "labels")
    assert {item["name"] for item in answer.evidence.objects} == objects
    assert 0.6 <= answer.confidence < 1 and answer.understood


@pytest.mark.parametrize(
    ("question", "template", "expected"),
    [
        ("how long were they on the duct with the hook", "action_duration", 6),
        ("A10: at what point does the clip applier turn up", "first_appearance", 6),
        ("did the scissors come out later than the clipper", "order_after", True),
        ("what went on from 0:09 till 0:13", "between", ["grasper,retract,gallbladder", "clipper,clip,cystic_duct"]),
        ("pull up the ops where they never needed the scissors", "cases_without", ["A10", "seen1"]),
        ("are residents slower than attendings at Calot's", "group_takes_longer", True),
    ],
)
def test_the_matcher_says_how_it_understood(kb, question, template, expected):
    answer = kb.ask(question, "A1")
    assert (answer.engine, answer.template, answer.answer) == ("matcher", template, expected)
    assert answer.understood and 0.6 <= answer.confidence < 1


def test_routing(kb):
    assert [kb.ask("What is the hook doing?", "A1", 3, engine).engine for engine in ("auto", "template", "gnn")] == [
        "template",
        "template",
        "gnn",
    ]
    assert kb.ask("what is that hook up to", "A1", 3, "template").answer is None
    named = kb.ask("tell me what that clipper is up to at 0:07 in A10", "A1", 3)
    assert (named.answer, named.engine, named.video, named.time) == ("clip", "gnn", "A10", 7)
    assert "Say which" in kb.ask("what is that hook up to right now", "A1").reason


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("can you make out the spleen here", "'spleen' is not in the vocabulary"),
        ("is the hook working on the hepatic artery", "not in the vocabulary"),
        ("how long was the stapler in use", "'stapler'"),
        ("does the gallbladder look inflamed", "clinical judgement"),
        ("is it safe to clip now", "clinical judgement"),
        ("how old is the patient", "cannot tell"),
        ("how long was the hook used after the clipper", "templates"),
        ("???", ""),
        ("hook " * 99, ""),
    ],
)
def test_declines(kb, question, reason):
    answer = kb.ask(question, "A1", 3)
    assert (answer.answer, answer.status, answer.confidence) == (None, "cannot_answer", 0) and reason in answer.reason


@pytest.mark.parametrize(
    "question",
    [
        "are there more than 2 graspers",
        "is there exactly one hook",
        "is nothing holding the gallbladder",
        "which tool is not holding anything",
        "are both the hook and the clipper visible",
        "what is the second grasper doing",
        "how many acute cases used the hook",
        "what percent of cases did not use the scissors",
        "what percent of the operation is the hook in view",
        "how long was the hook idle",
        "top 3 cases by least hook time",
        "which instruments were not used",
        "which cases used scissors after the clipper",
        "median time to last clip",
    ],
)
def test_a_qualifier_is_never_dropped(kb, question):
    # Without a working engine everything would be declined.
    assert kb.ask("tally of tools on screen pls", "A1", 3).answer == 2
    for engine in ("auto", "gnn"):
        answer = kb.ask(question, "A1", 3, engine)
        assert (answer.answer, answer.status) == (None, "cannot_answer")


def test_a_run_answers_only_what_it_covers(kb):
    assert kb.ask("tell me what that hook is up to", "flags1", 1).answer == "dissect"
    assert kb.ask("can you make out the gallbladder", "flags1", 1).answer is True
    for question in (
        "can you make out the liver",
        "tally of hooks on screen",
        "what lies over to the left of the hook",
    ):
        assert kb.ask(question, "flags1", 1, "gnn").status == "cannot_answer"
    assert kb.ask("can you make out the hook", "flags1", 9).status == "not_processed"
    assert kb.ask("what sits over to the right of the grasper", "seen1", 0).status == "ambiguous"
    assert 0.5 < kb.ask("whats got hold of the liver", "seen1", 0).confidence < 0.7


def test_changing_an_edge_in_neo4j_changes_the_answer(kb):
    store_run(kb, "edited1", {"hook dissect gallbladder": [(0, 1)], "gallbladder": [(0, 1)]}, 1)
    questions = ("tell me what that hook is up to", "does the hook sit over to the right of the gallbladder")
    assert [kb.ask(question, "edited1", 0, "gnn").answer for question in questions] == ["dissect", True]
    kb.store.connection.write(
        """MATCH (:Frame {video: 'edited1'})-[:SHOWS]->(hook)-[action:DISSECT]->(organ)-[side:LEFT_OF]->(hook)
        DELETE action, side CREATE (hook)-[:COAGULATE]->(organ), (hook)-[:LEFT_OF]->(organ)"""
    )
    assert [kb.ask(question, "edited1", 0, "gnn").answer for question in questions] == ["coagulate", False]
    kb.delete("edited1")


def test_a_users_own_names_need_no_training(kb):
    graph = SceneGraph(0.0, objects=[SceneObject("needle_driver", "instrument")])
    graph.add_action(0, "grasp", "mesh", "anatomy")
    with kb.store.update() as update:
        update.add_run(Run("own1", "mine", list(ALL_FACTS), ["needle_driver", "mesh"]), [graph])
    assert kb.ask("whats got hold of the mesh", "own1", 0, "gnn").answer == "needle_driver"
    kb.delete("own1")


def test_without_the_text_encoder_templates_still_work(kb, monkeypatch, tmp_path):
    monkeypatch.setenv("GRAPHKB_TEXT_ENCODER", str(tmp_path))
    assert kb.ask("What is the hook doing?", "A1", 3).answer == "dissect"
    assert "GRAPHKB_TEXT_ENCODER" in kb.ask("what is that hook up to", "A1", 3).reason
    with pytest.raises(InputError, match="text encoder"):
        kb.ask("What is the hook doing?", "A1", 3, "gnn")


def test_the_command_line_and_graphql_agree(kb, url):
    question, answers = "whats keeping the GB pulled back", []
    query = 'query($q: String!) { ask(question: $q, video: "A1", time: 3, engine: GNN) { answer engine confidence } }'

    def post():
        answers.append(
            owner.post(f"{url}/graphql", json={"query": query, "variables": {"q": question}}, timeout=200).json()
        )

    threads = [threading.Thread(target=post) for _ in range(4)]
    for thread in threads:
        thread.start()
    typed = json.loads(cli("ask", question, "--video", "A1", "--at", "3", "--json").stdout)
    for thread in threads:
        thread.join()
    assert answers == [{"data": {"ask": {"answer": "grasper", "engine": "gnn", "confidence": typed["confidence"]}}}] * 4


@pytest.mark.parametrize(
    ("question", "seconds"),
    [
        ("whats in view at 14:32", 872),
        ("1:00:05 any hook?", 3605),
        ("any hook @ 90s", 90),
        ("tools at 2 min", 120),
        ("tools at the 3:10 mark", 190),
        ("what happened between 21:00 and 23:30", None),
        ("show the 1:30 before the first clip", None),
        ("top 10 cases", None),
    ],
)
def test_the_moment_in_a_question(question, seconds):
    rest, found = take_time(question)
    assert found == seconds and (rest == question if seconds is None else not any(map(str.isdigit, rest)))
