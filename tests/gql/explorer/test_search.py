import pytest
from browsing import choose, downloaded_rows, expect_time, pictured_time, press
from playwright.sync_api import expect

from support import store_run

pytestmark = pytest.mark.usefixtures("operations")


def test_a_pattern_finds_moments_with_thumbnails(visit):
    page = visit("search")
    choose(page, Subject="hook", Relation="any action", Object="anything")
    press(page, "Find moments")
    title = page.locator(".results h2")
    expect(title).to_have_text("3 moments in 2 operations")  # A10's hook is in view, but idle
    press(page, "Add a fact")
    choose(page, Subject="grasper", Relation="is left of", Object="gallbladder")
    press(page, "Find moments")
    expect(title).to_have_text("2 moments in 1 operation")
    page.reload()
    expect(page.locator(".card canvas")).to_have_count(2)
    assert [pictured_time(canvas) for canvas in page.locator(".card canvas").all()] == [2, 6]
    assert page.locator(".card canvas").first.evaluate("canvas => canvas.width") == 320
    page.locator(".card").last.click()
    expect_time(page, 6)
    expect(page.locator(".marks path")).to_have_attribute("d", "M6 0H9V1H6z")
    page.get_by_role("link", name="Search").click()
    page.get_by_label("Join gaps").fill("1")
    press(page, "Find moments")
    expect(title).to_have_text("1 moment in 1 operation")


def test_filters_exclusions_and_mistakes(visit):
    page = visit("search?fact=hook&phase=clipping_cutting")
    results = page.locator(".results")
    expect(results.locator("h3")).to_have_text(["A10"])
    press(page, "Add a metadata test")
    choose(page, Field="age", Test="is at least", Phase="Any")
    page.get_by_label("Value").fill("55")
    press(page, "Find moments")
    expect(results.locator("h3")).to_have_text(["A2"])
    choose(page, Source="Model")
    press(page, "Find moments")
    expect(results).to_contain_text("No case can be searched")
    expect(results.locator(".exclusions")).to_contain_text("A2: it has no model run")
    page.goto(page.url.partition("?")[0] + "?fact=hok")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean hook")


def test_statistics_as_a_chart_a_table_and_csv(visit):
    page = visit("search?show=statistics")
    choose(page, Relation="is in view")
    press(page, "Measure")
    expect(page.locator(".chart .cases .name")).to_have_text(["A2", "A1", "A10"])
    widths = [bar.bounding_box()["width"] for bar in page.locator(".bar").all()]
    assert [width / widths[0] for width in widths] == pytest.approx([1, 0.6, 0.2], abs=0.01)
    choose(page, Group_by="level")
    press(page, "Measure")
    resident = page.locator("tr", has_text="resident").locator("td")
    expect(resident).to_have_text(["resident", "2", "2 (100%)", "00:08", "00:07 to 00:09", "00:08"])
    expect(page.locator(".dot")).to_have_count(3)
    rows = [(row[0], row[1], row[3]) for row in downloaded_rows(page)[1:]]
    assert rows == [("attending", "A10", "2.0"), ("resident", "A1", "6.0"), ("resident", "A2", "10.0")]
    choose(page, Of="The phases")
    press(page, "Measure")
    expect(page.locator("td:first-child")).to_have_text(["Calot triangle dissection", "Clipping cutting"])


def test_a_long_list_says_that_it_goes_on_and_its_csv_is_whole(visit, operations):
    store_run(operations, "flicker", {"bipolar": [(0, 9999)]}, range(0, 2100, 2))
    page = visit("search?fact=bipolar")
    expect(page.locator(".results h2")).to_have_text("The first 100 moments in 1 operation")
    press(page, "Show more")
    expect(page.locator(".cards a")).to_have_count(200)
    assert [row[2] for row in downloaded_rows(page)] == ["start", *(f"{time}.0" for time in range(0, 2100, 2))]
    operations.delete("flicker")
