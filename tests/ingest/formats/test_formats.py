import csv
import gzip
import io
import itertools
import json

import pytest
from PIL import Image

from graphkb.errors import InputError
from graphkb.records import Phase

from support import cli, empty, store_cohort, store_run, write_video


def flags(index, *on):
    return ",".join([str(index), *(str(int(i in on)) for i in range(100))])


def triplets(kb, video, time, source=None):
    scene = kb.frame(video, time, source)
    return [(scene.objects[a].name, verb, scene.objects[b].name) for a, verb, b, _ in scene.actions]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def cholect50(annotations):
    categories = {
        "instrument": {"0": "grasper", "2": "hook"},
        "verb": {"1": "retract", "9": "null_verb"},
        "target": {"0": "gallbladder", "8": "liver", "14": "null_target"},
        "phase": {"1": "carlot-triangle-dissection"},
        "triplet": {
            "17": "grasper,retract,gallbladder",
            "19": "grasper,retract,liver",
            "94": "grasper,null_verb,null_target",
        },
    }
    return {"fps": 1, "categories": categories, "annotations": annotations}


def row(triplet, box=(-1, -1, -1, -1)):
    return [triplet, 0, 1, *box, 1, 0, 1, -1, -1, -1, -1, 1]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text.encode(),
        lambda text: text.replace(",", ";").replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        lambda text: f"Triplets of case 7\nframe,{','.join(map(str, range(100)))}\n{text}".replace(",", "\t").encode(
            "utf-16"
        ),
    ],
)
def test_cholect45(kb, tmp_path, spoil):
    (tmp_path / "VID07.txt").write_bytes(spoil("\n".join([flags(0), flags(1, 17, 94, 60), flags(3, 96)])))
    kb.import_files("cholect45", tmp_path)
    assert [item.name for item in kb.frame("VID07", 1).objects] == ["grasper", "hook", "grasper", "gallbladder"]
    assert triplets(kb, "VID07", 1) == [("grasper", "retract", "gallbladder"), ("hook", "dissect", "gallbladder")]
    assert (triplets(kb, "VID07", 3), kb.videos()[0].runs[0].spans) == ([], [(0, 2), (3, 4)])


@pytest.mark.parametrize("bad", [flags(1)[:-2], flags(1)[:-1] + "2", "x" + flags(1), flags(0, 5), flags(-1)])
def test_a_bad_row_is_located_and_changes_nothing(kb, tmp_path, bad):
    store_run(kb, "VID01", {"hook": [(0, 2)]}, source="cholect45")
    before = kb.cypher("MATCH (n) WHERE NOT n:GraphKB RETURN n").rows
    write(tmp_path / "VID01.txt", flags(0))
    write(tmp_path / "VID02.txt", f"{flags(0)}\n\n{bad}")
    with pytest.raises(InputError, match=r"VID02\.txt, line 3"):
        kb.import_files("cholect45", tmp_path)
    assert kb.cypher("MATCH (n) WHERE NOT n:GraphKB RETURN n").rows == before


def test_cholect50(kb, tmp_path):
    left, right = (0.1, 0.1, 0.2, 0.2), (0.6, 0.1, 0.2, 0.2)
    frames = {"0": [[-1] * 15], "1": [row(17, left), row(19, left), row(94, right)], "2": [row(17), row(17)]}
    write(tmp_path / "labels/VID09.json", cholect50(frames))
    (tmp_path / "videos/VID09").mkdir(parents=True)
    Image.new("RGB", (60, 40)).save(tmp_path / "videos/VID09/000001.png")
    kb.import_files("cholect50", tmp_path)
    empty_frame, boxed, unboxed = kb.scenes("VID09")
    assert empty_frame.objects == []
    assert [item.box for item in boxed.objects] == [
        pytest.approx((0.1, 0.1, 0.3, 0.3)),
        pytest.approx((0.6, 0.1, 0.8, 0.3)),
        None,
        None,
    ]
    assert [(action.subject, action.predicate) for action in boxed.actions] == [(0, "retract")] * 2
    assert [(item.name, item.box) for item in unboxed.objects] == [("grasper", None)] * 2 + [("gallbladder", None)]
    assert kb.videos()[0].phases == [Phase("calot_triangle_dissection", 1, 3)]
    assert Image.open(io.BytesIO(kb.picture("VID09", 1))).size == (60, 40)
    for bad in (row(55), row(17, (0.9, 0.9, 0.9, 0.9)), row(17)[:9], "text"):
        with pytest.raises(InputError, match=r"bad\.json, frame 4, row 2"):
            kb.import_files("cholect50", write(tmp_path / "bad.json", cholect50({"4": [row(17), bad]})))


