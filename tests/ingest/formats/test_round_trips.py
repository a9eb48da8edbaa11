"""What is exported and imported again says no more and no less than it did."""

import json

import pytest

from graphkb.records import ALL_FACTS, Run
from graphkb.scene import SceneGraph, SceneObject

from support import empty

STAPLING = {
    "objects": [
        {"name": "stapler", "kind": "instrument", "box": [0.1, 0.1, 0.3, 0.3]},
        {"name": "stomach", "kind": "anatomy", "box": [0.2, 0.2, 0.9, 0.9]},
    ],
    "relations": [{"subject": 0, "predicate": "staple", "object": 1}],
}


def account(kb):
    snapshot = kb.store.snapshot()
    (run,) = snapshot.catalogue.runs
    described = (run.covers, run.names, run.stills, run.spans)
    return described, list(snapshot.scenes(run)), snapshot.tracks([run]), kb.events(run.video)


def import_lines(kb, path, lines):
    path.write_text("\n".join(map(json.dumps, lines)))
    kb.import_files("scenes", path)


def assert_survives(kb, path):
    before = account(kb)
    kb.export("scenes", path)
    empty(kb).import_files("scenes", path)
    assert account(kb) == before


@pytest.mark.parametrize(
    "lines",
    [
        [{"time": time, **STAPLING} for time in range(3)],
        [{"time": time, "duration": 5, "objects": [{"name": "hook"}]} for time in range(0, 30, 5)],
        [{"time": time / 3, "duration": 1 / 3, **STAPLING} for time in range(5)],
    ],
    ids=["own classes", "sparse", "thirds"],
)
def test_labels(kb, tmp_path, lines):
    import_lines(kb, tmp_path / "v.jsonl", lines)
    assert_survives(kb, tmp_path / "out.jsonl")


@pytest.mark.parametrize("stills", [True, False])
def test_a_model_run(kb, tmp_path, stills):
    hook = SceneObject("hook", "instrument", (0.1, 0.1, 0.3, 0.3), 0.7, "center", None if stills else 4)
    scenes = [SceneGraph(float(time), 1.0, [hook]) for time in (0, 1, 2, 10**8 if stills else 9)]
    with kb.store.update() as update:
        update.add_run(Run("v", "model", list(ALL_FACTS[:4]), ["hook", "stapler"], stills), scenes)
    assert_survives(kb, tmp_path / "out.jsonl")


def test_an_export_with_no_coverage_still_imports(kb, tmp_path):
    hook = {"id": 0, "name": "hook", "box": [0.1, 0.1, 0.3, 0.3], "score": 0.8}
    lines = [{"video": "v", "source": "model", "time": t, "objects": [hook], "relations": []} for t in (0, 2, 4)]
    import_lines(kb, tmp_path / "old.jsonl", lines)
    (covers, _, _, spans), _, (tracks,), _ = account(kb)
    assert (covers, spans, len(tracks)) == (list(ALL_FACTS), [(0, 6)], 1)


def test_triplets_through_ssg_vqa(kb, tmp_path):
    rows = [[second, *(int(i in on) for i in range(100))] for second, on in enumerate([(), (17, 60), (94,), (17, 94)])]
    (tmp_path / "v.txt").write_text("\n".join(",".join(map(str, row)) for row in rows))
    kb.import_files("cholect45", tmp_path / "v.txt")
    before = account(kb)
    kb.export("ssg-vqa", tmp_path / "out")
    empty(kb).import_files("ssg-vqa", tmp_path / "out")
    assert account(kb) == before
    for path in (tmp_path / "out/scene_graph").iterdir():
        document = json.loads(path.read_text())
        del document["info"]["graphkb"]
        path.write_text(json.dumps(document))
    empty(kb).import_files("ssg-vqa", tmp_path / "out")
    assert kb.ask("How long is the liver in view?", "v").answer is None
