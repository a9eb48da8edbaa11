import json

import pytest

from graphkb.analysis import Activity, Cohort, Fact
from graphkb.errors import InputError
from graphkb.procedures import Procedure, default_procedure, find_procedure
from graphkb.records import ALL_FACTS, Phase, Run
from graphkb.scene import SceneGraph, SceneObject

from support import empty, store_run

FILE = """\
name: Appendectomy
words: appy
instruments:
  grasper:
  Linear stapler: {words: [endo gia], colour: silver}
  pouch: {container: yes}
anatomy: [appendix, artery, no]
verbs:
  staple:
  tie: {ing: tying}
phases: port placement, stapling
groups:
  holders: [grasper, pouch]
  energy device: [linear stapler]
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a.yaml").write_text(FILE)
    return tmp_path / "a.yaml"


def test_a_file_gives_names_traits_and_words(file, tmp_path):
    procedure = find_procedure(file)
    assert (procedure.name, list(procedure.anatomy)) == ("appendectomy", ["appendix", "artery", "no"])
    assert (procedure.acting, procedure.containers) == (["grasper", "linear_stapler"], ["pouch"])
    assert procedure.meaning("objects", "Endo-GIA") == procedure.label("objects", "LinearStapler") == "linear_stapler"
    assert [procedure.verb_form(verb, "ing") for verb in ("cut", "sew", "staple")] == ["cutting", "sewing", "stapling"]
    assert [procedure.meaning("verbs", word) for word in ("stapling", "tying")] == ["staple", "tie"]
    (tmp_path / "b.json").write_text(json.dumps(procedure.to_record(), indent="\t"))
    assert find_procedure(tmp_path / "b.json").to_record() == procedure.to_record()


def test_a_label_keeps_its_name_and_a_name_beats_a_word(file):
    usual = default_procedure()
    assert [usual.label("objects", text) for text in ("SpecimenBag", "artery")] == ["specimen_bag", "artery"]
    assert usual.meaning("objects", "artery") == "cystic_artery"
    assert usual.joined([find_procedure(file)]).meaning("objects", "artery") == "artery"
    assert Procedure.from_record(usual.to_record()).to_record() == usual.to_record()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("instruments:\n  a:\n  A:", "line 3: 'A' is there twice"),
        ("instruments: {a: {colur: red}}", "instruments.a.colur: there is no such setting"),
        ("instruments: [a]\nanatomy: [a]", "both an instrument and anatomy"),
        ("instruments: [a]\ngroups: {g: [b]}", "must group the file's own"),
        ("words: &w [a]\nverbs: *w", "aliases"),
        ("instruments: [a", "line 1"),
        ("just words", "should list"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        find_procedure(tmp_path / "a.yaml")


def test_a_slip_in_a_name_makes_no_new_procedure():
    assert find_procedure("Lap Chole") is default_procedure()
    assert find_procedure("cystectomy").name == "cystectomy"
    with pytest.raises(InputError, match="Did you mean cholecystectomy"):
        find_procedure("cholecystecomy")


def test_cohort_figures_mix_procedures_only_when_asked(kb, file, tmp_path):
    store_run(kb, "chole", {"grasper": [(0, 10)]})
    names = ["grasper", "pouch", "linear_stapler"]
    with kb.store.update(procedure=find_procedure(file)) as update:
        scenes = [SceneGraph(float(t), 1.0, [SceneObject(names[t // 4], "instrument")]) for t in range(12)]
        update.add_run(Run("appy", "labels", list(ALL_FACTS), names), scenes)
        update.set_phases("appy", "labels", [Phase("stapling", 0, 12)])
    kb.export("store", tmp_path / "backup.gz")
    empty(kb).import_files("store", tmp_path / "backup.gz")

    def median(activity, procedure=None, **options):
        return kb.statistics(activity, cohort=Cohort(procedure=procedure), **options).groups[0].median

    with pytest.raises(InputError, match="1 appendectomy and 1 cholecystectomy"):
        median(Activity("grasper"))
    assert [median(Activity("grasper"), name) for name in ("appy", "cholecystectomy", "all")] == [4, 10, 7]
    assert (median(Activity("endo gia")), median(Activity("holders")), median(None, phases=["stapling"])) == (4, 8, 12)
    assert median(Activity("energy devices"), "appy") == 4
    found = kb.search([Fact("pouch")])
    assert (found, [item.video for item in found.excluded]) == ([("appy", "labels", 4, 8)], ["chole"])


def test_a_model_reports_only_what_another_procedure_shares_with_its_own(kb, file, synthetic_video):
    with pytest.raises(InputError, match="knows no class of hernia_repair"):
        kb.ingest(synthetic_video, procedure="hernia repair")
    (run,) = kb.ingest(synthetic_video, procedure=file)
    assert (run.names, run.event_keys, kb.videos()[0].procedure) == (["grasper"], ["grasper"], "appendectomy")
    assert "actions" not in run.covers
    assert kb.ingest(synthetic_video)[0].id == run.id
    assert "hook" in kb.ingest(synthetic_video, procedure="cholecystectomy")[0].event_keys
