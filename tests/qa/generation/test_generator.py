import json
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphkb.errors import InputError
from graphkb.qa.answering.executor import Frame
from graphkb.qa.answering.frame_answers import program_of
from graphkb.qa.generation import ssg_questions
from graphkb.qa.generation.dataset import sample_seconds
from graphkb.qa.generation.generator import Generator
from graphkb.qa.language.lexicon import lexicon_with
from graphkb.qa.language.parsing import parse
from graphkb.records import ALL_FACTS, Phase, Run, Video
from graphkb.scene import SceneGraph, SceneObject

from support import DETECTED, cli, scene, scenes, store_cohort

RUN = Run("v", "labels", list(ALL_FACTS), DETECTED)


def answer(question, graph):
    parsed = parse(question, lexicon_with(), at_a_frame=True)
    assert parsed.template and parsed.template.scope == "frame", question
    return program_of(parsed.template.id)(Frame(graph), parsed.slots)


@given(scenes(), st.integers(0, 99))
def test_parsing_a_generated_question_gives_back_its_answer(graph, seed):
    for question in Generator(seed).questions(RUN, graph):
        assert answer(question.text, graph) == question.answer, question.text
        theirs = ssg_questions.in_their_words(question.text)
        assert answer(ssg_questions.in_our_words(theirs), graph) == question.answer, theirs


@given(scenes(), st.integers(0, 99))
def test_mirroring_swaps_left_and_right(graph, seed):
    def swap(text):
        return "right".join(part.replace("right", "left") for part in text.split("left")) if type(text) is str else text

    boxes = [item.box and (1 - item.box[2], item.box[1], 1 - item.box[0], item.box[3]) for item in graph.objects]
    objects = [SceneObject(item.name, item.kind, box) for item, box in zip(graph.objects, boxes, strict=True)]
    mirrored = SceneGraph(0, 1, objects, graph.actions)
    mirrored.add_spatial_relations()
    for question in Generator(seed).questions(RUN, graph):
        assert answer(swap(question.text), mirrored) == swap(question.answer), question.text


@given(scenes())
def test_no_question_gives_its_answer_away(graph):
    for question in Generator().questions(RUN, graph):
        if (question.template.asks or "").startswith("query"):
            things = question.slots["things"]
            assert question.answer not in things
            assert not things.name or question.template.asks == "query_location"
            assert (things.colour, question.template.asks) != ("brown", "query_component")


def test_balancing_lowers_the_share_of_the_commonest_answer():
    graph = scene(0, "grasper retract gallbladder", "hook", "liver", "gallbladder")

    def majority(balance):
        generator = Generator(0, balance)
        asked = [q for _ in range(500) for q in generator.questions(RUN, graph) if q.template.id == "single_and_exist"]
        return max(Counter(question.answer for question in asked).values()) / len(asked)

    assert majority(True) < 0.58 < majority(False)


def test_a_run_is_asked_only_what_it_covers():
    graph = SceneGraph(0, 1, [SceneObject("hook", "instrument")])
    graph.add_action(0, "dissect", "liver", "anatomy")
    asked = Generator().questions(replace(RUN, covers=["instruments", "actions"], names=["hook", "grasper"]), graph)
    assert len(asked) > 5
    assert not [
        q.text for q in asked if "anatomical" in q.text or "left" in q.text or q.template.id == "zero_hop_count"
    ]


def test_frames_are_drawn_evenly_from_phases():
    phases = [Phase("a", 0, 10), Phase("b", 10, 900), Phase("c", 900, 1000)]
    video = Video("v", phase_segments=[phase.as_segment("labels") for phase in phases])
    for limit, expected in ((24, [8, 8, 8]), (60, [10, 25, 25]), (None, [10, 100, 100])):
        seconds = sample_seconds(video, replace(RUN, spans=[(0, 1000)]), limit, 0)
        assert [sum(phase.start <= second < phase.end for second in seconds) for phase in video.phases] == expected


def test_the_data_set(kb, tmp_path):
    def read(name):
        return {path.relative_to(tmp_path / name): path.read_text() for path in (tmp_path / name).rglob("*.*")}

    store_cohort(kb)
    printed = cli("questions", "-o", tmp_path / "a", "--seed", "1", "--frames", "4").stdout
    assert "12.8" in printed and "38.9" in printed
    kb.questions(tmp_path / "b", seed=1, frames=4)
    kb.questions(tmp_path / "c", seed=2, frames=4)
    assert read("a") == read("b") != read("c")
    splits = json.loads((tmp_path / "a/splits.json").read_text())
    assert sorted(video for videos in splits.values() for video in videos) == ["A1", "A10", "A2"]
    lines = [json.loads(line) for line in (tmp_path / "a/test.jsonl").read_text().splitlines()]
    assert {line["video"] for line in lines} == set(splits["test"])
    for line in lines[::5]:
        assert kb.ask(line["question"], line["video"], line["time"]).answer == line["answer"]
        assert isinstance(line["program"], list)
    rows = next((tmp_path / "a/qa_txt/A1").iterdir()).read_text().splitlines()
    assert rows[0].startswith("Which anatomical structures are present?|liver, gallbladder")
    assert {row.count("|") for row in rows} == {1, 4}
    with pytest.raises(InputError, match="not an empty folder"):
        kb.questions(tmp_path / "a")


def test_generated_questions_hold_on_the_exported_graphs(kb, tmp_path):
    boxes = {"liver": (0.1, 0.4, 0.9, 0.6), "gallbladder": (0.0, 0.4, 0.2, 0.7), "gut": (0.7, 0.0, 0.9, 0.2)}
    objects = [SceneObject(name, "anatomy", box) for name, box in boxes.items()]
    with kb.store.update() as update:
        update.add_run(RUN, [SceneGraph(float(second), objects=list(objects)) for second in range(3)])
    kb.questions(tmp_path)
    kb.export("ssg-vqa", tmp_path)
    written = json.loads((tmp_path / "scene_graph/v_0.json").read_text())["scenes"][0]["objects"]
    assert [item["location"] for item in written] == ["bottom-mid", "bottom-left", "top-right"]
    kb.delete("v")
    kb.import_files("ssg-vqa", tmp_path)
    assert [item.location for item in kb.frame("v", 0).objects] == ["center", "mid-left", "top-right"]
    rows = json.loads(cli("eval", "templates", tmp_path / "qa_txt", "--json").stdout)
    assert 0 < sum(row["agree"] for row in rows) == sum(row["questions"] for row in rows)