def test_both_forms_of_phase_file_agree(kb, tmp_path):
    names = ["Preparation"] * 50 + ["CalotTriangleDissection"] * 25
    write(tmp_path / "video01-phase.txt", "Frame\tPhase\n" + "".join(f"{i}\t{name}\n" for i, name in enumerate(names)))
    write(tmp_path / "video02-phase.txt", "0\t0\n25\t0\n50\t1\n")
    kb.import_files("cholec80-phases", tmp_path)
    expected = [Phase("preparation", 0, 2), Phase("calot_triangle_dissection", 2, 3)]
    assert [(video.id, video.phases) for video in kb.videos()] == [("VID01", expected), ("VID02", expected)]
    for first_row in ("0\t9", "\tPreparation", "#REF!\t0"):
        with pytest.raises(InputError, match=r"line 2: '.*' is not a"):
            kb.import_files("cholec80-phases", write(tmp_path / "x.txt", f"Frame\tPhase\n{first_row}\n25\t0"))


def test_one_operation_joins_in_any_order(kb, tmp_path):
    steps = [
        ("cholect45", write(tmp_path / "VID03.txt", f"{flags(0, 17)}\n{flags(1)}")),
        ("cholec80-phases", write(tmp_path / "video03-phase.txt", "0\t0\n25\t1")),
        ("metadata", write(tmp_path / "cases.csv", "video,age\nvid3,50")),
        ("media", write_video(tmp_path / "video03.mp4", [i / 25 for i in range(50)])),
    ]
    for order in list(itertools.permutations(steps))[::7]:
        empty(kb)
        for step in order:
            kb.import_files(*step)
        (video,) = kb.videos()
        assert (len(video.runs), len(video.phases), video.metadata, len(video.parts)) == (1, 2, {"age": 50}, 1)


def test_ssg_vqa_in_and_out(kb, tmp_path):
    objects = [
        {
            "bbox": [0, 0, 430, 200],
            "component": "liver",
            "type": "anatomy",
            "center": [215.0, 100.0],
            "location": "top-mid",
        },
        {
            "bbox": [0, 120, 86, 168],
            "component": "specimenbag",
            "type": "instrument",
            "center": [43.0, 144.0],
            "location": "bottom-left",
        },
        {
            "bbox": [301, 96, 387, 144],
            "component": "hook",
            "type": "instrument",
            "center": [344.0, 120.0],
            "location": "bottom-right",
        },
    ]
    lists = {
        "left": [[1], [], []],
        "right": [[], [0], []],
        "within": [[], [0], []],
        "horizontal": [[], [2], []],
        "retract": [[], [], [0]],
    }
    scene = {"objects": objects, "image_filename": "VID05_7", "relationships": lists}
    info = {
        "split": "new",
        "image_index": 0,
        "image_filename": ["VID05_7"],
        "triplet": ["hook,retract,liver", "hook,dissect,cystic_duct"],
    }
    original = write(tmp_path / "VID05_7.json", {"scenes": [scene], "info": info})
    kb.import_files("ssg-vqa", original)
    kb.import_files("ssg-vqa", write(tmp_path / "VID05_8.json", {"scenes": [{"objects": []}], "info": {}}))
    assert kb.videos()[0].runs[0].spans == [(7, 9)]
    assert kb.ask("What is containing the bag at 7?").answer == "liver"
    assert kb.ask("What is within the bag at 7?").answer == []
    assert kb.ask("What is within the bag at 7?", wording="ssg-vqa").answer == "liver"
    assert kb.ask("What is the name of the thing within the bag at 7?").answer == "liver"
    assert kb.ask("What is the name of the thing within the liver at 7?").answer == "specimen_bag"
    assert kb.ask("Where is the bag at 7?").answer == "bottom-left"
    kb.export("ssg-vqa", tmp_path / "out")
    exported = json.loads((tmp_path / "out/scene_graph/VID05_7.json").read_text())
    assert exported["scenes"] == [scene]
    assert sorted(exported["info"]["triplet"]) == sorted(info["triplet"])


def test_released_visual_genome(kb, tmp_path):
    objects = [
        {"object_id": i, "names": [name], "x": 10 * i, "y": 0, "w": 10, "h": 25}
        for i, name in enumerate(["Man", "bag"], 1)
    ]
    relationships = [{"subject_id": 1, "object_id": 2, "predicate": "next`) TO"}]
    write(tmp_path / "scene_graphs.json", [{"image_id": 5, "objects": objects, "relationships": relationships}])
    write(tmp_path / "image_data.json", [{"image_id": 5, "width": 100, "height": 50}])
    kb.import_files("visual-genome", tmp_path)
    scene = kb.frame("scene_graphs", 0)
    assert [(item.name, item.kind, item.box) for item in scene.objects] == [
        ("man", "thing", (0.1, 0, 0.2, 0.5)),
        ("bag", "thing", (0.2, 0, 0.3, 0.5)),
    ]
    assert scene.relations == [(0, "next_to", 1, 1)]


