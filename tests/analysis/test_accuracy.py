import json
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from graphkb.cli import app
from graphkb.errors import InputError
from graphkb.models import checkpoint
from graphkb.records import Phase, Run

from support import empty, scene, store_run

SECONDS = range(12)
FACTS = ("grasper", "hook", "hook dissect liver", "clipper")
FAST = {"model": "fast", "detector": checkpoint.digest(checkpoint.model_folder("fast") / checkpoint.DETECTOR_FILE)}
# For each second that a source looked at: its facts, or None if the frame is black; and its phase.
frames = st.dictionaries(st.sampled_from(SECONDS), st.none() | st.sets(st.sampled_from(FACTS)), min_size=8)
phases = st.dictionaries(st.sampled_from(SECONDS), st.sampled_from(["early", "late"]))
cases = st.tuples(frames, frames, phases, phases, st.sets(st.sampled_from(SECONDS), max_size=2))


def add_run(update, video, source, seconds, names=("grasper", "hook", "clipper"), provenance=None):
    scenes = [scene(time, *sorted(facts or ())) for time, facts in sorted(seconds.items())]
    for each in scenes:
        each.hidden = "black" if seconds[each.time] is None else None
    update.add_run(Run(video, source, ["instruments", "actions"], list(names), provenance=provenance or {}), scenes)


def counted(model, labels, model_phases, label_phases, out_of_body):
    """For each key, the seconds in which the labels have it and those in which the model does."""
    hidden = out_of_body | {time for side in (model, labels) for time in side if side[time] is None}
    seconds = {}
    for time in sorted(set(SECONDS) - hidden):
        for side, (facts, phase) in enumerate([(labels, label_phases), (model, model_phases)]):
            keys = set()
            if time in model and time in labels:
                keys = {key for fact in facts[time] for key in (fact.split()[0], fact.replace(" ", ","))} - {"clipper"}
            if time in model_phases and time in label_phases:
                keys.add(phase[time])
            for key in keys:
                seconds.setdefault(key, ([], []))[side].append(time)
    return seconds


def check(score, counts, size):
    assert {each.key for each in score.classes} == {key for own in counts.values() for key in own}
    for each in score.classes:
        sides = {video: own[each.key] for video, own in counts.items() if each.key in own}
        labelled, predicted = (sum(len(pair[side]) for pair in sides.values()) for side in (0, 1))
        agreed = sum(len(set(ours) & set(theirs)) for ours, theirs in sides.values())
        assert each.precision == (agreed / predicted if predicted else None)
        assert each.recall == (agreed / labelled if labelled else None)
        assert each.f1 == 2 * agreed / (labelled + predicted)
        errors = [(size(b[0] - a[0]), size(len(b) - len(a))) for a, b in sides.values() if a and b]
        expected = [pytest.approx(fmean(column), abs=1e-5) for column in zip(*errors, strict=True)] or [None, None]
        assert [each.first_error, each.duration_error] == expected
        assert each.missed == [video for video, (_, found) in sides.items() if not found]
        assert each.invented == [video for video, (true, _) in sides.items() if not true]
    in_phases = [pair for own in counts.values() for key, pair in own.items() if key in ("early", "late")]
    right = [time in found for true, found in in_phases for time in true]
    assert score.phase_accuracy == (pytest.approx(fmean(right)) if right else None)


@settings(max_examples=8)
@given(cases, cases)
def test_scores_are_those_of_counting_second_by_second(connected, first, second):
    kb, videos = empty(connected), {"a": first, "b": second}
    store_run(kb, "c", {}, 2, "model"), store_run(kb, "c", {}, 2, "expert")
    with kb.store.update() as update:
        for video, (model, labels, *both_phases, out_of_body) in videos.items():
            add_run(update, video, "model", model)
            add_run(update, video, "expert", labels, names=("grasper", "hook"))
            for source, said in zip(("model", "expert"), both_phases, strict=True):
                update.set_phases(video, source, [Phase(name, time, time + 1) for time, name in sorted(said.items())])
            update.set_out_of_body(video, [(time, time + 1) for time in sorted(out_of_body)])
    report, counts = kb.eval_timeline(), {video: counted(*case) for video, case in videos.items()} | {"c": {}}
    for score in report.videos:
        check(score, {video: counts[video] for video in score.videos}, int)
    check(*report.pooled, counts, abs)


def test_each_source_is_scored_apart_and_training_videos_are_named(kb, tmp_path):
    with kb.store.update() as update:
        for video, provenance in (("video01", FAST), ("$case$", FAST), ("other", {"model": "mine", "detector": "0"})):
            add_run(update, video, "model", {0: {"clipper"}, 1: {"hook"}, 2: {"hook"}, 3: ()}, provenance=provenance)
            add_run(update, video, "strict", {0: {"hook"}, 1: {"hook"}, 2: {"hook"}, 3: {"grasper"}})
        add_run(update, "video01", "free", {1: {"hook"}, 2: {"hook"}, 9: {"hook"}})
        add_run(update, "unseen", "free", {0: {"hook"}})

    def run(*arguments):
        return CliRunner().invoke(app, ["eval", "timeline", *map(str, arguments)], catch_exceptions=False)

    report = json.loads(run("--json", "-o", tmp_path).stdout)
    free, strict = report["pooled"]
    assert (free["labels"], free["seconds"], free["mean_f1"]) == ("free", 2, {"presence": 1})
    assert (strict["trained_on"], strict["training_unknown"]) == (["video01"], ["other"])
    assert report["excluded"] == [{"video": "unseen", "reason": "the model has not processed it"}]
    plots = list(tmp_path.glob("*/*.png"))
    assert len(plots) == 4 and {path.stat().st_mode & 0o777 for path in plots} == {0o600}

    shown = run("VID01", "--source", "strict")
    assert [" ".join(line.split()) for line in shown.stdout.splitlines()[2:5]] == [
        "presence clipper 0 1 0 0 invented",
        "presence grasper 1 0 0 0 missed",
        "presence hook 3 2 1 0.667 0.8 1 -1",
    ]
    assert "trained on video01" in shown.stderr and "no phases for video01" in shown.stderr
    for videos, source, message in (([], "model", "what is scored"), (["other"], "free", "no labels from free")):
        with pytest.raises(InputError, match=message):
            kb.eval_timeline(videos, source)
