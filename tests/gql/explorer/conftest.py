"""A real browser on a real server. Every test also fails on a console error, or a request to anywhere else."""

import os
import shutil
from urllib.parse import urlsplit

import pytest
from browsing import store_operations
from playwright.sync_api import expect, sync_playwright

from support import AUTHORIZED, empty

PATIENCE_MS = 90_000  # only ever waited out by a failing test


@pytest.fixture(scope="module")
def browser():
    """One profile, whose cache its tests share. Not for the whole session: Playwright runs a loop in this thread."""
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        # Playwright itself turns off background networking, updates and sync.
        launched = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        yield launched.new_context(
            viewport={"width": 1440, "height": 900},
            permissions=["clipboard-read", "clipboard-write"],
            extra_http_headers=AUTHORIZED,
        )


@pytest.fixture
def stranger(browser):
    """A profile that has no token."""
    with browser.browser.new_context() as profile:
        yield profile


@pytest.fixture(scope="module")
def operations(connected, tmp_path_factory):
    return store_operations(empty(connected), tmp_path_factory.mktemp("media"))


@pytest.fixture
def visit(browser, url):
    """Opens a view. `failures` are the texts of the failed requests that the test brings about on purpose."""
    opened = []

    def open_view(address, server=url, failures=(), profile=browser):
        page, errors, requests = profile.new_page(), [], []
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("request", lambda request: requests.append(request.url.removeprefix("blob:")))
        opened.append((page, server, failures, errors, requests))
        page.goto(f"{server}/#/{address}")
        return page

    yield open_view
    browser.set_offline(False)
    for page, server, failures, errors, requests in opened:
        page.close()
        assert [error for error in errors if not any(failure in error for failure in failures)] == []
        assert {urlsplit(request).netloc for request in requests} == {urlsplit(server).netloc}