def test_scenes_go_out_and_in(kb, tmp_path):
    store_cohort(kb)
    store_run(kb, "A1", {"hook dissect liver": [(2, 9)]}, source="model", score=0.5)
    before = [
        "".join(kb.export_text(format, source=source))
        for format in ("scenes", "events")
        for source in ("labels", "model")
    ]
    empty(kb).import_files("scenes", write(tmp_path / "all.jsonl", before[0] + before[1]))
    assert [
        "".join(kb.export_text(format, source=source))
        for format in ("scenes", "events")
        for source in ("labels", "model")
    ] == before
    events = list(csv.DictReader(io.StringIO(before[3])))
    assert [(row["verb"], row["start"], row["duration"], row["score"]) for row in events] == [
        ("", "2.0", "7.0", "0.5"),
        ("dissect", "2.0", "7.0", "0.5"),
    ]


def test_scenes_with_a_vocabulary_of_their_own(kb, tmp_path):
    objects = [
        {"id": "a", "name": "Needle Driver", "kind": "instrument", "box": [0, 0, 0.2, 0.2]},
        {"id": "b", "name": "Gall bladder", "box": [0.5, 0, 1, 0.2]},
    ]
    line = {"time": 4, "objects": objects, "relations": [{"subject": "a", "predicate": "suture", "object": "b"}]}
    kb.import_files("scenes", write(tmp_path / "own.jsonl", line))
    assert kb.ask("what is suturing the gallbladder at 4").answer == "needle_driver"
    assert kb.ask("what is right of the needle driver at 4").answer == "gallbladder"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"time": 1, "objects": [', "not a whole JSON object"),
        ('{"objects": []}', "'time' is missing"),
        ('{"time": NaN, "objects": []}', "time should be a number"),
        ('{"time": 0, "objects": []}', "also on line 1"),
        ('{"time": 1, "objects": [{"name": "hok"}]}', "Did you mean hook"),
        ('{"time": 1, "objects": [{"name": "hook", "box": [10, 10, 90, 90]}]}', "not a box"),
        (
            '{"time": 1, "objects": [], "relations": [{"subject": 0, "predicate": "cut", "object": 1}]}',
            "not in the frame",
        ),
        ("[1, 2]", "not laid out"),
        ("[" * 5000, "nested too deeply"),
    ],
    ids=range(9),
)
def test_bad_scenes(kb, tmp_path, line, cause):
    with pytest.raises(InputError, match=f"bad.jsonl, line 2: .*{cause}"):
        kb.import_files("scenes", write(tmp_path / "bad.jsonl", '{"time": 0, "objects": []}\n' + line))
    assert kb.videos() == []


def test_coco(kb, tmp_path):
    store_run(kb, "v", {"hook dissect cystic_duct": [(1, 2)], "liver": [(1, 2)]}, 2)
    kb.import_files("media", write_video(tmp_path / "v.mp4", [i / 25 for i in range(50)], size=(100, 50)))
    document = json.loads(cli("export", "coco", "v").stdout)
    names = {category["id"]: category["name"] for category in document["categories"]}
    found = [(row["image_id"], names[row["category_id"]], row["bbox"]) for row in document["annotations"]]
    assert found == [(2, "hook", [70, 20, 20, 10]), (2, "liver", [0, 0, 100, 35])]
    kb.export("pictures", tmp_path / "pictures")
    assert [Image.open(tmp_path / "pictures" / image["file_name"]).size for image in document["images"]] == [
        (100, 50)
    ] * 2


def whole_graph(kb):
    """Every node with its edges, less the ids that a restore makes anew."""
    rows = kb.store.connection.read(
        "MATCH (n:!Job) RETURN labels(n), n {.*, run: 0, revision: 0, made_from: 0, shares: 0,"
        "id: CASE WHEN n:Run THEN 0 ELSE n.id END},"
        "[(n)-[r]->(m) | [type(r), properties(r), m.name, m.time, m.source]]"
    )
    return sorted(json.dumps([labels, node, sorted(map(str, edges))], sort_keys=True) for labels, node, edges in rows)


def test_a_backup_loses_nothing(kb, synthetic_video, tmp_path):
    store_cohort(kb).ingest(synthetic_video, "A1")
    with kb.store.update() as update:
        update.set_phases("A1", "spare", [Phase("preparation", 0.0, 1.0)])
        update.set_metadata("only metadata", {"flag": True, "weight": 1.5})
    before, backup = whole_graph(kb), tmp_path / "backup.jsonl.gz"
    assert cli("export", "store", "-o", backup).returncode == 0
    for video in kb.videos():
        kb.delete(video.id)
    cut = tmp_path / "cut.gz"
    for content in (backup.read_bytes()[:-9], gzip.compress(gzip.decompress(backup.read_bytes())[:-2000]), b"text"):
        cut.write_bytes(content)
        with pytest.raises(InputError, match=r"cut\.gz"):
            kb.import_files("store", cut)
        assert kb.videos() == []
    assert cli("import", "store", backup).returncode == 0
    assert whole_graph(kb) == before
    assert kb.picture("A1", 3)[:2] == b"\xff\xd8"
