import json

import pytest

from graphkb.errors import InputError, NotFoundError
from graphkb.qa.language.lexicon import lexicon_with
from graphkb.qa.language.parsing import parse
from graphkb.qa.language.slots import SLOTS
from graphkb.qa.language.templates import SLOT, expand, templates

from support import cli, empty, store_cohort, store_run, write_video


@pytest.fixture(scope="module")
def kb(connected):
    store_cohort(empty(connected))
    two = {"grasper retract liver": [(0, 9)], "grasper grasp omentum": [(0, 9)], "liver": [(0, 9)]}
    store_run(connected, "two", two, [0, 1, 8], "sparse")
    store_run(
        connected,
        "flags",
        {"hook dissect gallbladder": [(0, 9)]},
        9,
        "cholect45",
        ["instruments", "actions"],
        ["hook", "grasper"],
    )
    store_run(connected, "flags", {"hook": [(0, 6)], "liver": [(0, 9)]}, 6, "model", score=0.6)
    return connected


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("what instruments are in this frame", ["grasper", "hook"]),
        ("Which anatomical structures are present?", ["liver", "gallbladder"]),
        ("What is the hook doing?", "dissect"),
        ("WHAT'S HOLDING THE GB", "grasper"),
        ("what acts on the cystic_duct", "hook"),
        ("Is the hook on the duct or the artery?", "cystic_duct"),
        ("how many graspers", 1),
        ("can you see the cystic artery at 00:03 in A1?", False),
        ("can you see the cystic duct?", True),
        ("is the clip applier present at 0:10", True),
        ("What is just left of the hook?", "liver"),
        ("What is left of the hook?", ["liver", "gallbladder", "grasper"]),
        ("which tool is closest to the liver", "hook"),
        ("Is the GB being retracted?", True),
        ("any instrument in view that isn't doing anything?", False),
        ("How many anatomys are right of the silver instrument?", 2),
        ("What color is the anatomy that is retracted by the grasper?", "white"),
        ("What is the name of the anatomy that is both left of the hook and containing the grasper?", "liver"),
        ("where is the hook", "mid-right"),
        ("which phase is this", "calot_triangle_dissection"),
        ("When does the clipper first appear?", 10),
        ("when was the hook last seen", 8),
        ("when was the duct first cut", 14),
        ("How long is the hook in view?", 6),
        ("how long is the grasper in view during clipping and cutting", 8),
        ("how long was Calot's dissection", 10),
        ("show me the 60 s before the first clip", [0, 10]),
        ("Was the duct clipped before it was cut?", True),
        ("was the clipper used before the hook", False),
        ("what happened between 0.2 and 0.25 minutes", ["grasper,retract,gallbladder", "scissors,cut,cystic_duct"]),
        ("is the gallbladder retracted at 00:19", False),
        ("how long is the video", 20),
        ("which case has the longest hook time", ["A2"]),
        ("duct first or artery first?", "cystic_duct"),
        ("How many clips went on the duct?", 1),
        ("how many times did the hook appear", 2),
        ("total hook time on the cystic duct", 6),
        ("every time grasper touches the gallbladder for more than 5 seconds", [[1, 18]]),
        ("every time hook touches the duct for more than 3 seconds", []),
        ("How many instrument changes were there?", 2),
        ("what happened between 00:09 and 00:13", ["grasper,retract,gallbladder", "clipper,clip,cystic_duct"]),
        ("longest stretch with no tool in view", 2),
        ("was a bag used? and when", False),
        ("was suction used", False),
        ("Was the gallbladder retracted?", True),
        ("Which cases used scissors before any clip?", ["A2"]),
        ("median and IQR of time to first clip", [8, 7, 9]),
        ("Do residents take longer in Calot's than attendings?", True),
        ("what % of cases used dissection", 75),
        ("top 2 cases by dissection time on the gallbladder", ["A2", "flags"]),
        ("cases where the gallbladder was never seen", []),
        ("cases where the cystic artery was never seen", ["A1", "A2", "A10"]),
        ("which triplets occur in fewer than 1 videos?", []),
    ],
)
def test_answers(kb, question, expected):
    answer = kb.ask(question, "A1", 3)
    assert (answer.answer, answer.status) == (expected, "answered")
    assert answer.understood and answer.text and 0 < answer.confidence <= 1


