import datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphkb import intervals
from graphkb.errors import InputError, NotFoundError
from graphkb.timeline.segments import Need

from support import empty, store_run

MODEL = {"hook dissect gallbladder": [(2, 12)], "grasper": [(0, 20)], "liver": [(0, 20)]}
PHASES = [("trocar_placement", 0, 62), ("calot_triangle_dissection", 62, 90)]


@pytest.fixture
def load(kb, tmp_path):
    def run(format, text, **options):
        (tmp_path / "table.csv").write_text(text)
        return kb.import_files(format, tmp_path / "table.csv", **options)

    return run


def exported(kb, format, **options):
    return "".join(kb.export_text(format, **options))


def times(kb, key, video="v"):
    return intervals.union((event.start, event.end) for event in kb.events(video) if event.key == key)


@pytest.mark.parametrize(
    ("text", "fps"),
    [
        ("video,phase,start,end\nv,Trocar_Placement,0,62\nv,CalotTriangleDissection,62,90", None),
        ("Phases\n\nCase;Step;From;To\nv;1;01:02;01:30,0\nv;Trocar placement;00:00;01:02\nv;Closure;;", None),
        (
            "video,label,start,end\n,,(ms),(ms)\nv,trocar-placement,0,62000\nv,carlot-triangle-dissection,62000,90000",
            None,
        ),
        ("phase,start,duration,video\ntrocar placement,0,62,v.mp4\n1,62,28,v.mp4\nTotal,0,90,", None),
        ("video,phase,start\nv,trocar placement,0\nv,1,62\nv,End,90", None),
        ("video,phase,start_frame,end_frame\nv,trocar placement,0,1549\nv,1,1550,2250", 25),
        ("video,phase,First frame,Last frame,Start (s)\nv,trocar placement,0,1549,0\nv,1,1550,2249,62", 25),
    ],
)
def test_one_table_of_phases_as_people_save_it(kb, load, text, fps):
    load("phases", text, fps=fps)
    assert [(video.id, video.phases, list(video.phase_sources)) for video in kb.videos()] == [("v", PHASES, ["phases"])]


def test_start_and_end_are_written_alike(kb, load):
    load("events", "video;tool;start;end\nv;hook;4;20,5\nv;hook;1.300;1.400")
    assert times(kb, "hook") == [(4, 20.5), (1300, 1400)]


def test_a_row_may_say_that_a_class_is_absent(kb, load):
    load("events", "video,tool,start,end,present\nv,hook,0,10,1\nv,hook,10,30,0")
    assert (times(kb, "hook"), kb.videos()[0].duration) == ([(0, 10)], 30)


def test_a_name_has_one_spelling(kb, load):
    load("phases", "video,phase,start,end\nv,TrocarPlacement,0,5\nv,TROCARPLACEMENT,5,9")
    load("phases", "video,phase,start,end\nw,trocarplacement,0,9")
    assert [video.phases for video in kb.videos()] == [[("trocar_placement", 0, 9)]] * 2
    load("events", "video,tool,start,end\nv,needle driver,0,5\nv,NeedleDriver,5,9")
    assert times(kb, "needle_driver") == [(0, 9)]


