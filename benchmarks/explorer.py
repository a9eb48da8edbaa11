"""The explorer in Chromium with 200 videos stored: opening a one-hour timeline, and seeking in its video."""

import argparse
import random
import shutil
import sys
import tempfile
from dataclasses import replace
from itertools import count
from pathlib import Path

import av
from playwright.sync_api import Browser, Page, sync_playwright

import graphkb
from graphkb import vocabulary
from graphkb.api import KnowledgeBase
from graphkb.records import ALL_FACTS, Phase, Run
from graphkb.store.local import LocalServer

import cohort
from harness import data_folder, milliseconds, serving, use_home

VIDEOS, HOUR, LONG_VIDEO = 200, 3600, "hour"
OPENINGS, SEEKS = 10, 60
# The clocks run in the page, from a navigation or a click to the paint that follows the change.
_WATCH = """
const painted = (isThere) => new Promise((resolve) => {
  const observer = new MutationObserver(() => {
    if (!isThere()) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  });
  observer.observe(document, { childList: true, subtree: true });
});
const hasLanes = () => document.querySelector(".timeline .lane");
const shownTime = () => document.querySelector(".stage")?.dataset.time;
window.taken = painted(hasLanes);
addEventListener("pointerdown", ({ timeStamp }) => {
  const before = shownTime();
  window.taken = painted(before ? () => shownTime() !== before : hasLanes).then((now) => now - timeStamp);
}, true);
"""


def write_hour(path: Path) -> None:
    """A real clip over and over, copied packet by packet, so that it costs as much to decode as the clip does."""
    clip = str(data_folder() / "clips/VID15_1911.mp4")
    with av.open(str(path), "w") as output, av.open(clip) as source:
        original = source.streams.video[0]
        stream = output.add_stream_from_template(original)
        for turn in count():
            shift = turn * original.duration
            if shift * original.time_base >= HOUR:
                break
            source.seek(0)
            for packet in source.demux(original):
                if packet.size:
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    output.mux(packet)


def fill(kb: KnowledgeBase, home: Path) -> None:
    stored = {video.id: video for video in kb.videos()}
    for number in range(VIDEOS - 1):
        if f"case{number}" not in stored:
            with kb.store.update() as update:
                cohort.add_operation(update, number, cohort.operation(number))
    if LONG_VIDEO not in stored or not stored[LONG_VIDEO].parts:
        joined = (cohort.operation(0) + cohort.operation(1))[:HOUR]
        scenes = [replace(scene, time=float(time)) for time, scene in enumerate(joined)]
        step = HOUR / len(vocabulary.PHASES)
        phases = [Phase(name, i * step, (i + 1) * step) for i, name in enumerate(vocabulary.PHASES)]
        with kb.store.update() as update:
            update.add_run(Run(LONG_VIDEO, "labels", list(ALL_FACTS), cohort.NAMES), scenes)
            update.set_phases(LONG_VIDEO, "made-up", phases)
        write_hour(home / "hour.mp4")
        kb.import_files("media", home / "hour.mp4", LONG_VIDEO)


def new_page(browser: Browser, address: str) -> Page:
    """With an empty cache."""
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.add_init_script(_WATCH)
    page.goto(address, wait_until="commit")
    return page


def seconds_taken(page: Page) -> float:
    taken = page.evaluate("taken") / 1000
    page.wait_for_selector(".stage .box", state="attached")
    assert page.locator(".stage canvas").is_visible()
    return taken


def open_from_link(browser: Browser, server: str) -> float:
    with new_page(browser, f"{server}/#/operation?video={LONG_VIDEO}") as page:
        return seconds_taken(page)


def open_from_library(page: Page) -> float:
    page.get_by_role("link", name="Library").click()
    page.get_by_role("link", name=LONG_VIDEO, exact=True).click()
    return seconds_taken(page)


def seek(page: Page, share: float) -> float:
    """From a click on the timeline to that frame's picture, boxes and graph."""
    ruler = page.locator(".timeline .ruler").bounding_box()
    assert ruler
    page.mouse.click(ruler["x"] + share * ruler["width"], ruler["y"] + ruler["height"] / 2)
    return seconds_taken(page)


def measure(server: str) -> None:
    def report(name: str, times: list[float]) -> None:
        print(
            f"{name:36}  {len(times):5}  {1000 * times[0]:8.1f}  {milliseconds(times, 50):6}  {milliseconds(times):6}"
        )

    with sync_playwright() as playwright:
        path = shutil.which("chromium") or sys.exit("Install chromium, and put it on the PATH.")
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        page = new_page(browser, server)
        print(f"{'':36}  count  first ms  p50 ms  p95 ms")
        report("the timeline, from the Library", [open_from_library(page) for _ in range(OPENINGS)])
        report("a seek", [seek(page, place / 1000) for place in random.Random(0).sample(range(10, 990, 2), SEEKS)])
        page.close()
        report("the timeline, from a link, uncached", [open_from_link(browser, server) for _ in range(OPENINGS)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="Keep the store in this folder, and use it again on the next run.")
    with tempfile.TemporaryDirectory() as temporary:
        home = (parser.parse_args().keep or Path(temporary)).resolve()
        use_home(home)
        try:
            with graphkb.connect() as kb:
                fill(kb, home)
                print(f"{len(kb.videos())} videos; the long one has {len(kb.events(LONG_VIDEO))} events", flush=True)
            with serving() as port:
                measure(f"http://127.0.0.1:{port}")
        finally:
            LocalServer().stop()


if __name__ == "__main__":
    main()
