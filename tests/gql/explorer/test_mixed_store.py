"""A store with two procedures, and a video with several sources."""

import pytest
from browsing import ask, choose, expect_in_address, expect_time, fact, press, store_mixed
from playwright.sync_api import expect

from support import empty


@pytest.fixture(scope="module", autouse=True)
def mixed(connected, tmp_path_factory):
    return store_mixed(empty(connected), tmp_path_factory.mktemp("media"))


def expect_source(page, name):
    expect(page.get_by_label("Source", exact=True).locator("[aria-pressed=true]")).to_have_text(name)


def test_an_operation_opens_on_the_resolved_timeline(visit):
    page = visit("operation?video=v&t=9&about=operation&q=How long was the hook in view?")
    expect(page.locator(".answer .text")).to_have_text("24 s")
    expect(fact(page, "Source")).to_have_text("10 s of video from expert, 30 s from model")
    hook = page.locator(".lane.instrument", has_text="hook")
    expect(hook.locator(".name")).to_have_attribute("title", "hook: 24 s in all. Click for the next time.")
    assert [path.get_attribute("d") for path in hook.locator("path").all()] == [
        "M0 0H14V1H0zM20 0H30V1H20z",
        "M10 0H14V1H10z",
    ]
    expect(page.locator(".source-row .phase")).to_have_text(["Model", "Labels: expert + Model", "Model"])
    expect(page.locator(".phase-row .phase")).to_have_text(["Preparation", "Clipping cutting"])
    page.locator(".intervals a").last.click()
    expect_time(page, 20)
    press(page, "Previous frame")
    expect(page.locator(".graph-panel header")).to_contain_text("Labels: expert + Model")
    expect_source(page, "All sources")
    expect(page.locator(".box")).to_have_count(2)  # the model's, less the hook that the labels deny
    press(page, "Labels: expert")
    press(page, "See the model's")
    expect(page.locator(".box")).to_have_count(3)
    expect(page.locator(".answer .text")).to_have_text("30 s")
    press(page, "Labels: second")
    expect(page.locator(".phase-row .phase")).to_have_text(["Preparation"])


def test_links_from_resolved_results_stay_resolved(visit):
    page = visit("search?fact=liver")  # which the model alone decides
    page.locator(".card").click()
    expect_source(page, "All sources")
    page = visit("search?show=statistics&fact=hook")
    expect(page.locator(".result-head p")).to_contain_text("10 s of video from expert, 30 s from model")
    expect(page.locator(".amount")).to_have_text("00:24")
    page.locator(".dot").click()
    expect_source(page, "All sources")


def test_a_procedure_has_its_own_rows_phases_and_suggestions(visit, mixed):
    page = visit("library")
    choose(page, Procedure="Appendectomy")
    expect(page.locator(".legend li")).to_have_text(["Appendectomy", "Ports", "Base division"])
    page.locator(".video-name a").click()
    expect(page.locator(".lane.action")).to_have_text(["grasper lift appendix", "stapler staple appendix"])
    press(page, "This operation")
    expect(page.locator(".suggestions")).to_contain_text("stapler")
    offered = page.locator(".suggestion").all_inner_texts()
    assert [text for text in offered if mixed.ask(text, "app", engine="template").status != "answered"] == []


def test_figures_do_not_mix_procedures_unasked(visit):
    page = visit("search?show=statistics&fact=grasper")
    press(page.locator(".results"), "Appendectomy")
    expect(page.locator(".amount")).to_have_text("00:12")
    expect(page.get_by_label("Subject").locator("option")).to_have_text(
        ["any instrument", "grasper", "stapler", "appendix"]
    )
    page = visit("ask")
    answer = ask(page, "median grasper time")
    expect(answer).to_contain_text("This would mix")
    press(answer, "All, pooled")
    expect_in_address(page, procedure="all")
    expect(answer.locator(".text")).to_contain_text("26 s")
