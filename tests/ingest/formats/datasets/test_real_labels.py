"""The public label sets, against values worked out straight from their files."""

import csv
import itertools
import json
from collections import Counter

import numpy as np
import pytest

from support import cli, empty

ACTIONS = "MATCH (f:Frame)-[:SHOWS]->(:Instrument)-[r]->() WHERE r.score IS NOT NULL RETURN f.video, count(*)"


def stretches(seconds):
    groups = itertools.groupby(enumerate(sorted(seconds)), lambda pair: pair[1] - pair[0])
    return [[group[0][1], group[-1][1] + 1] for group in (list(pairs) for _, pairs in groups)]


class TestCholecT45:
    @pytest.fixture(scope="class")
    @classmethod
    def kb(cls, connected, data):
        empty(connected).import_files("cholect45", data / "cholect45")
        connected.import_files("cholec80-phases", data / "cholec80-phases")
        return connected

    @pytest.fixture(scope="class")
    @classmethod
    def files(cls, data):
        names = [line.split(":")[1].split(",") for line in (data / "cholect45/dict/triplet.txt").read_text().split()]
        return {
            path.stem: {
                int(row[0]): [n for n, flag in zip(names, row[1:], strict=True) if flag == "1"]
                for row in csv.reader(path.read_text().split())
            }
            for path in (data / "cholect45/triplet").iterdir()
        }

    @staticmethod
    def seconds(rows, *wanted):
        return {second for second, triplets in rows.items() if any(set(wanted) <= set(triplet) for triplet in triplets)}

    def test_counts(self, kb, files):
        assert {video.id: video.current.frames for video in kb.videos()} == {
            name: len(rows) for name, rows in files.items()
        }
        actions = {name: sum(t[1] != "null_verb" for row in rows.values() for t in row) for name, rows in files.items()}
        assert dict(kb.store.connection.read(ACTIONS)) == actions

    def test_operations(self, kb, files):
        for video, rows in files.items():
            clips, cuts = (self.seconds(rows, verb, "cystic_artery") for verb in ("clip", "cut"))
            expected = {
                "When does the clipper first appear?": min(self.seconds(rows, "clipper"), default=None),
                "When does the hook last appear?": max(self.seconds(rows, "hook"), default=None),
                "How long is the grasper in view?": len(self.seconds(rows, "grasper")),
                "total hook time on the gallbladder": len(self.seconds(rows, "hook", "gallbladder")),
                "How many clips went on the duct?": len(stretches(self.seconds(rows, "clip", "cystic_duct"))),
                "Was the artery clipped before it was cut?": min(clips) < min(cuts) if clips and cuts else None,
                "every time bipolar touches the liver for more than 5 seconds": [
                    span for span in stretches(self.seconds(rows, "bipolar", "liver")) if span[1] - span[0] > 5
                ],
                "longest stretch with no tool in view": max(
                    b - a for a, b in stretches(rows.keys() - self.seconds(rows))
                ),
                "was a bag used? and when": bool(self.seconds(rows, "specimen_bag")) or None,
            }
            assert {question: kb.ask(question, video).answer for question in expected} == expected, video

    def test_the_cohort(self, kb, files):
        def each(*wanted):
            return {video: self.seconds(rows, *wanted) for video, rows in files.items()}

        clips, scissors, liver = each("clip"), each("scissors"), each("coagulate", "liver")
        quartiles = np.percentile([min(seconds) for seconds in clips.values() if seconds], [50, 25, 75])
        assert kb.ask("median and IQR of time to first clip").answer == quartiles.tolist()
        early = {video for video in files if min(scissors[video], default=1e9) < min(clips[video], default=1e9)}
        assert set(kb.ask("Which cases used scissors before any clip?").answer) == early
        assert kb.ask("what % of cases used irrigation").answer == 10 * sum(map(bool, each("irrigate").values()))
        ranked = sorted((video for video in files if liver[video]), key=lambda video: -len(liver[video]))
        assert kb.ask("top 10 cases by coagulation time on the liver").answer == ranked
        videos = Counter(t for rows in files.values() for t in {",".join(t) for row in rows.values() for t in row})
        rare = {triplet for triplet, count in videos.items() if count < 5 and "null" not in triplet}
        assert set(kb.ask("which triplets occur in fewer than 5 videos?").answer) == rare
        assert kb.ask("cases where the cystic artery was never seen").answer is None

    def test_phases(self, kb, data):
        for path in (data / "cholec80-phases").iterdir():
            calot = sum(line.split()[1] == "1" for line in path.read_text().splitlines())
            assert kb.ask("how long was Calot's dissection", path.stem.removesuffix("-phase")).answer == calot


def test_cholect50(kb, data):
    kb.import_files("cholect50", data / "cholect50")
    actions = dict(kb.store.connection.read(ACTIONS))
    for path in (data / "cholect50/labels").iterdir():
        frames = json.loads(path.read_text())["annotations"]
        stored = list(kb.scenes(path.stem))
        assert {scene.time: sum(item.box is not None for item in scene.objects) for scene in stored} == {
            int(second): len(rows) for second, rows in frames.items()
        }
        assert actions[path.stem] == sum(row[0] < 94 for rows in frames.values() for row in rows)
        assert kb.picture(path.stem, stored[0].time)[:2] == b"\xff\xd8"


def test_ssg_vqa_answers_are_reproduced(kb, data):
    kb.import_files("ssg-vqa", data / "ssg-vqa")
    folder = data / "ssg-vqa/qa_txt/VID01"
    first, second = (
        json.loads(cli("eval", "templates", folder / name, "--json").stdout) for name in ("1.txt", "262.txt")
    )
    assert sum(row["agree"] for row in first if row["family"] != "fixed") == 25
    assert sum(row["parsed"] for row in second) == len((folder / "262.txt").read_text().splitlines())


def test_visual_genome_and_vrd(kb, data):
    kb.import_files("visual-genome", data / "visual-genome", "genome")
    kb.import_files("vrd", data / "vrd/annotations_test.json", "vrd")
    graphs = [graph or {} for _, graph in json.loads((data / "visual-genome/data_annos_img_test.json").read_text())]
    edges = [
        {(row["sub"], index, row["obj"]) for row in graph.get("rels", []) for index in row["pred"]} for graph in graphs
    ]
    expected = [(len(graph.get("objs", [])), len(found)) for graph, found in zip(graphs, edges, strict=True)]
    assert [(len(scene.objects), len(scene.relations)) for scene in kb.scenes("genome")] == expected
    images = json.loads((data / "vrd/annotations_test.json").read_text()).values()
    assert [len(scene.relations) for scene in kb.scenes("vrd")] == [len(set(map(str, rows))) for rows in images]
