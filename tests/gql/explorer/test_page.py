"""What holds for every view."""

import os
import re
from urllib.parse import quote, urlencode

import httpx
import pytest
from browsing import expect_time, press
from playwright.sync_api import expect

from support import server_process, store_run

pytestmark = pytest.mark.usefixtures("operations")
TOKEN = "a long tökén #&="
# Each view's address, and something that it shows once it has loaded.
VIEWS = {
    "library": ".videos table",
    "operation?video=A1&t=3&q=Which+tools+are+present": ".answer",
    "ask?q=median+and+IQR+of+time+to+first+clip&about=cohort": ".answer",
    "search?fact=hook": ".card",
    "search?show=statistics&fact=hook&by=*phase": ".chart",
    "console?run=true": ".results table",
    "console?language=graphql": ".schema",
}


def test_the_page_may_load_and_call_nothing_but_its_server(url):
    page = httpx.get(url)
    policy = dict(part.split(" ", 1) for part in page.headers["content-security-policy"].split("; "))
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert set(policy.values()) == {"'none'", "'self'", "'script'"}
    folder = re.search(r"explorer/\w+", page.text)[0]
    paths = (f"{folder}/main.js", f"{folder}/%2e%2e/app.py", "explorer/older/main.js")
    assert [httpx.get(f"{url}/{path}").status_code for path in paths] == [200, 404, 404]


def test_no_view_is_wider_than_a_phone(visit, url):
    page = visit("nowhere")
    page.set_viewport_size({"width": 380, "height": 800})
    expect(page.locator("main")).to_contain_text("no such page")
    for address, content in VIEWS.items():
        page.goto(f"{url}/#/{address}")
        expect(page.locator(content).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 380, address


def test_the_link_or_the_token_lets_a_browser_in_until_any_tab_forgets(stranger, visit):
    with server_process(env=os.environ | {"GRAPHKB_TOKEN": TOKEN}) as (_, guarded, link):
        first, second = (visit("operation?video=A1&t=3", guarded, ["401", "403"], stranger) for _ in range(2))
        fields = [page.locator("input[type=password]") for page in (first, second)]
        fields[0].fill("wrong")
        press(first, "Continue")
        expect(first.get_by_role("alert")).to_have_text("That token was refused.")
        fields[0].fill(TOKEN)
        press(first, "Continue")
        expect_time(first, 3)
        first.reload()
        expect(first.locator(".stage canvas")).to_be_visible()
        assert "long" not in first.url and first.evaluate("localStorage.length") == 0
        second.goto(link)
        expect(second.locator(".videos table")).to_be_visible()
        assert second.url == f"{guarded}/#/library" and stranger.cookies() == []
        press(second, "Forget token")
        for page, field in zip((first, second), fields, strict=True):
            expect(field).to_be_visible()
            expect(page.locator("canvas, table")).to_have_count(0)
        second.goto("about:blank")
        second.goto(link)  # as from the history
        expect(fields[1]).to_be_visible()
        first.close(), second.close()


def test_a_lost_server_is_reported_and_can_be_tried_again(visit):
    page = visit("operation?video=A1&t=3", failures=["ERR_INTERNET_DISCONNECTED"])
    expect_time(page, 3)
    expect(page.locator(".lane").first).to_be_visible()
    page.context.set_offline(True)
    page.keyboard.press("Shift+ArrowRight")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    expect(page.locator(".box")).to_have_count(0)
    page.context.set_offline(False)
    press(page, "Try again")
    expect(page.locator(".box")).to_have_count(3)
    expect_time(page, 13)


def test_users_text_is_never_markup(visit, operations, url):
    text = '<b id="made">x</b> & #?"'
    store_run(operations, text, {"hook": [(0, 3)]}, 3)
    with operations.store.update() as update:
        update.set_metadata(text, {"constructor": text})
    page = visit("library")
    expect(page.locator("tr", has_text=text).get_by_text(text, exact=True)).to_have_count(2)
    page.get_by_role("link", name=text).click()
    expect(page.locator(".metadata")).to_have_text(f"constructor {text}")
    for address, holder in (
        (f"ask?{urlencode({'q': 'Which cases used the hook?', 'about': 'cohort'})}", ".answer .text"),
        ("search?fact=hook", ".matches"),
        ("search?show=statistics&fact=hook&by=constructor", ".chart"),
        (f"console?run=true&query={quote('MATCH (v:Video) RETURN v.id')}", ".results"),
    ):
        page.goto(f"{url}/#/{address}")
        expect(page.locator(holder)).to_contain_text(text)
        expect(page.locator("#made")).to_have_count(0)
    operations.delete(text)
