import datetime
import json

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recorders import record, steady

from graphkb import intervals
from graphkb.errors import InputError, NotFoundError
from graphkb.models import synthetic
from graphkb.records import ALL_FACTS, Run

from support import count, empty, owner, scene, store_run


def hide(kb, tmp_path, text, name="outside.csv", **options):
    (tmp_path / name).write_text(text)
    return kb.import_files("out-of-body", tmp_path / name, **options)


def hidden(kb, video, source=None):
    return {scene.time: scene.hidden for scene in kb.scenes(video, source) if scene.hidden}


def test_black_frames_are_marked_and_empty(kb, tmp_path):
    def draw(time):
        image = synthetic.draw(10).image
        if time in (3, 4):
            image = np.full_like(image, 6)
            image[:8, :64] = 255  # a recorder's caption
        return image

    kb.ingest(record(tmp_path / "a.mp4", steady(8, 1), draw, rate=1))
    assert [bool(scene.objects) for scene in kb.scenes("a")] == [True] * 3 + [False] * 2 + [True] * 3
    assert hidden(kb, "a") == {3: "black", 4: "black"}
    assert [event[3:5] for event in kb.events("a") if event.key == "hook"] == [(0, 3), (5, 8)]
    kb.export("scenes", tmp_path / "a.jsonl")
    kb.import_files("scenes", tmp_path / "a.jsonl", "copy")
    assert hidden(kb, "copy") == hidden(kb, "a")


@settings(max_examples=8)
@given(st.lists(st.tuples(st.integers(0, 22), st.integers(1, 9)), min_size=1, max_size=3), st.booleans())
def test_no_fact_survives_in_out_of_body_time_whichever_came_first(kb, halves, run_first):
    times = intervals.union((start / 2, (start + length) / 2) for start, length in halves)
    for video in kb.videos():
        kb.delete(video.id)
    for is_run in (run_first, not run_first):
        if is_run:
            for source in ("model", "labels"):
                store_run(kb, "v", {"hook dissect gallbladder": [(0, 12)]}, 12, source)
        else:
            with kb.store.update() as update:
                update.set_out_of_body("v", times)
    outside = {t for t in range(12) if intervals.intersect(times, [(t, t + 1)])}
    for source in ("model", "labels"):
        assert hidden(kb, "v", source) == dict.fromkeys(outside, "out_of_body")
        assert not intervals.intersect(intervals.union(event[3:5] for event in kb.events("v", source)), times)
    shown = "MATCH (:Video)-[:HAS_RUN]->()-[:HAS_FRAME]->()-[:SHOWS]->(i:Instrument) RETURN count(i)"
    assert kb.store.connection.read(shown) == [[2 * (12 - len(outside))]]
    with kb.store.update() as update:
        update.set_out_of_body("v", [], replacing=True)
    assert [event[3:5] for event in kb.events("v", "model")] == [(0, 12)] * 2
    assert (count(kb, "Run"), count(kb, "Frame"), count(kb, "Instrument")) == (2, 24, 24)


def test_a_change_made_meanwhile_uncovers_nothing(kb, tmp_path):
    with kb.store.update() as update:
        update.add_run(Run("v", "model", list(ALL_FACTS), []), [scene(0, "hook")])
        hide(kb, tmp_path, "video,start,end\nv,0,5", before_ingest=True)
    assert (kb.frame("v", 0).objects, kb.events("v")) == ([], [])
    with kb.store.update() as update:
        update.set_out_of_body("v", [(10, 11)])
        hide(kb, tmp_path, "video,start,end\nv,7,8")
    assert kb.videos()[0].out_of_body == [(0, 5), (7, 8), (10, 11)]


def test_no_route_serves_an_out_of_body_picture(kb, url, tmp_path):
    video = record(tmp_path / "a.mkv", [*steady(4), *(6 + time for time in steady(2))])
    kb.ingest(video)
    kb.import_files("media", video, "twin")
    assert kb.picture("a", 2, overlay=False)
    hide(kb, tmp_path, "video,start,end\na.mkv,0:02,0:03\nA,6,7")
    for name, time in (("a", 2), ("a", 2.99), ("a", 1.99), ("a", 5), ("twin", 2.5)):
        with pytest.raises(NotFoundError, match="withheld"):
            kb.picture(name, time, overlay=False)
    replies = [owner.get(f"{url}/picture?video=a&time={query}") for query in ("2", "2&overlay=model", "1", "3")]
    assert [reply.status_code for reply in replies] == [404, 404, 200, 200]
    query = '{ video(id: "a") { outOfBody { start } frame(time: 2) { hidden picture } } }'
    assert owner.post(f"{url}/graphql", json={"query": query}).json()["data"]["video"] == {
        "outOfBody": [{"start": 2}, {"start": 6}],
        "frame": {"hidden": "OUT_OF_BODY", "picture": None},
    }
    kb.export("store", tmp_path / "backup.gz")
    kb.delete("a")
    kb.import_files("store", tmp_path / "backup.gz")
    kb.export("pictures", tmp_path / "out", "a")
    names = sorted(f"a/{path.name}" for path in (tmp_path / "out/a").iterdir())
    assert names == [f"a/{second:06d}.jpg" for second in (0, 1, 3, 7)]
    assert [image["file_name"] for image in json.loads("".join(kb.export_text("coco", "a")))["images"]] == names