def test_tables_and_evidence(kb):
    groups = kb.ask("resident vs attending: dissection time, as csv")
    assert [(group["group"], group["cases"], group["median"]) for group in groups.answer] == [
        ("resident", 2, 12),
        ("attending", 1, 5),
    ]
    assert groups.text.splitlines()[2].startswith("resident,A1,phases,10.0,True,10.0,")
    clips = kb.ask("Give me 20 clips of dissecting the duct, max one per patient")
    assert [(clip["video"], clip["start"]) for clip in clips.answer] == [("A1", 2)]
    worst = kb.ask("Where do the new model and the surgeon's labels disagree most?").answer[0]
    assert (worst["video"], worst["fact"], worst["seconds"]) == ("flags", "hook dissecting gallbladder", 6)
    doing = kb.ask("What is the hook doing?", "A1", 3).evidence
    assert [item["name"] for item in doing.objects] == ["hook", "cystic_duct"]
    evidence = kb.ask("How long is the hook in view?", "A1").evidence
    assert [(span["start"], span["end"]) for span in evidence.intervals] == [(2, 5), (6, 9)]
    assert sorted(kb.cypher(evidence.cypher, evidence.parameters).rows[0]["starts"]) == [2, 6]
    share = kb.ask("what share of cases used the hook")
    assert (share.sources, [case["video"] for case in share.excluded]) == ({"cholect45": 1, "labels": 3}, ["two"])


def test_two_graspers_are_never_taken_for_one(kb):
    assert kb.ask("What is the grasper doing?", "two", 0).answer == ["retract", "grasp"]
    answer = kb.ask("What is right of the grasper?", "two", 0)
    assert (answer.answer, answer.status, len(answer.evidence.objects)) == (None, "ambiguous", 2)


@pytest.mark.parametrize(
    ("question", "video", "time", "expected", "source"),
    [
        ("What is the hook doing?", "flags", 2, "dissect", "cholect45"),
        ("Is the liver visible?", "flags", 2, True, "model"),
        ("Is the liver visible?", "flags", 7, "cannot_answer", "cholect45"),
        ("Is the gallbladder visible?", "flags", 7, True, "cholect45"),
        ("Is the gallbladder absent?", "flags", 7, False, "cholect45"),
        ("Is the liver absent?", "flags", 7, "cannot_answer", "cholect45"),
        ("Is the clipper not visible?", "A1", 3, True, "labels"),
        ("Which instruments are there apart from the hook?", "A1", 3, ["grasper"], "labels"),
        ("Which things are not left of the hook?", "A1", 3, [], "labels"),
        ("How many instruments are active?", "A1", 3, 2, "labels"),
        ("How many instruments are idle?", "A2", 15, 1, "labels"),
        ("How sure are you that's the cystic duct, and did a person check it?", "A1", 3, 1, "labels"),
        ("How sure are you that's the clipper?", "A1", 3, "cannot_answer", "labels"),
        ("A2's hook time", "A1", None, 10, "labels"),
        ("How many hooks?", "flags", 7, "cannot_answer", None),
        ("Was a bag used?", "flags", None, "not_processed", "model"),
        ("Is the hook visible?", "two", 5, "not_processed", None),
        ("Is the hook visible?", "two", 8, False, "sparse"),
        ("Was the hook used?", "two", None, "not_processed", "sparse"),
        ("longest stretch with no tool in view", "two", None, 0, "sparse"),
        ("what happened between 3 and 6", "two", None, "not_processed", "sparse"),
        ("how long was Calot's dissection", "two", None, "not_processed", None),
        ("Was the duct clipped before the gallbladder?", "A1", None, "cannot_answer", "labels"),
        ("What is the hook doing?", "A1", None, "cannot_answer", None),
        ("When does the hook first appear?", None, None, "ambiguous", None),
    ],
)
def test_no_is_not_the_same_as_not_knowing(kb, question, video, time, expected, source):
    answer = kb.ask(question, video, time)
    assert (answer.status if answer.answer is None else answer.answer, answer.source) == (expected, source)
    assert bool(answer.reason) == (answer.answer is None)


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("Has this frame been reviewed?", "review history"),
        ("is that the CBD?", "not in the vocabulary"),
        ("is the common bile duct visible", "not in the vocabulary"),
        ("Was CVS achieved?", "rater"),
        ("is there a bile duct injury", "clinical judgement"),
        ("Is the spleen visible?", "'spleen'"),
        ("When does the clippr first appear?", "Did you mean clipper"),
        ("Is the hook the liver?", "no template"),
    ],
)
def test_declines(kb, question, reason):
    answer = kb.ask(question, "A1", 3, "template")
    assert answer.answer is None and reason in answer.reason


