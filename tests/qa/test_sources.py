"""Answers that rest on several sources."""

import pytest

from graphkb import intervals
from graphkb.records import Phase
from graphkb.timeline.segments import Segment

from support import empty, store_run


@pytest.fixture(scope="module")
def kb(connected):
    kb = empty(connected)
    model = {"hook dissect gallbladder": [(0, 30)], "grasper retract liver": [(0, 40)], "gallbladder": [(0, 40)]}
    for video in ("part1", "tools1"):
        store_run(kb, video, model | {"scissors": [(32, 40)]}, 40, "model", score=0.8)
    store_run(kb, "part1", {"hook dissect gallbladder": [(4, 10)], "clipper": [(1, 3)]}, 10, "expert")
    tools = {"grasper": [(0, 40)], "hook": [(0, 20), (32, 36)], "scissors": [(32, 40)]}
    store_run(kb, "tools1", tools, 40, "cholec80", ["instruments"], ["grasper", "hook", "scissors", "clipper"])
    with kb.store.update() as update:
        update.set_phases("part1", "expert", [Phase("preparation", 0, 10)])
        predicted = [("preparation", 0, 5), ("clipping_cutting", 5, 40)]
        update.set_phases("part1", "model", [Segment("phase", *phase, 0.7, "model") for phase in predicted])
    return kb


@pytest.mark.parametrize(
    ("question", "expected", "seconds", "certain"),
    [
        ("how long is the hook in view", 26, {"expert": 10, "model": 30}, False),
        ("how many times did the hook appear", 1, {"expert": 10, "model": 30}, False),
        ("how long is the clipper in view", 2, {"expert": 10, "model": 30}, False),
        ("was the clipper used", True, {"expert": 10, "model": 30}, True),
        ("was the bipolar used", False, {"expert": 10, "model": 30}, False),
        ("when does the hook first appear", 4, {"expert": 5}, True),
        ("when does the grasper first appear", 10, {"expert": 10, "model": 1}, False),
        ("when was the hook last seen", 29, {"model": 11}, False),
        ("what happened between 2 and 8", ["hook,dissect,gallbladder"], {"expert": 6}, True),
        ("how long is the hook in view during preparation", 6, {"expert": 10}, True),
        ("how long is the hook in view during clipping and cutting", 20, {"model": 30}, False),
        ("how long was preparation", 10, {"expert": 10, "model": 30}, True),
        ("how long was clipping and cutting", 30, {"expert": 10, "model": 30}, False),
        ("median clipping and cutting time", 30, {"expert": 10, "model": 30}, False),
        ("what is the hook doing at 0:05", "dissect", {"expert": 1}, True),
        ("what is the hook doing at 0:15", "dissect", {"model": 1}, False),
        ("which phase is this at 0:07", "preparation", {}, True),
        ("which phase is this at 0:15", "clipping_cutting", {}, False),
    ],
)
def test_partial_labels_over_the_model(kb, question, expected, seconds, certain):
    answer = kb.ask(question, "part1")
    assert (answer.answer, answer.source_seconds, answer.confidence == 1) == (expected, seconds, certain)
    assert any("This rests on" in caveat for caveat in answer.caveats) == (len(seconds) > 1)


@pytest.mark.parametrize(("video", "seconds"), [("part1", 26), ("tools1", 20)])
def test_the_cited_cypher_gives_the_figure(kb, video, seconds):
    answer = kb.ask("how long was the hook dissecting", video)
    (row,) = kb.cypher(answer.evidence.cypher, answer.evidence.parameters).rows
    assert answer.answer == seconds == intervals.total(intervals.union(zip(row["starts"], row["ends"], strict=True)))


def test_tool_labels_decide_what_is_in_a_models_frame(kb):
    agreed = kb.ask("What is the hook doing?", "tools1", 5)
    assert (agreed.answer, agreed.source, agreed.caveats) == ("dissect", "model", [])
    assert "hook dissecting gallbladder" in kb.ask("What is happening?", "tools1", 5).answer
    for question, expected in (("How many hooks?", 0), ("Is the hook dissecting?", False), ("tally of tools pls", 1)):
        denied = kb.ask(question, "tools1", 25)
        assert denied.answer == expected and "but cholec80 does not" in denied.caveats[0]
    active, stored = kb.ask("Which instruments are active?", "tools1", 25), kb.frame("tools1", 25, "model")
    assert active.answer == ["grasper"]
    assert [stored.objects[item["id"]].name for item in active.evidence.objects] == ["grasper", "liver"]
    assert "cholec80 run shows hook" in kb.ask("Where is the hook?", "tools1", 33).reason
    missed = kb.ask("How many instruments are there?", "tools1", 33)
    assert missed.confidence == 0.5 and "cholec80 run shows hook" in missed.caveats[0]
    assert kb.ask("How many hooks?", "tools1", 25, source="model").answer == 1
