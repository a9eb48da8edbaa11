import os

from browsing import choose, expect_in_address, expect_time, press, store_operations
from playwright.sync_api import expect

from support import serving, store_run, write_video


def test_an_empty_store_says_what_to_do(visit, kb):
    page = visit("")
    press(page, "Add videos")
    expect(page.get_by_role("dialog")).to_contain_text("GRAPHKB_MEDIA_ROOT")
    press(page, "Close")
    for view in ("Operation", "Ask", "Search", "Library"):
        page.get_by_role("link", name=view, exact=True).click()
        expect(page).to_have_title(f"{view} · graphkb")
        expect(page.locator("main .empty")).to_contain_text("Add videos in the Library")


def test_videos_are_listed_filtered_and_sorted(visit, kb, tmp_path):
    store_operations(kb, tmp_path)
    page = visit("library")
    ids, first = page.locator(".video-name a"), page.locator("tbody tr").first
    expect(ids).to_have_text(["A1", "A2", "A10"])
    expect(first.locator(".badge")).to_have_text(["labels", "model80%"])
    expect(first.locator("td").nth(-2)).to_have_text("resident")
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


def test_the_filter_finds_the_cases_that_its_words_name(visit, kb):
    cases = {
        "VID50": {"sex": "Male", "asa": "II", "acute": True, "converted": False, "onset": "acute", "bmi": 27.5},
        "VID05": {"sex": "Female", "asa": "III", "acute": False, "converted": False, "onset": "non-acute", "bmi": 27},
        "case_II7": {"sex": "Female", "acute": False, "converted": True},
    }
    for video, metadata in cases.items():
        store_run(kb, video, {}, 2)
        with kb.store.update() as update:
            update.set_metadata(video, metadata)
    page = visit("library")
    expect(page.locator("tbody tr")).to_have_count(3)
    for text, ids in {
        "Male": "VID50",
        "fem": "case_II7 VID05",
        "III": "VID05",
        "I": "",
        "asa II": "VID50",
        "yes": "case_II7 VID50",
        "converted: TRUE": "case_II7",
        "converted": "case_II7",
        "acute": "VID50",
        "27": "VID05",
        "27.50": "VID50",
        "video50": "VID50",
        "video 5 female": "VID05",
    }.items():
        page.get_by_label("Filter").fill(text)
        assert page.locator(".video-name a").all_inner_texts() == ids.split(), text
        expect(page.locator(".page-head")).to_contain_text(f"{len(ids.split())} of 3 operations")


def test_the_library_follows_the_store_and_deletes_once_confirmed(visit, kb, tmp_path):
    long_id = "a_long_id_" * 12
    kb.submit(write_video(tmp_path / "old.mp4", range(2)))
    kb.cancel(kb.jobs()[0].id)
    page = visit("library")
    page.get_by_text("Jobs").click()
    press(page, "Retry")
    expect(page.get_by_role("alert")).to_contain_text("no media root")
    press(page, "Dismiss")
    expect(page.locator(".job")).to_have_count(0)
    store_run(kb, long_id, {}, 2)
    assert page.locator("td", has_text=long_id).evaluate("cell => cell.scrollWidth <= cell.clientWidth")
    for answer, left in (("Cancel", 1), ("Delete", 0)):
        page.get_by_label(f"Delete {long_id}", exact=True).dblclick()
        press(page.get_by_role("dialog"), answer)
        expect(page.locator("dialog")).to_have_count(0)
        assert page.locator("tbody tr").count() == len(kb.videos()) == left


def add_videos(page, path, *ticks, id="", **choices):
    press(page, "Add videos")
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("input:checked")).to_have_count(0)
    dialog.get_by_label("Path").fill(path)
    dialog.get_by_label("Id", exact=True).fill(id)
    choose(dialog, **choices)
    for label in ticks:
        dialog.get_by_label(label).check()
    dialog.get_by_role("button", name="Start").dblclick()


def test_an_ingestion_from_the_form_to_the_picture(visit, kb, tmp_path):
    write_video(tmp_path / "good.mp4", [i / 5 for i in range(15)])
    (tmp_path / "bad.mp4").write_text("not a video")

    def work(jobs):
        expect(page.locator(".job .queued")).to_have_count(jobs)
        assert len(list(kb.work(until_empty=True))) == jobs
        expect(page.locator(".job .queued, .job .running")).to_have_count(0)

    with serving(env=os.environ | {"GRAPHKB_MEDIA_ROOT": str(tmp_path), "GRAPHKB_NO_WORKER": "1"}) as idle:
        page = visit("library", idle)
        add_videos(page, "missing.mp4", "parts of one operation")
        expect(page.get_by_role("alert")).to_contain_text("under the media root")
        press(page, "Cancel")
        add_videos(page, ".", id="both")
        expect(page.get_by_role("alert")).to_contain_text("2 were given. If they are the parts of one operation, tick")
        press(page, "Cancel")
        add_videos(page, ".", Model="Fast", Analyse="2 frames a second")
        good, bad = (page.locator(".job", has=page.get_by_text(name, exact=True)) for name in ("good", "bad"))
        expect(good).to_contain_text("runs no worker")
        cancel = good.get_by_role("button", name="Cancel")
        cancel.click()
        expect(good.locator(".badge")).to_have_text("cancelled")
        page.mouse.down(click_count=2), page.mouse.up(click_count=2)  # a slow double-click's second half
        expect(good.get_by_role("button", name="Retry")).to_be_enabled()
        assert [job.video for job in kb.jobs("cancelled")] == ["good"]
        press(good, "Retry")
        work(2)
        expect(page.locator(".jobs summary")).to_contain_text("1 failed, 1 done")
        expect(bad).to_contain_text("not a video")
        row = page.locator("tbody tr", has_text="good")
        expect(row).to_contain_text("fast, 2 frames/s")
        for ticks, rate in (([], 2), (["Replace"], 5)):
            add_videos(page, "good.mp4", *ticks, id="good", Analyse="5 frames a second")
            work(1)
            assert kb.videos()[0].current.provenance["fps"] == rate
        store_run(kb, "bad", {}, 2, "model")
        press(bad, "Retry")
        expect(page.get_by_role("dialog")).to_contain_text("Replace the run of bad?")
        assert kb.jobs("queued") == []
        press(page, "Replace")
        expect(bad.locator(".badge")).to_have_text("queued")
        page.locator(".video-name").get_by_role("link", name="good").click()
        expect_time(page, 0)
        expect(page.locator(".stage canvas")).to_be_visible()
        page.close()
