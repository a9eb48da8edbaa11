"""The search form on real labels, against counts made straight from their files."""

import csv
import json
from collections import defaultdict

import pytest
from browsing import choose, downloaded_rows, press

from support import empty

SIDE, HEIGHT = 40 / 430, 40 / 240  # how far apart two centres must be, as docs/data-model.md says


@pytest.fixture(scope="module")
def seconds(connected, data):
    """Each labelled (video, second) with its rows: instrument, verb, target and the centre of the box."""
    empty(connected)
    for name in ("cholect45", "cholect50"):
        connected.import_files(name, data / name)
    lines = (data / "cholect45/dict/triplet.txt").read_text().split()
    triplets = [line.partition(":")[2].split(",") for line in lines]
    found = defaultdict(list)
    for path in data.glob("cholect45/triplet/*.txt"):
        for second, *flags in csv.reader(path.read_text().splitlines()):
            found[path.stem, int(second)] = [(*triplets[i], None) for i, flag in enumerate(flags) if flag == "1"]
    for path in data.glob("cholect50/labels/*.json"):
        labels = json.loads(path.read_text())
        names = labels["categories"]["triplet"]
        for second, rows in labels["annotations"].items():
            for triplet, _, _, x, y, width, height, *_ in (row for row in rows if row[0] != -1):
                centre = None if x == -1 else (x + width / 2, y + height / 2)
                found[path.stem, int(second)].append((*names[str(triplet)].split(","), centre))
    return found


def acts(rows, instrument=None, verb=None, target=None):
    wanted = (instrument, verb, target)
    return any(row[1] != "null_verb" and all(a in (None, b) for a, b in zip(wanted, row, strict=False)) for row in rows)


def offsets(rows, first, second):
    centres = [[row[3] for row in rows if row[0] == name and row[3]] for name in (first, second)]
    return [(b[0] - a[0], b[1] - a[1]) for a in centres[0] for b in centres[1]]


def found_by(page, facts):
    for position, (subject, relation, other) in enumerate(facts):
        if position:
            press(page, "Add a fact")
        choose(page, Subject=subject, Relation=relation, Object=other)
    press(page, "Find moments")
    return [(video, int(float(start)), int(float(end))) for video, _, start, end in downloaded_rows(page)[1:]]


PATTERNS = {
    "hook,any action,anything;grasper,any action,anything": lambda r: acts(r, "hook") and acts(r, "grasper"),
    "any instrument,any action,liver;hook,dissect,anything": lambda r: (
        acts(r, target="liver") and acts(r, "hook", "dissect")
    ),
    "grasper,is left of,bipolar": lambda r: any(x > SIDE for x, _ in offsets(r, "grasper", "bipolar")),
    "grasper,is right of,grasper": lambda r: any(x > SIDE for x, _ in offsets(r, "grasper", "grasper")),
    "bipolar,is below,grasper;bipolar,any action,anything": lambda r: (
        any(y > HEIGHT for _, y in offsets(r, "grasper", "bipolar")) and acts(r, "bipolar")
    ),
    "bipolar,is beside,grasper": lambda r: any(
        abs(x) > SIDE and abs(y) <= HEIGHT for x, y in offsets(r, "bipolar", "grasper")
    ),
}


@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_form_finds_what_the_files_hold(seconds, visit, pattern):
    expected = {key for key, rows in seconds.items() if PATTERNS[pattern](rows)}
    stretches = sum((video, second - 1) not in expected for video, second in expected)
    found = found_by(visit("search"), [fact.split(",") for fact in pattern.split(";")])
    assert {(video, second) for video, start, end in found for second in range(start, end)} == expected
    assert len(found) == stretches > 0
    if pattern == next(iter(PATTERNS)):
        assert (stretches, len(expected)) == (320, 7594)
