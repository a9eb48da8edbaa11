"""Phase, triplet and general scene graph files as they come, and what a second import may take away."""

import json

import pytest

from graphkb.errors import InputError

from support import store_run, write_video

PREPARATION, CALOT, CLIPPING = "preparation", "calot_triangle_dissection", "clipping_cutting"
STARTS = "Frame\tPhase\n0\tPreparation\n525\tCalotTriangleDissection\n16825\tClippingCutting\n"
NO_FLAGS = ",0" * 100


@pytest.fixture
def load(kb, tmp_path):
    def run(format, name, text, **options):
        (tmp_path / name).write_text(text)
        kb.import_files(format, tmp_path / name, **options)
        return kb.videos()[0]

    return run


@pytest.mark.parametrize(
    "text",
    [
        "Phase,Frame\nPreparation,1250\nPreparation,1275\nCalot triangle dissection,1300",
        "Phase;Frame\n0;1,25E+03\n0;1275\n1;1,30E+03",
        'Frame,Phase\n"1,250",0\n"1,275",0\n"1,300",1',
        "0 1250\n0 1275\n1 1300",
        "1.25E+03 Preparation\n1275.0 Preparation\n1300 Calot Triangle Dissection",
        ',Video,Frame,Time,Phase,Note\n0,v,1250,50,0,\n1,v,1275,51,0,"smoke, 1"\n2,v,1300,52,1,',
        "Frame\tPhase id\tPhase name\n25 fps\t1-7\t-\n1250\t1\tPreparation\n1275\t1\tPreparation\n1300"
        "\t2\tCalotTriangleDissection",
        "Time (s),Phase\n50,0\n51,0\n52,1",
        "Zeit (s),Phase\n50,0\n51,0\n52,1",
        "Time,Phase\ns,id\n50,0\n51,0\n52,1",
    ],
)
def test_layouts_of_one_phase_file(load, text):
    assert load("cholec80-phases", "v.csv", text).phases == [(PREPARATION, 50, 52), (CALOT, 52, 53)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Frame,Phase,Phase 2\n0,0,0\n25,0,1", "line 3: its columns give different phases"),
        ("Start,End,Phase\n0,524,Preparation\n525,900,ClippingCutting", "several columns of numbers"),
        ("1.25E+04,0\n1.25E+04,0", "line 2: 1.25E.04 has lost digits"),
        ("Time,Phase\n0,0\n1,0", "--fps"),
        ("Onset,Phase\n0,0\n20,1", "'onset' does not say what its numbers count"),
        ("Video,Frame,Phase\nA,0,Preparation\nB,700,ClippingCutting", "several videos: A, B"),
    ],
)
def test_doubtful_phase_files(load, text, cause):
    with pytest.raises(InputError, match=cause):
        load("cholec80-phases", "v.csv", text)


def test_a_row_for_each_phases_start(kb, load, caplog):
    known = [(PREPARATION, 0, 21), (CALOT, 21, 673)]
    assert load("cholec80-phases", "v.txt", STARTS).phases == known
    assert "line 4: nothing says when clipping_cutting ends" in caplog.text
    for last in ("End", "ClippingCutting"):
        assert load("cholec80-phases", "v.txt", f"{STARTS}17000\t{last}").phases == [*known, (CLIPPING, 673, 680)]
    store_run(kb, "v", {}, [699])
    assert load("cholec80-phases", "v.txt", STARTS).phases == [*known, (CLIPPING, 673, 700)]


def test_starts_in_seconds(load):
    phases = load("cholec80-phases", "v.csv", "Seconds,Phase\n0,0\n4,1\n20,End").phases
    assert phases == [(PREPARATION, 0, 4), (CALOT, 4, 20)]


def test_a_gap_between_samples_stays_unlabelled(load):
    phases = load("cholec80-phases", "v.txt", "0 0\n25 0\n50 0\n500 1\n525 1").phases
    assert phases == [(PREPARATION, 0, 3), (CALOT, 20, 22)]


def test_each_importer_takes_its_own_files(kb, tmp_path):
    for name, text in {
        "video01-phase.txt": "Frame\tPhase\n0\tPreparation\n25\tPreparation",
        "video01-tool.txt": "Frame\tGrasper\tHook\n0\t1\t0",
        "video01-timestamp.txt": "Frame\tPhase\n00:00:00.00\tPreparation",
        "VID01.txt": f"0{NO_FLAGS}",
        "README.txt": "Labels",
    }.items():
        (tmp_path / name).write_text(text)
    for format in ("cholec80-phases", "cholect45"):
        assert kb.import_files(format, tmp_path).videos == ["VID01"]
    assert (kb.videos()[0].phases, kb.videos()[0].current.frames) == ([(PREPARATION, 0, 2)], 1)


