import pytest
from browsing import choose, downloaded_rows, expect_time, pictured_time, press
from playwright.sync_api import expect

from graphkb.records import Phase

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
    choose(page, Subject="hook", Relation="is in view")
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


def test_two_actions_may_share_a_target_and_one_name_is_one_object_only_on_request(visit, operations):
    script = {"bipolar coagulate liver": [(0, 6)], "irrigator retract liver": [(2, 8)], "bipolar grasp gut": [(4, 9)]}
    store_run(operations, "shared", script, names=["bipolar", "irrigator"])
    page = visit("search?fact=bipolar,*,&fact=irrigator,*,")
    expect(page.locator(".cards a")).to_have_text(["00:02\N{EN DASH}00:086 s"])
    page.goto(page.url.partition("?")[0] + "?fact=bipolar,coagulate,&fact=bipolar,grasp,")
    expect(page.locator(".cards a")).to_have_text(["00:04\N{EN DASH}00:062 s"])
    page.get_by_label("One name is one object").check()
    press(page, "Find moments")
    expect(page.locator(".results")).to_contain_text("No moment matches")
    operations.delete("shared")


def test_a_position_fact_survives_statistics(visit):
    page = visit("search?fact=hook,right_of,gallbladder")
    expect(page.locator(".results h2")).to_have_text("4 moments in 3 operations")
    press(page, "Statistics")
    choose(page, Subject="clipper")
    press(page, "Measure")
    page.reload()
    expect(page.locator(".results h2")).to_have_text("Total time: clipper in view")
    press(page, "Moments")
    page.reload()
    press(page, "Find moments")
    expect(page.get_by_label("Relation")).to_have_value("right_of")
    expect(page.locator(".results h2")).to_have_text("4 moments in 3 operations")


def test_statistics_say_which_cases_count_and_follow_the_source(visit, operations):
    store_run(operations, "half", {"hook": [(0, 4)]}, [0, 1, 2, 3, 19])
    with operations.store.update() as update:
        for video, is_acute, bmi in (("A1", True, 27.5), ("A2", False, 27.5), ("half", True, 27.5)):
            update.set_metadata(video, {"acute": is_acute, "bmi": bmi})
        update.set_phases("A2", "rater", [Phase("preparation", 0.0, 3.0), Phase("clipping_cutting", 3.0, 19.0)])
    page = visit("search?show=statistics&fact=hook&by=acute&where=bmi,equals,27,50")
    expect(page.locator("td:first-child")).to_have_text(["no", "yes"])
    half = "half: only 00:05 of its 00:20 is covered by labels"
    expect(page.locator(".exclusions li")).to_have_text(["A10: it has no bmi", half])
    page.get_by_label("Keep partly covered").check()
    press(page, "Measure")
    expect(page.locator(".exclusions[open]")).to_have_text(f"1 case counted although not whole{half}")
    choose(page, Of="The phases", Source="Labels: rater")
    press(page, "Measure")
    expect(page.locator("td:nth-child(4)")).to_have_text(["00:03", "00:16"])
    page.locator(".dot").last.click()
    expect_time(page, 3)
    operations.delete("half")


def test_a_long_list_says_that_it_goes_on_and_its_csv_is_whole(visit, operations):
    store_run(operations, "flicker", {"bipolar": [(0, 9999)]}, range(0, 2100, 2))
    page = visit("search?fact=bipolar", failures=["ERR_FAILED"])
    expect(page.locator(".results h2")).to_have_text("The first 100 moments in 1 operation")
    page.route("**/graphql", lambda route: route.abort(), times=1)
    press(page, "Show more")
    press(page, "Try again")
    expect(page.locator(".cards a")).to_have_count(200)
    assert [row[2] for row in downloaded_rows(page)] == ["start", *(f"{time}.0" for time in range(0, 2100, 2))]
    operations.delete("flicker")
