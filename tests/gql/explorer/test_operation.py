import re

import pytest
from browsing import READ_TIME, expect_in_address, expect_time, pictured_time, press
from playwright.sync_api import expect

from support import BOXES, store_run, wait_until

pytestmark = pytest.mark.usefixtures("operations")


def names(page, selector=".scene-graph .node"):
    return page.locator(f"{selector} .name")


def click_at(page, row, seconds, length=20):
    track = page.locator(".timeline .row", has_text=row).locator(".track").first
    size = track.bounding_box()
    track.click(position={"x": size["width"] * seconds / length, "y": size["height"] / 2})


def test_the_picture_boxes_and_graph_show_one_frame(visit):
    page = visit("operation?video=a1&t=3.7")
    expect_time(page, 3)
    expect(names(page)).to_have_text(["grasper", "hook", "cystic duct", "gallbladder", "liver"])
    expect(page.locator(".scene-graph .action")).to_have_text(["retract", "dissect"])
    expect(page.locator(".overlay .action")).to_have_text(["retract gallbladder", "dissect cystic duct"])
    expect(page.locator(".overlay .arrow")).to_have_count(1)  # the duct has no box to point at
    assert pictured_time(page.locator(".stage canvas")) == 3
    # The 4:3 picture is centred in the stage, and the box must follow it.
    stage = page.locator(".stage").bounding_box()
    box = page.locator(".box", has_text="hook").locator(".outline").bounding_box()
    width, (left, top, right, _) = stage["height"] * 4 / 3, BOXES["hook"]
    x, y = stage["x"] + (stage["width"] - width) / 2 + left * width, stage["y"] + top * stage["height"]
    assert (box["x"], box["y"], box["width"]) == pytest.approx((x, y, (right - left) * width), abs=4)

    page.locator(".node", has_text="hook").hover()
    expect(page.locator(".box.lit")).to_have_text(["hook"])
    expect(page.locator(".caption")).to_contain_text(re.compile("right of [^;]*gallbladder"))
    page.locator(".box .label", has_text="grasper").hover()
    expect(names(page, ".node.lit")).to_have_text(["grasper"])
    page.keyboard.press("b")
    expect(page.locator(".box", has_text="hook")).to_be_hidden()


def test_the_timeline_and_keys_seek_and_the_address_follows(visit):
    page = visit("operation?video=A1")
    expect(page.locator(".lane.instrument")).to_have_text(["grasper", "hook", "clipper", "scissors"])
    expect(page.locator(".phases .phase")).to_have_text(["Calot triangle dissection", "Clipping cutting"])
    click_at(page, "clipper clip cystic duct", 11.5)
    expect_time(page, 11)
    expect(page.locator(".phase-row .name")).to_contain_text("Clipping cutting")
    for keys, seconds in (("ArrowRight " * 3, 14), ("ArrowLeft", 13), ("Shift+ArrowLeft", 3), ("End", 19)):
        for key in keys.split():
            page.keyboard.press(key)
        expect_time(page, seconds)
        assert pictured_time(page.locator(".stage canvas")) == seconds
    for seconds in (2, 6):
        press(page, "hook dissect cystic duct")
        expect_time(page, seconds)
    page.get_by_label("Position").fill("8.2")
    expect_time(page, 8)
    page.get_by_label("Time", exact=True).fill("0:10")
    page.keyboard.press("Enter")
    expect_time(page, 10)
    press(page, "Zoom in")
    expect_in_address(page, t=10, zoom="5-15")
    page.reload()
    expect_time(page, 10)
    click_at(page, "Phase", 2.5, 10)
    expect_time(page, 7)
    ruler = page.locator(".ruler").bounding_box()
    page.mouse.down()
    page.mouse.move(ruler["x"] + 0.75 * ruler["width"], ruler["y"], steps=5)
    page.mouse.up()
    expect_time(page, 12)
    press(page, "Copy link")
    copied = wait_until(lambda: page.evaluate("navigator.clipboard.readText()"))
    assert copied.endswith("/#/operation?video=A1&t=12&zoom=5-15")


