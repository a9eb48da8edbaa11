"""What the explorer's tests share."""

import csv
import re
from urllib.parse import quote_plus

from playwright.sync_api import expect

from graphkb.procedures import Procedure
from graphkb.records import ALL_FACTS, Phase, Run
from graphkb.scene import SceneGraph, SceneObject

from support import BOXES, store_cohort, store_run, write_video

FRAMES_PER_SECOND = 3
# Each frame of the video is 4 levels brighter than the one before.
READ_TIME = f"canvas => canvas.getContext('2d').getImageData(100, 100, 1, 1).data[0] / {4 * FRAMES_PER_SECOND}"


def store_operations(kb, folder):
    """The usual cohort. A1 also has pictures, in a codec that no browser plays, and a model run with a gap."""
    store_cohort(kb)
    script = {"hook dissect gallbladder": [(2, 12)], "liver": [(0, 19)], "gallbladder": [(0, 19)]}
    store_run(kb, "A1", script, [*range(12), *range(16, 20)], "model", score=0.6)
    times = [i / FRAMES_PER_SECOND for i in range(20 * FRAMES_PER_SECOND)]
    video = write_video(folder / "a.avi", times, "mpeg4", (640, 480), rate=FRAMES_PER_SECOND)
    kb.import_files("media", video, "A1")
    return kb


def store_mixed(kb, folder):
    """`v` has labels of the hook alone over part of a model run. `app` is an appendectomy, with no procedure file."""
    script = {"hook dissect liver": [(0, 30)], "liver": [(0, 40)], "grasper": [(0, 40)]}
    store_run(kb, "v", script, 40, "model", score=0.6)
    store_run(kb, "v", {"hook": [(10, 14)]}, range(10, 20), "expert", ["instruments"], ["hook"])
    kb.import_files("media", write_video(folder / "v.mp4", range(41)), "v")
    with kb.store.update() as update:
        update.set_phases("v", "first", [Phase("preparation", 0.0, 20.0), Phase("clipping_cutting", 20.0, 40.0)])
        update.set_phases("v", "second", [Phase("preparation", 15.0, 25.0)])
    with kb.store.update(procedure=Procedure.from_record({"name": "appendectomy"})) as update:
        run = Run("app", "labels", list(ALL_FACTS), ["grasper", "stapler", "appendix"])
        update.add_run(run, map(appendectomy_scene, range(20)))
        update.set_phases("app", "labels", [Phase("ports", 0.0, 5.0), Phase("base_division", 5.0, 20.0)])
    return kb


def appendectomy_scene(time):
    tool = "stapler" if time >= 12 else "grasper"
    graph = SceneGraph(float(time))
    graph.objects.append(SceneObject(tool, "instrument", BOXES["hook"]))
    graph.objects.append(SceneObject("appendix", "anatomy", BOXES["liver"]))
    graph.add_action(0, "staple" if time >= 12 else "lift", "appendix", "anatomy", 1.0)
    return graph


def pictured_time(canvas):
    """The second of the picture on a canvas, from its grey level."""
    return round(canvas.evaluate(READ_TIME))


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def choose(scope, **values):
    for label, value in values.items():
        scope.get_by_label(label.replace("_", " "), exact=True).last.select_option(label=value)


def expect_time(page, seconds):
    expect(page.locator(".stage")).to_have_attribute("data-time", str(seconds))


def expect_in_address(page, **state):
    for name, value in state.items():
        expect(page).to_have_url(re.compile(rf"[?&]{name}={re.escape(quote_plus(str(value), ',*'))}(&|$)"))


def downloaded_rows(page):
    with page.expect_download() as download:
        press(page, "CSV")
    return list(csv.reader(download.value.path().read_text("utf-8-sig").splitlines()))


def ask(page, question):
    page.get_by_label("Question", exact=True).fill(question)
    press(page, "Ask")
    return page.locator(".answer")


def fact(answer, name):
    return answer.locator(f"dt:text-is('{name}') + dd")
