import json

import pytest

from graphkb.errors import InputError
from graphkb.procedures import Procedure
from graphkb.qa.language.lexicon import lexicon_with
from graphkb.qa.language.parsing import parse
from graphkb.qa.language.templates import SLOT, expand, fixed_words, templates
from graphkb.qa.suggest import suggest
from graphkb.records import ALL_FACTS, Phase, Run
from graphkb.scene import SceneGraph, SceneObject

from support import empty, store_cohort

APPENDECTOMY = Procedure.from_record(
    {
        "name": "appendectomy",
        "words": ["lap appy"],
        "instruments": {
            "babcock": {"stays": True, "colour": "green"},
            "stapler": {"words": ["endo gia"], "loose_words": ["staple gun"], "colour": "silver"},
            "harmonic": {},
            "ligasure": {},
            "pouch": {"container": True},
        },
        "anatomy": {"appendix": {"colour": "pink"}, "artery": {}, "caecum": {}},
        "verbs": {"staple": {}, "seal": {}, "lift": {}, "tie": {"ing": "tying"}},
        "phases": {"trocarplacement": {}, "stapling": {}, "leak_test": {}},
        "groups": {
            "energy_device": {"members": ["harmonic", "ligasure"]},
            "sealed_structure": {"members": ["artery", "caecum"]},
            "closing": {"members": ["stapling", "leak_test"]},
        },
    }
)
BARE = Procedure.from_record({"name": "hernia_repair"})


def store_case(kb, video, script, phases, procedure=APPENDECTOMY, names=APPENDECTOMY.objects):
    def frame(time):
        graph, facts = SceneGraph(float(time)), [fact.split() for fact, (a, b) in script.items() if a <= time < b]
        for i, (name, *_) in enumerate(facts):
            kind = "anatomy" if name in APPENDECTOMY.anatomy else "instrument"
            graph.objects.append(SceneObject(name, kind, (i / 5, i / 5, i / 5 + 0.1, i / 5 + 0.1)))
        graph.add_spatial_relations()
        for i, (_, *action) in enumerate(facts):
            if action:
                graph.add_action(i, *action, "instrument" if action[1] == "pouch" else "anatomy")
        return graph

    with kb.store.update(procedure=procedure) as update:
        update.add_run(Run(video, "labels", list(ALL_FACTS), list(names)), map(frame, range(20)))
        update.set_phases(video, "labels", [Phase(*phase) for phase in phases])


def store_appendectomies(kb):
    phases = [("trocarplacement", 0, 5), ("stapling", 5, 16), ("leak_test", 16, 20)]
    script = {"appendix": (0, 20), "babcock lift appendix": (1, 15), "harmonic seal artery": (2, 5)}
    script |= {"ligasure seal caecum": (4, 7), "stapler staple appendix": (8, 12), "pouch": (16, 19)}
    store_case(kb, "B1", script | {"babcock lift pouch": (17, 19)}, phases)
    store_case(kb, "B2", {"appendix": (0, 20), "stapler staple appendix": (6, 12), "harmonic": (0, 1)}, phases)
    return kb


@pytest.fixture(scope="module", params=["alone", "beside others"])
def kb(connected, request):
    store_appendectomies(empty(connected))
    return connected if request.param == "alone" else store_cohort(connected)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What is the endo GIA doing?", "staple"),
        ("Is the stapler stapling the appendix?", True),
        ("Is the babcock tying the appendix?", False),
        ("How many green instruments are there?", 1),
        ("What color is the appendix?", "pink"),
        ("Which instruments are idle at 0:16?", []),
        ("Is the pouch lifted at 0:17?", True),
        ("When was the artery first sealed?", 2),
        ("When was the pouch first lifted?", 17),
        ("artery first or caecum first?", "artery"),
        ("How many instrument changes were there?", 2),
        ("How long was TrocarPlacement?", 5),
        ("how long was trocar placement", 5),
        ("how long was stapling", 11),
        ("how long was closing", 15),
        ("when does the leak test start", 16),
        ("how long were the energy devices in view", 5),
        ("how long were energy devices sealing the sealed structures", 5),
        ("median energy device time", 3),
        ("median stapler time", 5),
        ("median stapling time", 11),
        ("which cases used the ligasure", ["B1"]),
        ("cases most like B1", ["B2"]),
        ("ok so what is that staple gun up to", "staple"),
        ("tally of tools on screen pls", 2),
        ("at what point does the ligasure turn up", 4),
        ("how long did the trocar placement go on for", 5),
        ("at what point does an energy device turn up", 2),
    ],
)
def test_answers(kb, question, expected):
    answer = kb.ask(question, "B1", 9)
    assert (answer.answer, answer.reason) == (expected, None)


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("Is an energy device visible?", "is a group"),
        ("What is left of the energy device?", "is a group"),
        ("have we got an energy device in the shot", "is a group"),
        ("What color is the harmonic?", "no colour"),
        ("tally of yellowish tools on screen pls", "colour"),
        ("what's holding the appendix", "'holding' is not in the vocabulary"),
        ("is anything dissecting the artery right now", "'dissecting' is not in the vocabulary"),
        ("How many clips were used?", "not in the vocabulary"),
        ("have we got a gallbladder in the shot", "not in the vocabulary"),
        ("how long was the stapler in view in appendectomy cases", "B1 alone"),
        ("typical stapler time in hernia cases please", ""),
    ],
)
def test_declines(kb, question, reason):
    answer = kb.ask(question, "B1", 3)
    assert answer.status == "cannot_answer" and reason in answer.reason