@pytest.mark.parametrize("is_smooth", [False, True])
def test_playing_keeps_the_picture_in_step_and_stops_at_the_end(visit, is_smooth):
    page = visit("operation?video=A1&t=16")
    expect_time(page, 16)
    page.locator(".stage").evaluate(f"""stage => new MutationObserver(() => {{
        const pictured = ({READ_TIME})(stage.querySelector("canvas"));
        (window.shown ??= []).push([Number(stage.dataset.time), pictured, stage.textContent]);
    }}).observe(stage, {{attributeFilter: ["data-time"]}})""")
    page.get_by_label("Smooth").set_checked(is_smooth)
    page.get_by_label("Speed").select_option("4")
    press(page, "Play")
    expect_time(page, 19)
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
    expect_time(page, 19)
    shown = page.evaluate("shown")
    assert all(abs(pictured - time) < 0.6 for time, pictured, _ in shown)
    assert all(("grasper" in boxes) == (time < 18) for time, _, boxes in shown)
    assert any(time % 1 for time, _, _ in shown) == is_smooth


def test_sources_scores_and_the_kinds_of_nothing(visit):
    page = visit("operation?video=A1&t=11")
    graph = page.locator(".graph-room")
    expect(graph).to_contain_text("clipper")
    press(page, "Model")
    expect(names(page)).to_have_text(["hook", "gallbladder", "liver"])
    expect(page.locator(".lane.action")).to_have_text(["hook dissect gallbladder"])
    page.get_by_label("Minimum score").fill("0.7")
    expect(graph).to_contain_text("Nothing scores that high")
    expect(page.locator(".box, .lane")).to_have_count(0)
    expect_in_address(page, source="model", score=0.7)
    press(page, "Next frame")
    expect_time(page, 16)  # across the gap
    press(page, "Previous frame")
    expect_time(page, 11)
    click_at(page, "Phase", 13.5)
    expect(graph).to_contain_text("Not processed")
    click_at(page, "Phase", 19.5)
    expect(graph).to_contain_text("Nothing detected")


def test_home_and_end_are_the_first_and_last_frames(visit, operations):
    store_run(operations, "A2", {"hook": [(0, 20)]}, range(3, 8), "middle")
    page = visit("operation?video=A2&source=middle&t=5")
    expect_time(page, 5)
    for key, seconds in (("End", 7), ("Home", 3)):
        page.keyboard.press(key)
        expect_time(page, seconds)


def test_the_address_keeps_up_with_fast_playing(visit, operations):
    store_run(operations, "long", {"hook": [(0, 9999)]}, [*range(200), 9000])
    page = visit("operation?video=long")
    expect_time(page, 0)
    page.get_by_label("Speed").select_option("16")
    press(page, "Play")
    expect(page).to_have_url(re.compile(r"&t=([2-9]|1\d)\d$"))
    page.reload()
    expect(page.locator(".stage")).to_have_attribute("data-time", re.compile(r"^\d{2,}"))
    operations.delete("long")


def test_labels_without_media_and_a_video_without_a_run(visit, operations):
    store_run(operations, "triplets", {"bipolar coagulate fluid": [(0, 5)]}, covers=["instruments", "actions"])
    with operations.store.update() as update:
        update.set_metadata("listed", {"age": 30})
    page = visit("operation?video=triplets")
    expect(names(page)).to_have_text(["bipolar", "fluid"])
    expect(page.locator(".lane")).to_have_text(["bipolar", "bipolar coagulate fluid"])
    expect(page.locator(".timeline summary").last).to_contain_text("not recorded")
    expect(page.locator(".no-media")).to_contain_text("no file is attached")
    expect(page.locator(".stage")).to_be_hidden()
    page.get_by_label("Video").select_option("listed")
    expect(page.locator(".graph-room")).to_contain_text("Not processed")
    page.goto(page.url.partition("?")[0] + "?video=gone")
    expect(page.locator("main")).to_contain_text("There is no video “gone”")


def test_out_of_body_time_has_no_picture(visit, operations, tmp_path):
    (tmp_path / "outside.csv").write_text("video,start,end\nA1,4,6\n")
    operations.import_files("out-of-body", tmp_path / "outside.csv")
    page = visit("operation?video=A1&t=3")
    expect(page.locator(".stage canvas")).to_be_visible()
    expect(page.locator(".timeline .outside")).to_be_visible()
    press(page, "Next frame")
    expect(page.locator(".graph-room")).to_contain_text("Out of the body")
    expect(page.locator(".stage canvas")).to_be_hidden()
