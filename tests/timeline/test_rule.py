import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphkb import intervals
from graphkb.analysis import Activity, Fact
from graphkb.records import ALL_FACTS, Phase, Run
from graphkb.timeline import rule
from graphkb.timeline.segments import Need, Segment, kind_of_key

from support import app_client, cli, count, scene, store_run

SECONDS = range(12)
KEYS = ["hook", "grasper", "hook,dissect,liver"]
CURRENT_SECONDS = """
MATCH (:Video {id: 'v'})-[:CURRENT]->(:Run)-[:HAS_EVENT]->(e {key: $key}) RETURN sum(e.end - e.start) AS seconds"""


@st.composite
def sources(draw):
    """For each source in order of rank: its run, and the seconds in which it shows each key."""
    drawn = []
    for name in ("correction", "labels", "model"):
        seconds = draw(st.sets(st.sampled_from(SECONDS), min_size=1))
        covers = draw(st.sampled_from([["instruments"], ["instruments", "actions"]]))
        run = Run("v", name, covers, draw(st.sampled_from([["hook"], ["grasper"], ["hook", "grasper"]])))
        run.spans = intervals.union((t, t + 1) for t in seconds)
        shown = {key: draw(st.sets(st.sampled_from(sorted(seconds)))) for key in KEYS if run.meets(Need.for_key(key))}
        if KEYS[2] in shown:
            shown[KEYS[2]] &= shown["hook"]
        drawn.append((run, shown))
    return drawn


@given(sources())
def test_each_second_goes_to_the_first_source_that_looked(drawn):
    def said(key, second):
        return next(
            ((r.source, second in shown[key]) for r, shown in drawn if key in shown and r.spans_time(second)), None
        )

    events = [
        Segment(kind_of_key(key), key, second, second + 1, 1.0, run.source)
        for run, shown in drawn
        for key, seconds in shown.items()
        for second in seconds
    ]
    resolved = rule.resolve_events([run for run, _ in drawn], events)
    found = [(event.key, second, event.source) for event in resolved for second in range(event.start, event.end)]
    expected = [
        (key, second, verdict[0])
        for key in KEYS
        for second in SECONDS
        if (verdict := said(key, second)) and verdict[1] and said(key.partition(",")[0], second)[1]
    ]
    assert sorted(found) == sorted(expected)


@pytest.fixture
def corrected(kb):
    """The model sees the hook for 30 s. Labels for 10 s of that say that it is there for only 4."""
    script = {"hook dissect liver": [(0, 30)], "liver": [(0, 40)], "grasper": [(0, 40)]}
    store_run(kb, "v", script, 40, "model", score=0.6)
    store_run(kb, "v", {"hook": [(10, 14)]}, range(10, 20), "expert", ["instruments"], ["hook"])
    return kb


def test_every_front_gives_the_same_duration(corrected):
    question = "How long was the hook in view?"
    answer = corrected.ask(question, "v")
    assert (answer.answer, answer.source, answer.source_seconds) == (24, "expert+model", {"expert": 10, "model": 30})
    assert corrected.statistics(Activity("hook")).groups[0].median == 24
    assert corrected.cypher(CURRENT_SECONDS, {"key": "hook"}).rows == [{"seconds": 24}]
    assert json.loads(cli("ask", question, "--video", "v", "--json").stdout)["answer"] == 24
    query = """{ statistics(activity: {subject: "hook"}) { groups { median } }
      video(id: "v") { events(subject: "hook", actions: false) { nodes { start end source } } } }"""
    data = app_client(corrected).post("/graphql", json={"query": query}).json()["data"]
    assert data["statistics"]["groups"] == [{"median": 24}]
    pieces = [tuple(node.values()) for node in data["video"]["events"]["nodes"]]
    assert pieces == [(0, 10, "model"), (10, 14, "expert"), (20, 30, "model")]
    assert [corrected.ask(question, "v", source=name).answer for name in ("model", "expert")] == [30, 4]


def test_labels_decide_only_the_facts_that_they_looked_for(corrected):
    liver = corrected.ask("How long was the liver in view?", "v")
    assert (liver.answer, liver.source) == (40, "model")
    assert corrected.statistics(Activity("hook", "dissect")).groups[0].median == 24  # no hook, so no dissecting
    assert corrected.ask("How many episodes of hook?", "v").answer == 2
    found = corrected.search([Fact("grasper", "left_of", "hook")])
    assert [moment[2:] for moment in found] == [(0, 14), (20, 30)]


def test_a_resolved_frame_takes_each_fact_from_its_own_source(corrected):
    def shown(time):
        graph = corrected.frame("v", time)
        edges = {(graph.objects[a].name, predicate, graph.objects[b].name) for a, predicate, b, _ in graph.relations}
        return {item.name: item.box for item in graph.objects}, edges

    assert shown(12) == shown(5)
    boxes, edges = shown(5)
    assert ("hook", "dissect", "liver") in edges
    assert shown(15) == ({name: boxes[name] for name in ("liver", "grasper")}, {e for e in edges if "hook" not in e})
    with_hook = "MATCH (:Video)-[:CURRENT]->()-[:HAS_FRAME]->()-[:SHOWS]->(h {name: 'hook'}) RETURN count(h) AS n"
    assert corrected.cypher(with_hook).rows == [{"n": 24}]


