"""An open tab loses what the store withholds or deletes."""

import pytest
from browsing import expect_time, press, store_operations
from playwright.sync_api import expect

from support import store_run


@pytest.fixture
def withhold(kb, tmp_path):
    store_operations(kb, tmp_path)

    def import_interval(start, end):
        (tmp_path / "outside.csv").write_text(f"video,start,end\nA1,{start},{end}\n")
        kb.import_files("out-of-body", tmp_path / "outside.csv", replace=True)

    return import_interval


def test_withheld_pictures_leave_every_open_view_and_typing_stays(visit, withhold):
    search = visit("search?fact=clipper&video=A1")
    expect(search.locator(".thumbnail canvas").first).to_be_visible()
    page = visit("operation?video=A1&t=10")
    expect(page.locator(".stage canvas")).to_be_visible()
    typed = page.locator(".questions input").first
    typed.fill("What is the ho")
    withhold(8, 14)
    expect(page.locator(".stage")).to_contain_text("withheld")
    expect(page.locator(".stage canvas")).to_be_hidden()
    expect(page.locator(".box")).to_have_count(0)
    expect(typed).to_be_focused()
    page.keyboard.type("ok")
    expect(typed).to_have_value("What is the hook")
    expect(search.locator(".thumbnail canvas")).to_have_count(0)
    withhold(0, 1)  # which takes the other back
    expect(page.locator(".stage canvas")).to_be_visible()
    expect(page.locator(".box", has_text="clipper")).to_be_visible()


@pytest.mark.usefixtures("withhold")
def test_an_unrelated_run_disturbs_nothing_and_a_deleted_video_goes(visit, kb):
    page = visit("operation?video=A1&t=3", failures=["404"])  # playing may ask for a picture after the deletion
    expect_time(page, 3)
    stage = page.locator(".stage").element_handle()
    for video in ("A2", "new"):
        with page.expect_response(lambda reply: "/changes" in reply.url and "videos" in reply.json()):
            store_run(kb, video, {}, 2)
    with page.expect_response("**/changes?*"):
        press(page, "Play")
    assert stage.evaluate("stage => stage.isConnected")
    kb.delete("A1")
    expect(page.locator("main")).to_contain_text("There is no video")
    expect(page.locator("canvas")).to_have_count(0)
