"""Users' labels keep their names, under any procedure, and say no more than was looked for."""

import json
import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from graphkb.cli import app
from graphkb.errors import InputError

from support import store_run

BOX = [0.1, 0.1, 0.3, 0.3]
MANUAL = Path(__file__).parents[3] / "docs/procedures.md"


@pytest.fixture
def load(kb, tmp_path):
    def run(format, content, name="v.txt", **options):
        (tmp_path / name).write_text(content if isinstance(content, str) else "\n".join(map(json.dumps, content)))
        kb.import_files(format, tmp_path / name, **options)
        return kb.videos()[0]

    return run


def frame(*names, time=0, **more):
    return {"time": time, "objects": [{"name": name, "box": BOX} for name in names], **more}


def test_classes_and_verbs_keep_their_names(kb, load, tmp_path, caplog):
    action = {"subject": 0, "predicate": "Divide", "object": 1}
    load("scenes", [frame("Suction", "artery", "plate", "fat", "SpecimenBag", relations=[action])])
    expected = ["artery", "fat", "plate", "specimen_bag", "suction", "suction,divide,artery"]
    assert [event.key for event in kb.events("v")] == expected
    assert "'fat' is stored under that name, and is not counted as omentum" in caplog.text
    names = kb.videos()[0].current.names
    assert "hook" in names and not {"irrigator", "omentum"}.intersection(names)
    kb.export("ssg-vqa", tmp_path / "out")
    kb.import_files("ssg-vqa", tmp_path / "out", "w")
    assert [event.key for event in kb.events("w")] == expected


def test_labels_cover_the_anatomy_that_their_source_shows(kb, load):
    load("scenes", [frame("gallbladder", video="a"), frame("hook", video="b"), frame("liver", video="c", source="x")])
    asked = [("liver", "a"), ("liver", "b"), ("gallbladder", "b"), ("clipper", "b"), ("clipper", "c")]
    answers = [kb.ask(f"Is the {name} visible at 0?", video).answer for name, video in asked]
    assert answers == [None, None, False, False, None]


def test_corrected_frames(kb, load):
    store_run(kb, "v", {"hook dissect liver": [(0, 30)], "liver": [(0, 30)]}, 30, source="model")
    lines = [json.loads(line) for line in kb.export_text("scenes")][6:24]
    for line in lines:
        line["objects"] = [{"name": "clipper", "box": [0.8, 0.8, 1, 1]}, *line["objects"][1:]]
    with pytest.raises(InputError, match="--source NAME"):
        load("scenes", lines)
    for options, edit in (({"source": "correction"}, {}), ({}, {"source": "Correction"})):
        with pytest.raises(InputError, match="reserved"):
            load("scenes", [line | edit for line in lines], **options)
    load("scenes", lines, source="checked")
    assert [kb.ask(f"How long is the {name} in view?", "v").answer for name in ("hook", "clipper")] == [12, 18]
    assert kb.frame("v", 6).relations == [(1, "above", 0, 1), (1, "left_of", 0, 1)]


def test_an_export_imported_again_erases_nothing_hidden(kb, load):
    load("scenes", [frame("hook", time=time) for time in range(6)])
    load("out-of-body", "video,start,end\nv,0,4")
    load("scenes", "".join(kb.export_text("scenes")))
    load("out-of-body", "video,start,end\nv,0,1", replace=True)
    assert [(event.start, event.end) for event in kb.events("v")] == [(1, 6)]


@pytest.mark.parametrize(
    "text",
    [
        "Frame\tPhase\n0\tTrocarPlacement\n25\tPreparation\n50\tClipping and cutting",
        "Phases\nTrocarPlacement,0\nPreparation,25\nClippingCutting,50",
        "v,0,3,TrocarPlacement\nv,25,4,Preparation\nv,50,5,ClippingCutting",
    ],
)
def test_a_phase_file_with_phases_of_its_own(load, text):
    phases = load("cholec80-phases", text).phases
    assert phases == [("trocar_placement", 0, 1), ("preparation", 1, 2), ("clipping_cutting", 2, 3)]


def test_another_procedure(kb, load, tmp_path):
    (tmp_path / "hernia.yaml").write_text("instruments: tacker\nanatomy: sac\nphases: access, repair")
    load("scenes", [frame("tacker")], procedure=tmp_path / "hernia.yaml")
    video = load("cholec80-phases", "0 0\n25 1")
    assert (video.procedure, [phase.name for phase in video.phases]) == ("hernia", ["access", "repair"])
    assert [each["name"] for each in json.loads("".join(kb.export_text("coco")))["categories"]] == ["tacker", "sac"]
    for format, name in (("cholect45", "v.txt"), ("cholect50", "v"), ("cholec80-tools", "v"), ("ssg-vqa", "v_1")):
        with pytest.raises(InputError, match="labels cholecystectomy, but v's procedure is hernia"):
            load(format, "", name)


def test_the_manuals_example(kb, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = MANUAL.read_text().partition("## An example")[2].partition("\n## ")[0]
    for name, content in re.findall(r"cat > (\S+) <<END\n(.*?)END", example, re.DOTALL):
        Path(name).write_text(content)
    commands = re.findall(r"^graphkb (.*?)(?: +# (.*))?$", example, re.MULTILINE)
    assert len(commands) > 3
    for command, printed in commands:
        result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
        assert result.exit_code == 0 and printed in result.stdout, result.output
