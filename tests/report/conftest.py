"""Chromium, for the tests that look at a page."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        names = ("chromium", "chromium-browser", "google-chrome")
        executable = next(filter(None, map(shutil.which, names)), None)
        if not executable and not Path(playwright.chromium.executable_path).exists():
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up("no Chromium: install it, or run `uv run playwright install chromium`")
        # Playwright leaves Chromium's sandbox off by default, which running as root needs.
        launched = playwright.chromium.launch(executable_path=executable)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Opens a page, and holds it to no complaint and no request but its own."""
    files, events = set(), set()

    def heard(message):
        # Without a GPU, Chromium's driver remarks on the speed of its own copies.
        if "GPU stall due to ReadPixels" not in str(message):
            events.add(str(message))

    def opened(file, anchor="", **options):
        files.add(file.as_uri())
        page = browser.new_page(offline=True, **options)
        page.on("request", lambda request: events.add(request.url.partition("#")[0]))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, heard)
        page.goto(file.as_uri() + anchor)
        return page

    yield opened
    for context in browser.contexts:
        context.close()
    assert events == files
