"""The explorer in Chromium: opening each view, opening a one-hour timeline, and seeking in its video."""

import random
import shutil
import sys
from urllib.parse import urlencode

from playwright.sync_api import Browser, Page, sync_playwright

from full_store import LARGE, LONG_VIDEO, SMALL, full_store
from harness import AUTHORIZED, milliseconds, serving

OPENINGS, SEEKS = 6, 60
_COUNTS = "MATCH (:Video)-[:CURRENT]->()-[:HAS_EVENT]->(e) RETURN e.subject, count(*)"
# Each view's address, and what is there once it has loaded.
VIEWS = {
    "the Library": ("library", ".video-name"),
    "an answer": ("ask?" + urlencode({"q": "top 10 cases by irrigator time", "about": "cohort"}), ".answer .text"),
    "a search": ("search?show=moments&fact=scissors,cut,&fact=scissors,above,liver", ".results h2"),
    "statistics": ("search?show=statistics&fact=bipolar,,&by=*phase", ".chart"),
    "the console": ("console?" + urlencode({"query": _COUNTS, "run": "true"}), "tbody td"),
}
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


def new_page(browser: Browser, address: str) -> Page:
    """With an empty cache."""
    page = browser.new_page(viewport={"width": 1440, "height": 900}, extra_http_headers=AUTHORIZED)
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


def open_view(browser: Browser, server: str, address: str, content: str) -> float:
    with browser.new_page() as page:
        page.add_init_script(f"{_WATCH} window.taken = painted(() => document.querySelector('{content}'));")
        page.goto(f"{server}/#/{address}", wait_until="commit")
        page.wait_for_selector(content, state="attached")
        return page.evaluate("taken") / 1000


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
        for name, view in VIEWS.items():
            report(f"{name}, uncached", [open_view(browser, server, *view) for _ in range(4)])


def main() -> None:
    for videos in (SMALL, LARGE):
        with full_store(videos), serving() as port:
            print(f"\n{videos} videos")
            measure(f"http://127.0.0.1:{port}")


if __name__ == "__main__":
    main()