def test_labels_with_no_boxes_borrow_the_models(kb, tmp_path):
    store_run(kb, "v", {"grasper": [(0, 12)], "liver": [(0, 20)]}, source="model")
    rows = ["video,subject,verb,target,start,end", "v,grasper,grasp,liver,10,14"]
    (tmp_path / "a.csv").write_text("\n".join(rows))
    kb.import_files("events", tmp_path / "a.csv")
    early, during, late = (kb.frame("v", time) for time in (2, 11, 13))
    assert [(item.name, bool(item.box)) for item in during.objects] == [("grasper", True), ("liver", True)]
    assert [len(graph.actions) for graph in (early, during, late)] == [0, 1, 1]
    assert {item.name: bool(item.box) for item in late.objects} == {"grasper": False, "liver": True}
    assert [kb.ask("Is the grasper visible?", "v", time).answer for time in (2, 13, 16)] == [True, True, False]
    assert kb.ask("What is the grasper doing?", "v", 13).answer == "grasp"
    seen = kb.ask("How long is the grasper in view?", "v")
    assert (seen.answer, seen.source) == (14, "events+model")


def test_the_timelines_frames_share_the_recorded_objects(corrected):
    frames = """MATCH (:Video)-[:CURRENT]->(r) MATCH (f:Frame {run: r.id})
      RETURN f.source AS source, count(f) AS frames, sum(COUNT { (f)-[:NEXT]->() }) AS links ORDER BY source"""
    found = [tuple(row.values()) for row in corrected.cypher(frames).rows]
    assert found == [("expert+model", 10, 10), ("model", 30, 29)]
    assert count(corrected, "Instrument") == 30 + 40 + 4 + (10 + 4)  # only merged frames have objects of their own
    store_run(corrected, "v", {"hook": [(0, 40)]}, 40, "expert")  # which now leaves the model nothing
    assert corrected.videos()[0].current.source == "expert"
    assert (count(corrected, "Run"), count(corrected, "Frame"), count(corrected, "Instrument")) == (2, 80, 110)
    corrected.delete("v")
    assert corrected.store.connection.read("MATCH (n) RETURN labels(n)") == [[["GraphKB"]]]


def test_labels_for_a_part_overrule_labels_for_the_whole(kb):
    store_run(kb, "v", {"hook": [(0, 20)]}, 20, "first")
    store_run(kb, "v", {}, range(5, 8), "second", ["instruments"])
    assert [event[3:5] for event in kb.events("v")] == [(0, 5), (8, 20)]
    assert kb.frame("v", 6).objects == []
    store_run(kb, "v", {"hook": [(6, 7)]}, [6], "again", ["instruments"])
    assert [event[3:5] for event in kb.events("v")] == [(0, 5), (6, 7), (8, 20)]


def test_a_slow_sample_gives_way_for_just_the_labelled_second(kb):
    slow = [scene(time, "hook") for time in (0, 5, 10)]
    for each in slow:
        each.duration = 5.0
    with kb.store.update() as update:
        update.add_run(Run("v", "model", list(ALL_FACTS), ["hook"]), slow)
    store_run(kb, "v", {}, [7], "labels")
    frames = "MATCH (:Video)-[:CURRENT]->()-[:HAS_FRAME]->(f) RETURN f.time, f.duration ORDER BY f.time"
    assert kb.store.connection.read(frames) == [[0, 5], [5, 2], [7, 1], [8, 2], [10, 5]]
    assert kb.cypher(CURRENT_SECONDS, {"key": "hook"}).rows == [{"seconds": 14}]


@settings(max_examples=4)
@given(st.permutations([("model", "a", 0, 30), ("labels", "b", 0, 28), ("part", "c", 5, 9)]))
def test_phases_resolve_by_the_same_rule_in_any_order(kb, said):
    for video in kb.videos():
        kb.delete(video.id)
    for source, *phase in said:
        with kb.store.update() as update:
            update.set_phases("v", source, [Phase(*phase)])
    (video,) = kb.videos()
    assert video.phases == [("b", 0, 5), ("c", 5, 9), ("b", 9, 28), ("a", 28, 30)]
    assert video.phases_from("model").phases == [("a", 0, 30)]
    assert kb.store.connection.read("MATCH (:Video)-[:HAS_PHASE]->(p) RETURN sum(p.end - p.start)") == [[30]]


def test_two_sources_that_arrive_at_once_both_count(kb):
    with kb.store.update() as update:
        update.add_run(Run("v", "model", list(ALL_FACTS), ["hook"]), [scene(time, "hook") for time in range(9)])
        store_run(kb, "v", {}, range(2, 4), "labels")
    assert [event[3:5] for event in kb.events("v")] == [(0, 2), (4, 9)]
