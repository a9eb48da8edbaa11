"""GraphQL on a store with two procedures, and a video with several sources."""

import pytest
from browsing import store_mixed

from support import app_client, empty, write_video


@pytest.fixture(scope="module")
def kb(connected, tmp_path_factory):
    return store_mixed(empty(connected), tmp_path_factory.mktemp("media"))


def post(kb, query):
    reply = app_client(kb).post("/graphql", json={"query": query}).json()
    return reply["errors"][0]["message"] if "errors" in reply else next(iter(reply["data"].values()))


def test_each_procedure_has_its_own_names(kb):
    fields = "instruments verbs orderedPhases sources commonActions groups { name members }"
    usual, own = post(kb, f"{{ procedures {{ name videoCount vocabulary {{ {fields} }} }} }}")
    assert (own["name"], own["videoCount"]) == ("appendectomy", 1)
    assert list(own["vocabulary"].values()) == [
        ["grasper", "stapler"],
        ["lift", "staple"],
        ["ports", "base_division"],
        ["labels"],
        ["grasper,lift,appendix", "stapler,staple,appendix"],
        [],
    ]
    assert {"name": "energy_device", "members": ["bipolar", "hook"]} in usual["vocabulary"]["groups"]
    assert "stapler" not in post(kb, '{ vocabulary(procedure: "lap chole") { objects } }')["objects"]
    assert "Did you mean appendectomy" in post(kb, '{ vocabulary(procedure: "apendectomy") { objects } }')
    templates = post(kb, '{ templates(procedure: "appendectomy") { slots { type example choices } } }')
    verb = next(slot for template in templates for slot in template["slots"] if slot["type"] == "verb")
    assert (verb["example"], verb["choices"]) == ("lift", ["lift", "staple"])


@pytest.mark.parametrize(
    "call", ['ask(question: "median grasper time"', 'runTemplate(id: "median", slots: {quantity: "grasper time"}']
)
def test_a_figure_needs_a_procedure(kb, call):
    choices = ("null", '"appendectomy"', '"all"')
    answers = [post(kb, f"{{ {call}, procedure: {choice}) {{ answer }} }}")["answer"] for choice in choices]
    assert answers == [None, 12, 26]


def test_ingest_takes_a_procedures_name_and_never_a_file(kb, tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHKB_MEDIA_ROOT", str(tmp_path))
    write_video(tmp_path / "new.mp4", range(2))
    (tmp_path / "own.yaml").write_text("instruments: stapler")
    ingest = 'mutation {{ ingest(path: "new.mp4", procedure: "{}") {{ id }} }}'.format
    assert "never a file" in post(kb, ingest(tmp_path / "own.yaml"))
    (job,) = post(kb, ingest("Appendectomy"))
    assert kb.store.jobs.request(job["id"])["options"]["procedure"]["name"] == "appendectomy"
    kb.cancel(job["id"])


def test_a_field_can_be_deleted(kb):
    with kb.store.update() as update:
        update.set_metadata("app", {"age": 30, "level": "resident"})
    assert post(kb, 'mutation { deleteField(name: "age") }') == "age"
    assert post(kb, '{ video(id: "app") { metadata } }') == {"metadata": {"level": "resident"}}


def test_a_video_says_which_source_holds_when(kb):
    video = post(
        kb,
        """{ video(id: "v") {
          run { stretches { source start end } }
          phases { source start end } second: phases(source: "second") { source start end }
          segments(source: "expert") { key start end } silent: segments(source: "labels") { key start end }
        } }""",
    )
    rows = {name: [tuple(row.values()) for row in found] for name, found in (video.pop("run") | video).items()}
    assert rows == {
        "stretches": [("model", 0, 10), ("expert+model", 10, 20), ("model", 20, 40)],
        "phases": [("first", 0, 15), ("second", 15, 25), ("first", 25, 40)],
        "second": [("second", 15, 25)],
        "segments": [("hook", 10, 14)],
        "silent": [],
    }
    assert post(kb, '{ videos(cohort: {source: "expert+model", videos: ["v"]}) { nodes { id } } }')["nodes"]


def test_a_resolved_match_is_pictured_with_boxes(kb):
    query = '{ search(pattern: [{subject: "hook"}], phase: "preparation") { nodes { source picture(overlay: true) } } }'
    match = post(kb, query)["nodes"][0]
    assert match == {"source": "expert+model", "picture": "/picture?video=v&time=0&overlay=expert%2Bmodel"}
    for address in (match["picture"], "/picture?video=v&time=12&overlay=expert%2Bmodel"):
        assert app_client(kb).get(address).headers["content-type"] == "image/jpeg"