def test_similar_cases_share_their_action_time(kb):
    answer = kb.ask("cases most like two")
    assert "not sure what this asks" in answer.reason  # an id needs a digit to be picked up
    answer = kb.ask("cases most like A2", "A1")
    assert (answer.video, answer.answer) == ("A2", ["flags"])
    assert answer.rows == [{"video": "flags", "overlap": pytest.approx(10 / 11, abs=1e-3), "source": "cholect45"}]


def test_mistakes_are_errors(kb):
    with pytest.raises(InputError, match="only one video"):
        kb.ask("Was the hook used in A1 or A2?")
    with pytest.raises(NotFoundError, match="VID12"):
        kb.ask("can you see the liver at 14:32 in VID12?", "A1")
    for options in ({"question": "x" * 501}, {"source": "nobody"}, {"engine": "llm"}, {"time": "soon"}):
        with pytest.raises(InputError):
            kb.ask(**{"question": "describe this frame", "video": "A1", "time": 0} | options)


NO_INTERVALS = "A1 has no out-of-body intervals. They come from `graphkb import out-of-body` only."
REFUSALS = {"out_of_body": NO_INTERVALS, "out_of_body_time": NO_INTERVALS}


@pytest.mark.parametrize("template", templates(), ids=lambda template: template.id)
def test_every_wording_parses_and_runs(kb, template):
    examples = {"other_group": "attending", "field": "level", "start": "5", "end": "9", "things": "anatomy"}
    if template.scope == "operation":  # what A1 shows
        examples |= {"activity": "hook", "verb": "dissect", "other_verb": "cut", "target": "duct"}
        examples |= {"other_activity": "clipper", "object": "duct" if template.id == "which_first" else "hook"}
    examples["other_object"] = "liver"
    for wording in template.wordings + template.also:
        for sentence in expand(wording):
            slots = {name: examples.get(name, SLOTS[name].example) for name in SLOT.findall(sentence)}
            parsed = parse(sentence.format(**slots), lexicon_with(), template.scope == "frame")
            assert parsed.template, sentence
        answer = kb.run_template(template.id, slots, "A1", 3)
        assert answer.text and answer.reason == REFUSALS.get(template.id)


def test_the_command(kb):
    answer = json.loads(cli("ask", "what is the hook doing", "--video", "a1", "--at", "00:03", "--json").stdout)
    assert (answer["answer"], answer["engine"], answer["confidence"], answer["source"]) == (
        "dissect",
        "template",
        1,
        "labels",
    )
    assert cli("ask", "When does the clipper first appear in A1?").stdout == "00:10\n"
    failure = cli("ask", "describe this frame", "--video", "A3", "--at", "1")
    assert (failure.returncode, failure.stdout) == (1, "")
    assert failure.stderr.startswith("Error: There is no video 'A3'")


def test_out_of_body_time(kb):
    question = "When was the scope outside the patient?"
    assert kb.ask(question, "two").status == "not_processed"
    with kb.store.update() as update:
        update.set_out_of_body("two", [(1, 2.5), (7, 7.5)])
    assert kb.ask(question, "two").answer == [[1, 2.5], [7, 7.5]]
    assert kb.ask("how long was the camera out of the body", "two").answer == 2
    hidden = kb.ask("Which tools are present?", "two", 1)
    assert hidden.answer == [] and "outside the patient" in hidden.caveats[0]


def test_unfinished_videos(kb, tmp_path):
    question = "which videos failed or are only half processed"
    assert kb.ask(question).answer == []
    (tmp_path / "bad.mp4").write_text("not a video")
    write_video(tmp_path / "whole.mkv", [0, 0.04])
    cut = write_video(tmp_path / "cut.mkv", [i / 25 for i in range(200)], options={"g": "10"})
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    with pytest.raises(InputError, match="1 of 3 videos failed"):
        kb.ingest(tmp_path)
    answer = kb.ask(question, "A1")
    assert answer.answer == ["bad", "cut"]
    assert "bad (failed: The file is damaged" in answer.text and "cut (partial: decoding stopped at" in answer.text
    assert [kb.ask(text).answer for text in ("which videos failed", "which cases are truncated")] == [["bad"], ["cut"]]