def test_frames_are_counted_at_the_medias_rate(kb, load, tmp_path):
    rows = [f"{frame},{int(frame >= 50)}\n" for frame in range(200)]
    with pytest.raises(InputError, match="unknown rate"):
        load("cholec80-phases", "Hei-Chole1_Annotation_Phase.csv", "".join(rows))
    kb.import_files("media", write_video(tmp_path / "Hei-Chole1.mp4", [i / 50 for i in range(200)], rate=50))
    for name, options in (("Hei-Chole1_Annotation_Phase.csv", {}), ("own.csv", {"id": "Hei-Chole1"})):
        video = load("cholec80-phases", name, "".join(rows), **options)
        assert [edge for phase in video.phases for edge in phase[1:]] == pytest.approx([0, 1, 1, 4], abs=0.02)
    assert len(kb.videos()) == 1
    with pytest.raises(InputError, match="which is meant with --fps"):
        load("cholec80-phases", "own.csv", "".join(rows[:60]), id="Hei-Chole1")


@pytest.mark.parametrize(
    ("format", "name", "text"),
    [
        ("cholec80-phases", "v.txt", "0\t0\n999999999\t1"),
        ("cholect45", "v.txt", f"0{NO_FLAGS}\n999999999{NO_FLAGS}"),
        ("cholect50", "v.json", '{"categories": {"instrument": {}}, "annotations": {"999999999": []}}'),
        ("ssg-vqa", "v_999999999.json", '{"scenes": [{"objects": []}]}'),
        ("scenes", "v.jsonl", '{"time": 999999999, "objects": []}'),
    ],
    ids=range(5),
)
def test_no_video_lasts_years(kb, load, format, name, text):
    with pytest.raises(InputError, match=f"{name}.*48 hours"):
        load(format, name, text)
    assert kb.videos() == []


@pytest.mark.parametrize(
    ("format", "line"),
    [
        ("cholec80-phases", lambda i: f"{25 * i}\t{i // 5}"),
        ("cholect45", lambda i: f"{i}{NO_FLAGS}"),
        ("scenes", lambda i: json.dumps({"time": i, "objects": []})),
    ],
)
def test_a_part_replaces_the_whole_only_on_request(kb, load, format, line):
    def duration(seconds, **options):
        return load(format, "v.txt", "\n".join(map(line, seconds)), **options).duration

    duration(range(10), fps=0.5)
    assert duration(range(10)) == 10  # the rate was wrong
    for part in ([3], range(8), range(10, 20)):
        with pytest.raises(InputError, match=r"only part of v's .*--replace"):
            duration(part)
    assert (kb.videos()[0].duration, duration(range(12)), duration(range(2), replace=True)) == (10, 12, 2)


def test_scenes_with_no_source_replace_only_what_they_correct(load):
    def seen(file, *names):
        lines = (json.dumps({"time": i, "objects": [{"name": name}]}) for i, name in enumerate(names))
        return set(load("scenes", file, "\n".join(lines), id="v").current.event_keys)

    seen("first.jsonl", "hook", "hook")
    with pytest.raises(InputError, match=r"lacks most of its labels \(hook\).*--source"):
        seen("second.jsonl", "liver", "liver")
    assert seen("first.jsonl", "clipper", "clipper") == {"clipper"}
    assert seen("first-fixed.jsonl", "clipper", "hook") == {"clipper", "hook"}


def test_visual_genome_with_loose_ends(kb, load, caplog):
    objects = [{"object_id": i, "names": ["cat"], "x": x, "y": 0, "w": 60, "h": 10} for i, x in enumerate((-35, 40))]
    relations = [{"subject_id": 0, "object_id": end, "predicate": "near"} for end in (1, 7)]
    load("visual-genome", "g.json", json.dumps([{"objects": objects, "relationships": relations}]))
    scene = kb.frame("g", 0)
    assert ([item.box for item in scene.objects], len(scene.relations)) == ([(0, 0, 0.25, 1), (0.4, 0, 1, 1)], 1)
    assert "skipped 1 relations with a missing end, and clipped 1 boxes" in caplog.text
