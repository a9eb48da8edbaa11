import csv

import pytest

from graphkb.errors import InputError

HEADER = "Frame\tGrasper\tHook\tSpecimenBag\n"


def test_from_the_root_and_beside_other_files(kb, tmp_path):
    (folder := tmp_path / "tool_annotations").mkdir()
    (folder / "video07-tool.txt").write_text(f"{HEADER}0\t1\t0\t0\n25\t1\t0\t1\n50\t0\t0\t1\n250\t1\t0\t0\n")
    for other in ("video07-phase.txt", "video07-timestamp.txt"):
        (folder / other).write_text("Frame\tPhase\n0\tPreparation")
    for path in (tmp_path, folder):
        assert kb.import_files("cholec80-tools", path).videos == ["VID07"]
    events = [(event.key, event.start, event.end) for event in kb.events("video07")]
    assert events == [("grasper", 0, 2), ("specimen_bag", 1, 3), ("grasper", 10, 11)]
    assert [kb.ask(f"Is the {name} visible at 1?").answer for name in ("hook", "liver")] == [False, None]


@pytest.mark.parametrize(
    ("text", "cause"),
    [(f"{HEADER}0\t1\t2\t0", "line 2: a flag"), (f"{HEADER}0\t1\t0", "line 2: a flag"), ("0\t1\t0", "no header")],
)
def test_bad_files(kb, tmp_path, text, cause):
    (tmp_path / "v-tool.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        kb.import_files("cholec80-tools", tmp_path)


def test_a_real_operation(kb, data):
    path = data / "cholec80/tool_annotations/video01-tool.txt"
    kb.import_files("cholec80-tools", path)
    rows = list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))
    for name, heading in (("hook", "Hook"), ("bag", "SpecimenBag")):
        assert kb.ask(f"How long is the {name} in view?").answer == sum(row[heading] == "1" for row in rows)
