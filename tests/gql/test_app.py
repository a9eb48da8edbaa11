"""What the web application has beside the schema's main fields."""

import io

import pytest
import strawberry
from PIL import Image
from starlette.testclient import TestClient

import graphkb
from graphkb.gql.resolving.context import Info
from graphkb.gql.roots import timeline
from graphkb.gql.web import app
from graphkb.gql.web.app import create_app

from support import TOKEN, app_client, empty, store_cohort, store_run, write_video


@pytest.fixture(scope="module")
def kb(connected):
    return store_cohort(empty(connected))


def post(kb, query, **more):
    return app_client(kb).post("/graphql", json={"query": query, **more}).json()


def test_the_health_check_needs_no_token_and_asks_the_store(kb):
    with graphkb.connect() as own:
        guarded = TestClient(create_app(own, TOKEN))
        reply = guarded.get("/healthz")
        assert (reply.status_code, reply.json()) == (200, {"status": "ok"})
    reply = guarded.get("/healthz")
    assert (reply.status_code, reply.json()) == (503, {"status": "unavailable"})


@pytest.mark.parametrize(("operation", "runs"), [("Read", 2), ("Change", 1)])
def test_a_query_runs_again_when_its_run_is_replaced_but_a_mutation_does_not(kb, monkeypatch, operation, runs):
    calls = []

    def replace_once(info: Info) -> int:
        snapshot = info.context.snapshot
        calls.append(snapshot.events([snapshot.run("busy")]))
        if len(calls) == 1:
            store_run(kb, "busy", {}, 2)
        return len(calls)

    roots = (strawberry.type(type(name, (), {"calls": strawberry.field(replace_once)})) for name in ("Q", "M"))
    monkeypatch.setattr(app, "schema", strawberry.Schema(*roots))
    store_run(kb, "busy", {}, 2)
    reply = post(kb, "query Read { calls } mutation Change { calls }", operationName=operation)
    kb.delete("busy")
    assert reply == {"data": {"calls": runs}}


def test_a_timeline_groups_events_and_admits_a_cut(kb, monkeypatch):
    query = '{ timeline(video: "a1") { source truncated lanes { subject kind verb target starts ends scores } } }'
    found = post(kb, query)["data"]["timeline"]
    lanes = {(lane["subject"], lane["verb"]): list(lane.values()) for lane in found["lanes"]}
    assert (found["source"], found["truncated"], len(lanes)) == ("labels", False, 10)
    assert lanes["hook", "dissect"] == ["hook", "INSTRUMENT", "dissect", "cystic_duct", [2, 6], [5, 9], [1, 1]]
    assert lanes["liver", None] == ["liver", "ANATOMY", None, None, [0], [20], [1]]
    monkeypatch.setattr(timeline, "MOST_EVENTS", 3)
    found = post(kb, query)["data"]["timeline"]
    assert (found["truncated"], sum(len(lane["starts"]) for lane in found["lanes"])) == (True, 3)
    assert "no model run" in post(kb, '{ timeline(video: "A1", source: "model") { source } }')["errors"][0]["message"]


def test_a_picture_shrinks_to_a_width_and_never_grows(kb, tmp_path):
    kb.import_files("media", write_video(tmp_path / "a.mp4", range(20)), "A1")
    replies = [app_client(kb).get(f"/picture?video=A1&time=1&width={width}") for width in ("", 32, 999, 0, "wide")]
    assert [Image.open(io.BytesIO(reply.content)).size for reply in replies[:3]] == [(64, 48), (32, 24), (64, 48)]
    assert [reply.status_code for reply in replies[3:]] == [400, 400]
