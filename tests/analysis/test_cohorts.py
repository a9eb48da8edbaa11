"""Which cases a figure counts, and from which source."""

import pytest

from graphkb.analysis import Activity, Cohort, Fact
from graphkb.errors import InputError
from graphkb.records import Phase

from support import empty, store_run

CALOT, CLIPPING = "calot_triangle_dissection", "clipping_cutting"
CLIPPER, HOOK = Activity("clipper"), Activity("hook")
CLIP = "it is a clip of 00:32, and an operation lasts at least 05:00"
HALF = "only 02:30 of its 05:00 is covered by labels"


@pytest.fixture(scope="module")
def kb(connected):
    """op1 is whole, op2 is covered for 92%, half1 for 50%, and clip1 lasts 32 s."""
    kb = empty(connected)
    store_run(kb, "op1", {"hook": [(10, 20), (110, 130)], "clipper": [(200, 210)]}, 300)
    store_run(kb, "op1", {"hook": [(90, 105)]}, 300, "model", score=0.6)
    store_run(kb, "op2", {"hook": [(5, 10)], "clipper": [(100, 105)]}, 276)
    store_run(kb, "half1", {"hook": [(0, 5)], "clipper": [(50, 55)]}, 150)
    store_run(kb, "clip1", {"hook": [(0, 32)]}, 32)
    with kb.store.update() as update:
        for video in ("op1", "op2", "half1"):
            update.set_phases(video, "rater", [Phase(CALOT, 0.0, 100.0), Phase(CLIPPING, 100.0, 300.0)])
        update.set_phases("op1", "labels", [Phase(CALOT, 0.0, 120.0), Phase(CLIPPING, 120.0, 290.0)])
        update.set_phases("op2", "brief", [Phase(CALOT, 0.0, 40.0)])
        update.set_metadata("op1", {"acute": True})
        update.set_metadata("op2", {"acute": False})
    return kb


def values(result):
    return {case.video: case.value for group in result.groups for case in group.cases}


def test_figures_count_whole_operations_alone(kb):
    result = kb.statistics(CLIPPER)
    assert (result.groups[0].share, dict(result.excluded)) == (1, {"clip1": CLIP, "half1": HALF})
    ordered, excluded = kb.order(HOOK, CLIPPER)
    assert ([item.case.video.id for item in ordered], excluded) == (["op1", "op2"], result.excluded)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Which cases used the clipper?", ["op1", "op2"]),
        ("How many cases used the clipper?", 2),
        ("In which cases was the clipper never seen?", []),
        ("What percent of cases used the clipper?", 100),
        ("Which cases have hook before clipper?", ["op1", "op2"]),
        ("which case has the longest hook time", ["op1"]),
        ("which triplets occur in fewer than 9 videos?", []),
    ],
)
def test_questions_count_the_same_cases(kb, question, expected):
    answer = kb.ask(question)
    assert (answer.answer, answer.sources) == (expected, {"labels": 2})
    assert {case["video"]: case["reason"] for case in answer.excluded} == {"clip1": CLIP, "half1": HALF}


def test_a_cohort_of_partly_covered_cases_gives_no_figure(kb):
    result = kb.statistics(CLIPPER, cohort=Cohort(["half1"]))
    assert (result.groups[0].median, dict(result.excluded)) == (None, {"half1": HALF})
    assert HALF in kb.ask("What is the median hook time in half1?").reason
    assert kb.ask("was the hook used before the clipper", "half1").answer is True


def test_what_is_counted_on_request_is_marked(kb):
    marks = {"clip1": CLIP, "half1": HALF, "op1": None, "op2": None}
    assert {row["video"]: row["partial"] for row in kb.statistics(HOOK, include_partial=True).rows()} == marks
    assert {item.case.video.id: item.partial for item in kb.order(HOOK, CLIPPER, include_partial=True)[0]} == marks
    (named,) = kb.statistics(HOOK, cohort=Cohort(["clip1"])).groups[0].cases
    assert (named.value, named.partial) == (32, CLIP)
    answer = kb.ask("What is the median hook time in clip1?")
    assert (answer.answer, answer.caveats) == (32, [f"Not whole operations: clip1 ({CLIP})."])


def test_phases_are_measured_in_the_chosen_source(kb):
    def calot(source):
        return kb.statistics(None, phases=[CALOT], cohort=Cohort(source=source))

    assert values(calot(None)) == values(calot("rater")) == {"half1": 100, "op1": 100, "op2": 100}
    assert values(calot("labels")) == {"op1": 120}
    assert (values(calot("model")), calot("model").excluded[0].reason) == ({}, "it has no phases from model")
    assert dict(calot("brief").excluded)["op2"] == "only 00:40 of its 05:00 is covered by brief"
    answer = kb.ask("how long was Calot's dissection", "op1", source="labels")
    assert (answer.answer, answer.source) == (120, "labels")
    assert kb.cypher(answer.evidence.cypher, answer.evidence.parameters).rows[0]["p"]["properties"]["end"] == 120
    assert kb.ask("which phase is this", "op1", 110, source="labels").answer == CALOT
    assert kb.ask("how long was Calot's dissection", "op1", source="brief").reason == "op1 has no phases from brief."


def test_a_run_is_placed_in_its_own_phases_or_else_the_usual_ones(kb):
    for source, seconds in (("labels", 20), ("model", 10)):
        cohort = Cohort(["op1"], source=source)
        assert values(kb.statistics(HOOK, phases=[CALOT], cohort=cohort)) == {"op1": seconds}
        assert sum(m.end - m.start for m in kb.search([Fact("hook")], phase=CALOT, cohort=cohort)) == seconds
        assert kb.ask("how long is the hook in view during Calot's", "op1", source=source).answer == seconds


def test_evidence_is_what_was_measured(kb):
    answer = kb.ask("top 1 cases by hook time")
    assert answer.evidence.intervals == [{"video": "op1", "source": "labels", "start": 10, "end": 20}]
    row = kb.statistics(HOOK, phases=[CLIPPING]).rows()[0]
    assert (row["video"], row["start"], row["end"]) == ("op1", 110, 130)


def test_a_source_chosen_for_one_video_does_not_hide_another(kb):
    answer = kb.ask("How long is the hook in view in op2?", "op1", source="model")
    assert (answer.answer, answer.source) == (5, "labels")
    assert kb.ask("How long is the hook in view in op1?", "op2", source="model").answer > 10
    assert kb.ask("How long is the hook in view in op2?", source="model").reason == "op2: it has no model run."


@pytest.mark.parametrize("score", [50, -0.1, float("nan")])
def test_a_score_is_from_0_to_1(kb, score):
    for call, *arguments in ((kb.search, [Fact("hook")]), (kb.order, HOOK, CLIPPER), (kb.statistics, HOOK)):
        with pytest.raises(InputError, match="between 0 and 1"):
            call(*arguments, min_score=score)
