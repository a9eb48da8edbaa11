import json
from urllib.parse import quote

import pytest
from browsing import downloaded_rows, expect_time, press
from playwright.sync_api import expect

from graphkb.gql import cookbook
from graphkb.gql.web.explorer_files import FOLDER

from support import ROOT

pytestmark = pytest.mark.usefixtures("operations")


def run(page, query, values=""):
    page.locator(".editor input").fill(values)
    page.locator("textarea").fill(query)
    page.keyboard.press("Control+Enter")
    return page.locator(".results")


def test_the_examples_are_the_cookbooks():
    manual = (ROOT / "docs/cypher.md").read_text()
    sections = json.loads((FOLDER / "console/cookbook.json").read_text())
    assert sections == cookbook.sections(manual), "run `make cookbook`"
    assert sum(len(section["examples"]) for section in sections) == manual.count("```cypher")


def test_cypher_as_a_table_and_as_a_graph(visit):
    page = visit("console")
    press(page, "Its actions in order")
    expect(page.locator("tbody tr").first.locator("td")).to_have_text(["1", "18", "grasper", "retract", "gallbladder"])
    assert len(downloaded_rows(page)) == 6
    press(page, "A frame's scene graph")
    expect(page.locator(".vertex")).to_have_count(3)
    expect(page.locator(".link", has_text="RETRACT")).to_have_count(1)
    node = page.locator(".vertex", has_text="grasper").locator("circle")
    node.click()
    expect(page.locator(".properties")).to_contain_text("top-left")
    before = node.bounding_box()
    node.drag_to(page.locator(".network > svg"), target_position={"x": 30, "y": 30})
    assert node.bounding_box() != before
    press(page, "Table")
    expect(page.locator("tbody")).to_contain_text("[:RETRACT")
    run(page, "RETURN $id AS video, 7 AS time", '{"id": "A2"}').get_by_role("link", name="A2").click()
    expect_time(page, 7)
    page.go_back()
    expect(page.locator("tbody td")).to_have_text(["A2", "7"])


def test_cypher_errors_and_limits_are_shown_in_place(visit):
    page = visit("console")
    for query, values, message in (
        ("RETRUN 1", "", "Line 1, column 1: Invalid input"),
        ("MATCH (v:Video)\nRETURN w.id", "", "Line 2, column 8: Variable w not defined"),
        ("EXPLAIN MATCH (v:Video) RETURN v.id", "", "ProduceResults"),
        ("CREATE ()", "", "read-only"),
        ("RETURN 1", "{oops", "not JSON"),
        ("UNWIND [] AS n RETURN n", "", "No rows"),
        ("UNWIND range(1, 1001) AS n RETURN n", "", "The first 1,000 rows"),
    ):
        expect(run(page, query, values)).to_contain_text(message)
    assert run(page, "RETURN '=1+1' AS text").get_by_text("=1+1").inner_text() == "=1+1"
    assert downloaded_rows(page) == [["text"], ["'=1+1"]]


def test_graphql_with_its_examples_and_schema(visit):
    page = visit(f"console?language=graphql&run=true&query={quote('{ __typename }')}")
    expect(page.locator(".results")).to_contain_text("Nothing has run yet")  # a link could hold a mutation
    examples = page.locator(".suggestion").all()
    assert len(examples) >= 5
    for example in examples:
        example.click()
        expect(page.locator(".reply, .error")).to_have_class(["panel reply"])
    assert json.loads(page.locator(".reply").inner_text())["ask"]["status"] == "ANSWERED"
    expect(run(page, "{\n  vidoes { id } }")).to_contain_text("Line 2, column 3: Cannot query field 'vidoes'")
    press(page.locator(".schema"), "Timeline")
    expect(page.locator(".schema")).to_contain_text("lanes: [Lane!]!")
    press(page, "Cypher")
    expect(page.get_by_label("Cypher query")).to_be_visible()
    press(page, "GraphQL")
    expect(page.get_by_label("GraphQL query")).to_have_value("{\n  vidoes { id } }")
