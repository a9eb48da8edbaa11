import os

from browsing import expect_in_address, expect_time, press, store_operations
from playwright.sync_api import expect

from support import serving, write_video


def test_an_empty_store_says_what_to_do(visit, kb):
    page = visit("")
    press(page, "Add videos")
    expect(page.get_by_role("dialog")).to_contain_text("GRAPHKB_MEDIA_ROOT")
    press(page, "Close")
    for view in ("Operation", "Ask", "Search", "Library"):
        page.get_by_role("link", name=view, exact=True).click()
        expect(page).to_have_title(f"{view} · graphkb")
        expect(page.locator("main .empty")).to_contain_text("graphkb ingest")


def test_videos_are_listed_filtered_and_sorted(visit, kb, tmp_path):
    store_operations(kb, tmp_path)
    page = visit("library")
    ids, first = page.locator(".video-name a"), page.locator("tbody tr").first
    expect(ids).to_have_text(["A1", "A2", "A10"])
    expect(first.locator(".badge")).to_have_text(["labels", "model80%"])
    expect(first.locator("td").last).to_have_text("resident")
    expect(page.get_by_label("Has pictures")).to_have_count(1)
    for order in (["A1", "A10", "A2"], ["A2", "A10", "A1"]):
        page.get_by_role("button", name="Age").click()
        expect(ids).to_have_text(order)
    page.get_by_label("Filter").fill("RESID")
    expect_in_address(page, filter="RESID")
    page.reload()
    expect(ids).to_have_text(["A2", "A1"])
    page.get_by_role("link", name="model").click()
    expect(page.get_by_role("button", name="Model", exact=True)).to_have_attribute("aria-pressed", "true")


def test_an_ingestion_from_the_form_to_the_picture(visit, kb, tmp_path):
    write_video(tmp_path / "good.mp4", [i / 5 for i in range(15)])
    (tmp_path / "bad.mp4").write_text("not a video")
    with serving(env=os.environ | {"GRAPHKB_MEDIA_ROOT": str(tmp_path), "GRAPHKB_NO_WORKER": "1"}) as idle:
        page = visit("library", idle)
        press(page, "Add videos")
        page.get_by_label("Path").fill("missing.mp4")
        press(page, "Start")
        expect(page.get_by_role("alert")).to_contain_text("under the media root")
        page.get_by_label("Path").fill(".")
        press(page, "Start")
        good, bad = (page.locator(".job", has=page.get_by_text(name, exact=True)) for name in ("good", "bad"))
        for action, status in (("Cancel", "cancelled"), ("Retry", "queued")):
            press(good, action)
            expect(good.locator(".badge")).to_have_text(status)
        assert len(list(kb.work(until_empty=True))) == 2
        expect(page.locator(".jobs summary")).to_contain_text("1 failed, 1 done")
        expect(bad).to_contain_text("not a video")
        page.locator(".video-name").get_by_role("link", name="good").click()
        expect_time(page, 0)
        expect(page.locator(".stage canvas")).to_be_visible()
        page.close()