def test_intervals_add_up_unless_replaced(kb, tmp_path):
    video = record(tmp_path / "a.mp4", steady(4))
    kb.ingest(video)
    hide(kb, tmp_path, "start,end\n0,1", "a.csv")
    hide(kb, tmp_path, "start,end\n2,3", id="a")
    assert kb.videos()[0].out_of_body == [(0, 1), (2, 3)]
    assert kb.ingest(video) and kb.jobs()[0].skipped
    hide(kb, tmp_path, "video,start,end\na,,", replace=True)
    assert kb.videos()[0].out_of_body == [] and kb.picture("a", 2)
    assert hidden(kb, "a") == {}


def test_hidden_time_belongs_to_the_file_under_any_id_and_outlives_them(kb, tmp_path):
    def stored(name):
        store_run(kb, name, {"hook": [(0, 8)]}, 8)
        kb.import_files("media", video, name)
        return name

    def seen(name):
        return [event[3:5] for event in kb.events(name)]

    video = record(tmp_path / "a.mp4", steady(8, 1), rate=1)
    hide(kb, tmp_path, "start,end\n0,4", id=stored("first"))
    assert seen(stored("second")) == [(4, 8)]
    hide(kb, tmp_path, "start,end\n0,2", id="second", replace=True)
    assert seen("first") == [(2, 8)]
    kb.delete("first")
    kb.delete("second")
    kb.export("store", tmp_path / "backup.gz")
    empty(kb).import_files("store", tmp_path / "backup.gz")
    assert seen(stored("third")) == [(2, 8)]
    with pytest.raises(NotFoundError, match="withheld"):
        kb.picture("third", 1)


@pytest.mark.parametrize(
    "text",
    [
        "video,start,end\nv,5,90.5\nv,3600,3700",
        "Out of body\n\nCase No;Start (s);End (s);Note\nV.MP4;5;90,5;lens\n;;;\nv;3600;3700;\nTotal;;185,5;\nSeen",
        "\ufeffTO\tFROM\tID\r\n01:30.5\t00:05\tv\r\n1:01:40\t1:00:00\tv\r\n",
        'file,start_time,end_time\nv,00:00:05,"00:01:30,5"\nv,60:00,3650\nv,3640,3700',
    ],
)
def test_spellings_of_one_table(kb, tmp_path, text):
    hide(kb, tmp_path, text, before_ingest=True)
    assert [(video.id.lower(), video.out_of_body) for video in kb.videos()] == [("v", [(5, 90.5), (3600, 3700)])]


def test_a_workbooks_times_are_read_as_they_are_shown(kb, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Video", "Start", "End"])
    book.active.append(["v", datetime.time(0, 0, 5), datetime.timedelta(seconds=70)])
    book.active.append(["v", datetime.time(12, 30), datetime.time(13, 0)])  # typed as 12:30 and 13:00
    book.active["B3"].number_format = book.active["C3"].number_format = "h:mm"
    book.save(tmp_path / "a.xlsx")
    kb.import_files("out-of-body", tmp_path / "a.xlsx", before_ingest=True)
    assert kb.videos()[0].out_of_body == [(5, 70), (750, 780)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("video,start,end\nv,1,2\nv,9,3", "line 3: its end"),
        ("video,start,end\nv,9,", "line 2: an interval needs both"),
        ("video,start,end\nv,soon,3", "line 2: 'soon' is not a time"),
        ("video,start,end\nv,-1,3", "line 2"),
        ("video,start,end\n,1,3", "line 2: its video is empty"),
        ("video,start,end\nv,25:10:00,25:40:00", "mm:ss into hours"),
        ("video,start,end\nv,0.001,0.002", "fractions of a day"),
        ("video,start_frame,end_frame\nv,25,50", "columns start and end"),
        ("video,start,end,start,end\nv,1,2,3,4", "several start or end"),
        ("start,end\n1,2", "--id"),
    ],
)
def test_a_doubtful_table_changes_nothing(kb, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        hide(kb, tmp_path, text)
    assert kb.videos() == []