def test_clips_suggestions_and_generated_questions(kb, tmp_path):
    assert [clip["video"] for clip in kb.ask("give me 20 clips of stapling the appendix").answer] == ["B2", "B1"]
    kb.questions(tmp_path, videos=["B1"], frames=4)
    lines = [json.loads(line) for line in (tmp_path / "train.jsonl").read_text().splitlines()]
    assert any("pink" in line["question"] for line in lines)
    for line in lines[::3]:
        assert kb.ask(line["question"], "B1", line["time"], "template").answer == line["answer"], line
    for question in kb.store.read(lambda snapshot: suggest(snapshot, "B1", 9, 20)):
        assert kb.ask(question, "B1", 9, "template").status == "answered", question


def test_a_cohort_has_one_procedure(kb):
    if len(kb.videos()) == 2:
        assert kb.ask("which triplets occur in fewer than 2 videos", "B1").caveats[1:] == []
        assert "no cholecystectomy videos" in kb.ask("median hook time in cholecystectomy cases").reason
        return
    question = "how many cases used stapling the appendix"
    refusal = kb.ask(question)
    assert refusal.status == "ambiguous" and "'across all procedures'" in refusal.reason
    for answer in (
        kb.ask(f"{question} in appendectomy cases", "A1"),
        kb.ask("how many appendectomies used stapling the appendix"),
        kb.ask("how many lap appy cases used stapling the appendix", procedure="cholecystectomy"),
        kb.ask(question, procedure="Lap Appy"),
        kb.run_template("count_of_cases", {"activity": "stapling appendix"}, procedure="appendectomy"),
    ):
        assert (answer.answer, answer.sources, answer.caveats) == (2, {"labels": 2}, [])
    on_screen, pooled = kb.ask(question, "B2"), kb.ask(f"{question} across all procedures", "B2")
    assert on_screen.sources == {"labels": 2} and "procedure of B2" in on_screen.caveats[0]
    assert pooled.sources == {"labels": 5} and "pools 3 cholecystectomy and 2 appendectomy" in pooled.caveats[0]
    assert kb.ask("median energy device time", "A1").answer == 6
    for words in ("excluding", "outside", "other than", "not in"):
        assert kb.ask(f"median grasper time {words} appendectomy cases").answer is None
    assert kb.ask("when was the artery first clipped", "A10").answer == 6
    assert kb.ask("median stapler time", "A1").answer is None
    assert kb.ask("cases most like B1 across all procedures").answer is None
    with pytest.raises(InputError, match="Did you mean appendectomy"):
        kb.ask(question, procedure="apendectomy")


def test_names_need_no_procedure_file(kb):
    store_case(kb, "H1", {"tacker cut mesh": (3, 6)}, [("meshplacement", 0, 20)], BARE, ["tacker"])
    store_case(kb, "H2", {"tacker": (3, 6)}, [("closure", 0, 20)], BARE, ["tacker"])
    questions = ("how long was mesh placement", "how long was the tacker cutting the mesh")
    assert [kb.ask(question, video).answer for video in ("H1", "H2") for question in questions] == [20, 3, 0, 0]
    for video in ("H1", "H2"):
        kb.delete(video)


@pytest.mark.parametrize("part", ["instruments", "verbs", "phases"])
def test_no_name_breaks_a_fixed_wording(part):
    examples = {"activity": "stapler", "verb": "seal", "phase": "leak test", "quantity": "stapler time"}
    examples |= dict.fromkeys(("object", "target", "anchor", "things"), "appendix") | {"instrument": "stapler"}
    examples |= {"relation": "above", "location": "center", "group": "x", "field": "y"}
    for template in templates():
        sentence = next(expand(template.wordings[0]))
        question = sentence.format(**{n: examples.get(n.removeprefix("other_"), "5") for n in SLOT.findall(sentence)})
        expected = parse(question, lexicon_with(APPENDECTOMY), template.scope == "frame").template
        assert expected, question
        for word in fixed_words().intersection(question.lower().strip("?.").split()):
            lexicon = lexicon_with(APPENDECTOMY.with_names(**{part: [word]}))
            assert parse(question, lexicon, template.scope == "frame").template, (question, word)