def test_a_workbook(kb, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Video", "Tool", "Start", "End", "Confidence"])
    book.active.append([7, "Hook", datetime.time(0, 0, 5), datetime.time(0, 1, 2), 0.5])
    book.save(tmp_path / "tools.xlsx")
    kb.import_files("events", tmp_path / "tools.xlsx")
    assert kb.events("7") == [("hook", None, None, 5, 62, 0.5)]


@pytest.mark.parametrize(
    ("format", "text", "cause"),
    [
        ("phases", "phase,start,end\nv,a,0,10\nv,b,9,20", r"line 3: b starts at 00:09, before a \(line 2\) ends"),
        ("phases", "phase,start,end\nv,7,0,10", "line 2: '7' is not a phase"),
        ("phases", "phase,start,end\nv,,0,10", "line 2: '' is not a phase"),
        ("phases", "note,start,end\nv,a,0,10", "no column called phase"),
        ("phases", "phase,start_frame,end_frame\nv,a,0,10", "count frames.*--fps"),
        ("phases", "phase,start,end,source\nv,a,0,10,Correction", "line 2: .*reserved"),
        ("phases", "phase,start,end,score\nv,a,0,10,50", "line 2: a score is a number from 0 to 1"),
        ("events", "label,start,end\nv,hok,0,10", "line 2: .*Did you mean hook.*kind"),
        ("events", "label,kind,start,end\nv,smoke,gas,0,10", "line 2: a kind is instrument or anatomy"),
        ("events", "tool,start,end\nv,liver,0,10", "line 2: liver is of the kind anatomy"),
        ("events", "tool,action,start,end\nv,hook,dissect,0,10", "line 2: an action needs"),
        ("phases", "phase,start,over\nv,a,0,10", "no column called end. If 'over'"),
        ("events", "tool,start,end\nv,Grasper+Hook,0,10", "line 2: .*names several classes"),
        ("events", "tool,start,end\nv,grasper/hook,0,10", "line 2: .*names several classes"),
        ("events", "tool,start,end\nv,,0,10", "line 2: it has times, but names no class"),
    ],
)
def test_doubtful_tables(kb, load, format, text, cause):
    with pytest.raises(InputError, match=cause):
        load(format, f"video,{text}")
    assert kb.videos() == []


def test_a_mistyped_id(kb, load, caplog):
    store_run(kb, "case01", {}, 2)
    for slip in ("case1", "csae01", "case_01", "caseO1"):
        with pytest.raises(NotFoundError, match=r"line 2: .*Did you mean case01"):
            load("phases", f"video,phase,start,end\n{slip},a,0,2")
    assert load("phases", "video,phase,start,end\ncase02,a,0,2").videos == ["case02"]
    assert "new videos: case02" in caplog.text
    assert load("events", "video,tool,start,end\ncase1,hook,0,2", before_ingest=True).videos == ["case1"]


def test_phases_and_out_of_body_time_go_out_and_in(kb, load):
    load("phases", "video,phase,start,end,score\n=v,0,0,30.5,0.75\n=v,Gallbladder extraction,30.5,60,\nw,1,5,9,")
    load("phases", "video,phase,start,end\n=v,Rest,10,20", source="second look")
    load("out-of-body", "video,start,end\n=v,1.25,4\nw,,")
    before = {format: exported(kb, format) for format in ("phases", "out-of-body")}
    assert before["phases"].splitlines() == [
        "video,phase,start,end,source,score",
        "'=v,preparation,0.0,10.0,phases,0.75",
        "'=v,rest,10.0,20.0,second_look,1.0",
        "'=v,preparation,20.0,30.5,phases,0.75",
        "'=v,gallbladder_extraction,30.5,60.0,phases,1.0",
        "w,calot_triangle_dissection,5.0,9.0,phases,1.0",
    ]
    assert before["out-of-body"].splitlines()[1:] == ["'=v,1.25,4.0,out-of-body,1.0", "w,,,,"]
    load("phases", before["phases"])
    assert "preparation,0.0,30.5" in exported(kb, "phases", source="phases")
    empty(kb)
    for format, text in before.items():
        load(format, text)
    assert {format: exported(kb, format) for format in before} == before


def test_events_keep_their_times_and_names(kb, load):
    load("events", 'video,key,start,end,score\nv,"Stapler,divide,artery",1.25,2.5,0.5\nv,fat,0.5,3,\nv,fat,2,3.5,')
    assert kb.events("v") == [
        ("fat", None, None, 0.5, 3.5, 1),
        ("stapler", None, None, 1.25, 2.5, 0.5),
        ("stapler", "divide", "artery", 1.25, 2.5, 0.5),
    ]
    frames = [(scene.time, len(scene.objects), len(scene.actions)) for scene in kb.scenes("v")]
    assert frames == [(0, 0, 0), (0.5, 1, 0), (1, 1, 0), (1.25, 3, 1), (2, 3, 1), (2.5, 1, 0), (3, 1, 0)]
    before = exported(kb, "events")
    empty(kb), load("events", before)
    assert exported(kb, "events") == before


def test_a_table_speaks_only_for_its_classes_and_time(kb, load):
    store_run(kb, "v", MODEL, source="model")
    load("events", "video,instrument,start,end\nv,hook,4,6\nw,clipper,0,3\nv,scissors,,")
    assert [times(kb, key) for key in ("hook", "hook,dissect,gallbladder", "grasper", "liver")] == [
        [(4, 6)],
        [(4, 6)],
        [(0, 20)],
        [(0, 20)],
    ]
    run = kb.videos()[0].recorded_by("events")
    assert (run.names, run.spans, run.covers) == (["clipper", "hook", "scissors"], [(0, 20)], [])
    assert kb.ask("Is the grasper visible at 5?", "v").answer is True
    assert [kb.ask(f"Was the {name} used?", "w").answer for name in ("hook", "grasper")] == [False, None]
    load("events", "video,instrument,start,end\nv,hook,4,6", start=3, end="00:08", replace=True)
    assert times(kb, "hook") == [(2, 3), (4, 6), (8, 12)]
    with pytest.raises(InputError, match="line 2: it lies outside"):
        load("events", "video,instrument,start,end\nv,hook,4,9", end=8)
    with pytest.raises(InputError, match=r"none of hook.*--source"):
        load("events", "video,instrument,start,end\nv,clipper,4,6")


def test_a_table_of_actions_leaves_presence_to_others_and_the_reverse(kb, load):
    store_run(kb, "v", MODEL | {"grasper retract liver": [(0, 9)]}, source="model")
    load("events", "video,tool,verb,target,start,end\nv,hook,cut,liver,10,14\nv,grasper,,,0,5\nw,hook,cut,liver,0,3")
    keys = ("hook", "hook,cut,liver", "hook,dissect,gallbladder", "grasper,retract,liver")
    assert [times(kb, key) for key in keys] == [[(2, 14)], [(10, 14)], [], [(0, 5)]]
    assert kb.ask("How long is the hook in view?", "v").answer == 12
    assert kb.ask("How long is the hook in view?", "w").answer is None
    assert kb.ask("How long does the hook cut the liver?", "w").answer == 3


def test_whole_operations_statistics(kb, load):
    store_run(kb, "a", {}, 100, source="model")
    load("events", "video,tool,start,end\na,hook,10,20.5\na,hook,15,30\na,grasper,0,5\nb,grasper,0,80")
    assert [kb.ask("How long is the hook in view?", video).answer for video in "ab"] == [20, 0]
    assert [video.run_for(Need.of("instruments"), "events").spans for video in kb.videos()] == [[(0, 100)], [(0, 80)]]


def test_a_resolved_timeline_goes_out_and_in(kb, load):
    store_run(kb, "v", MODEL, source="model", score=0.5)
    store_run(kb, "v", {"hook": [(5, 7)], "clipper": [(6, 8)]}, range(5, 8), source="fixed")
    before, frames = exported(kb, "events"), exported(kb, "scenes", source="model")
    load("events", before)
    with pytest.raises(InputError, match=r"model run, with its frames.*--source"):
        load("events", before.replace("12.0", "13.0"))
    assert (exported(kb, "events"), exported(kb, "scenes", source="model")) == (before, frames)
    empty(kb), load("events", before)
    assert exported(kb, "events") == before


@settings(max_examples=8)
@given(st.lists(st.tuples(st.sampled_from(["hook", "liver"]), st.integers(0, 90), st.integers(10, 40)), min_size=1))
def test_frames_agree_with_events(connected, tmp_path_factory, rows):
    kb, path = empty(connected), tmp_path_factory.mktemp("events") / "v.csv"
    path.write_text("class,start,end\n" + "".join(f"{name},{a / 10},{(a + length) / 10}\n" for name, a, length in rows))
    kb.import_files("events", path, "v")
    for name in ("hook", "liver"):
        showing = [scene for scene in kb.scenes("v") if name in (item.name for item in scene.objects)]
        expected = intervals.union((a / 10, (a + length) / 10) for its, a, length in rows if its == name)
        assert times(kb, name) == intervals.union((s.time, round(s.time + s.duration, 6)) for s in showing) == expected
