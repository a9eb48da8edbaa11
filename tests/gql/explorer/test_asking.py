import re

import pytest
from browsing import ask, choose, downloaded_rows, expect_in_address, expect_time, fact, pictured_time, press
from playwright.sync_api import expect

from support import wait_until

pytestmark = pytest.mark.usefixtures("operations")


def test_a_frame_answer_lights_up_its_objects_in_that_frame_alone(visit):
    page = visit("operation?video=A1&t=3&source=model")
    expect_time(page, 3)
    choose(page, Engine="Templates")
    answer = ask(page, "what is the hook doing")
    expect(answer.locator(".text")).to_have_text("dissect (gallbladder)")
    for name, value in {"Read as": "What is the hook doing?", "Engine": "template", "Confidence": "0.60"}.items():
        expect(fact(answer, name)).to_have_text(value)
    lit = page.locator(".overlay .lit")
    expect(lit).to_have_text(["gallbladder 0.60", "dissect gallbladder", "hook 0.60"])
    press(page, "Next frame")
    expect_in_address(page, t=4, q="what is the hook doing", at=3, engine="template")
    page.reload()
    expect(answer).to_be_visible()
    expect_time(page, 4)
    expect(lit).to_have_count(0)
    answer.get_by_role("link", name="A1 at 00:03").click()
    expect(lit).to_have_count(3)
    press(page, "Dismiss the answer")
    expect(lit.or_(answer)).to_have_count(0)


def test_a_free_form_answer_shows_its_engine_and_lights_up_too(visit):
    page = visit("operation?video=A1&t=3&source=model")
    expect_time(page, 3)
    answer = ask(page, "ok so what is that hook up to")
    expect(fact(answer, "Engine")).to_have_text("gnn", timeout=120_000)
    expect(page.locator(".overlay .lit")).to_have_text(["gallbladder 0.60", "dissect gallbladder", "hook 0.60"])


def test_an_operation_answer_links_to_its_intervals(visit):
    page = visit("operation?video=A1")
    press(page, "This operation")
    ask(page, "How long is the hook in view?")
    expect(page.locator(".answer .text")).to_have_text("6 s")
    expect(page.locator(".marks path")).to_have_attribute("d", "M2 0H5V1H2zM6 0H9V1H6z")
    page.locator(".intervals a").last.click()
    expect_time(page, 6)
    expect(page.locator(".answer")).to_be_visible()
    page.go_back()
    expect_time(page, 0)
    expect(page.locator(".answer .text")).to_have_text("6 s")


def test_no_and_not_processed_and_cannot_answer_differ(visit):
    page = visit("ask")
    press(page, "This frame")
    page.get_by_label("Time").fill("0:03")
    answer = ask(page, "Is the clipper visible?")
    expect(answer.locator(".text")).to_have_text("no")
    expect(answer.locator(".obstacle")).to_have_count(0)
    assert pictured_time(answer.locator("canvas")) == 3
    expect(ask(page, "Is the clipper visible at 5:00?").locator(".obstacle")).to_have_text("Not processed")
    expect(ask(page, "Is there a bile duct injury?").locator(".obstacle")).to_have_text("Cannot answer")
    page.go_back()
    expect(answer.locator(".obstacle")).to_have_text("Not processed")


def test_a_cohort_answer_has_its_denominator_table_and_links(visit):
    page = visit("ask")
    answer = ask(page, "top 2 cases by hook time")
    expect(fact(answer, "About")).to_have_text("3 cases (labels)")
    answer.get_by_text("Table of 2 rows").click()
    assert downloaded_rows(page)[1:] == [["A2", "labels", "10.0", "0.0"], ["A1", "labels", "6.0", "2.0"]]
    expect(answer.locator(".intervals a")).to_have_text(["A2 00:00\N{EN DASH}00:10", "A1 00:02\N{EN DASH}00:05"])
    answer.locator("td a", has_text="A1").click()
    expect_time(page, 2)
    expect(page.get_by_label("Video")).to_have_value("A1")
    page.go_back()
    expect(answer).to_contain_text("A2 (10 s)")


def test_every_suggestion_is_understood(visit, operations):
    page, offered = visit("ask?at=3"), []
    for scope, telltale in (("Cohort", "IQR"), ("This operation", "first appear"), ("This frame", "present")):
        press(page, scope)
        expect(page.locator(".suggestions")).to_contain_text(re.compile(telltale))
        offered += page.locator(".suggestion").all_inner_texts()
    assert len(offered) > 15
    assert [text for text in offered if not operations.ask(text, "A1", 3, "template").template] == []


def test_the_answer_and_its_link_follow_the_source(visit):
    page = visit("operation?video=A1&about=operation&q=How long is the hook in view?")
    text = page.locator(".answer .text")
    expect(text).to_have_text("6 s")
    press(page, "Model")
    expect(text).to_have_text("10 s")
    press(page, "Copy link")
    copied = wait_until(lambda: page.evaluate("navigator.clipboard.readText()"))
    expect(visit(copied.partition("#/")[2]).locator(".answer .text")).to_have_text("10 s")
    expect(fact(ask(page, "How long is the hook in view in A10?"), "Source")).to_have_text("Labels")
    expect(text).to_have_text("2 s")
    press(page, "Cohort")
    expect(ask(page, "Which cases used the hook?")).to_contain_text("A2: it has no model run")
    press(page, "Labels")
    expect(text).to_have_text("A1, A2, A10")


@pytest.mark.parametrize("columns", ["r.source AS source, e.start AS start", "r.source, e.start", "r, e"])
def test_a_row_leads_to_its_source_and_time(visit, columns):
    query = "MATCH (v:Video)-[:HAS_RUN]->(r {source: 'model'})-[:HAS_EVENT]->(e {key: 'hook'}) RETURN v.id AS video,"
    page = visit(f"console?run=true&query={query} {columns}")
    page.locator("td a").click()
    expect_time(page, 2)
    expect(page.get_by_role("button", name="Model", exact=True)).to_have_attribute("aria-pressed", "true")
