from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphkb
from graphkb.analysis import Fact
from graphkb.errors import InputError, NotFoundError, StoreError
from graphkb.records import ALL_FACTS, Run
from graphkb.store import schema
from graphkb.store.writing import writer

from support import count, scene, scenes, store_cohort, store_run


def new_run(video="v", source="labels"):
    return Run(video, source, list(ALL_FACTS), [])


@settings(max_examples=15)
@given(st.lists(scenes(), min_size=1, max_size=4))
def test_graphs_come_back_as_written(kb, graphs):
    graphs = [replace(graph, time=float(i), relations=sorted(graph.relations)) for i, graph in enumerate(graphs)]
    with kb.store.update() as update:
        update.add_run(new_run(), graphs)
    assert list(kb.scenes("v")) == graphs
    assert kb.frame("v", len(graphs) - 0.5) == graphs[-1]


def test_frames_are_chained_across_batches_and_deleted_whole(kb):
    store_run(kb, "other", {"hook": [(0, 1)]}, 1)
    store_run(
        kb, "v", {"grasper retract gallbladder": [(0, 1500)], "gallbladder": [(0, 1500)], "liver": [(0, 1500)]}, 1500
    )
    chain = "MATCH (a:Frame)-[:NEXT]->(b) RETURN count(*), max(b.time - a.time), min(b.time - a.time)"
    assert kb.store.connection.read(chain) == [[1499, 1, 1]]
    kb.delete("V")
    labels = dict(kb.store.connection.read("MATCH (n) RETURN labels(n)[0], count(*)"))
    assert labels == dict.fromkeys(["GraphKB", "Video", "Run", "Frame", "Instrument", "Event"], 1)
    with pytest.raises(NotFoundError, match="no video 'V'"):
        kb.delete("V")


def test_the_old_run_answers_until_the_new_one_is_whole(kb):
    store_run(kb, "v", {"hook": [(0, 3)]})
    with kb.store.update() as update:
        update.add_run(new_run(), [scene(time, "clipper") for time in range(5)])
        assert kb.frame("v", 0).objects[0].name == "hook"
    assert kb.frame("v", 0).objects[0].name == "clipper"
    assert (count(kb, "Run"), count(kb, "Frame")) == (1, 5)


def test_a_failed_update_leaves_nothing(kb):
    with pytest.raises(InputError, match="time order"), kb.store.update() as update:
        update.add_run(new_run("first"), [scene(0, "hook")])
        update.set_metadata("first", {"age": 1})
        update.add_run(new_run("second"), [scene(1), scene(1)])
    assert kb.store.connection.read("MATCH (n) RETURN labels(n)") == [[["GraphKB"]]]


def test_an_abandoned_run_is_cleared_and_cannot_be_published(kb):
    abandoned = kb.store.update()
    abandoned.add_run(new_run(), [scene(time, "clipper") for time in range(9)])
    store_run(kb, "v", {"hook": [(0, 3)]}, 3)
    assert count(kb, "Frame") == 3
    with pytest.raises(StoreError, match="Another command replaced"), abandoned:
        pass
    with pytest.raises(StoreError, match="Another command replaced"):
        run = new_run()
        writer.begin_run(kb.store.connection, run)
        kb.delete("v")
        writer.write_frames(kb.store.connection, run, [scene(0)], {})


def test_a_read_that_loses_its_run_starts_again(kb):
    store_run(kb, "v", {}, 9)
    lengths = []

    def read(snapshot):
        run = snapshot.run("v")
        if not lengths:
            store_run(kb, "v", {}, 4)
        lengths.append(len(list(snapshot.scenes(run))))
        return lengths[-1]

    assert kb.store.read(read) == 4
    assert lengths == [0, 4]


def test_another_process_sees_changes(kb):
    with graphkb.connect() as other:
        assert other.videos() == []
        store_cohort(kb)
        assert [video.id for video in other.videos()] == ["A1", "A2", "A10"]
        kb.delete("A2")
        assert [video.id for video in other.videos()] == ["A1", "A10"]


def test_a_newer_store_is_refused(kb):
    kb.store.connection.write("MATCH (s:GraphKB) SET s.version = 99")
    try:
        with pytest.raises(StoreError, match=r"format version 99.*Upgrade"):
            graphkb.connect()
    finally:
        kb.store.connection.write("MATCH (s:GraphKB) SET s.version = $version", version=schema.VERSION)


def test_a_scan_of_many_videos_keeps_each_ones_own_frames(kb):
    for i in range(13):
        store_run(kb, f"v{i}", {"grasper retract gallbladder": [(i, i + 2)], "gallbladder": [(0, 15)]}, 15)
    found = kb.search([Fact("grasper", "left_of", "gallbladder")])
    assert [(moment.video, moment.start, moment.end) for moment in found] == [(f"v{i}", i, i + 2) for i in range(13)]
    snapshot = kb.store.snapshot()
    pages = snapshot.frames(snapshot.runs([]), 1, showing=["grasper"])
    assert [[scene.time for scene in page] for page in pages] == [[i] for i in range(13)]


def test_an_interruption_is_not_hidden_by_a_failing_clean_up(kb):
    with pytest.raises(KeyboardInterrupt), kb.store.connection.session():
        try:
            raise KeyboardInterrupt
        finally:
            raise BufferError


def test_a_metadata_field_can_be_removed(kb):
    with kb.store.update() as update:
        update.set_metadata("v", {"mrn": "001", "age": 54})
    kb.delete_field("MRN")
    assert kb.videos()[0].metadata == {"age": 54}
