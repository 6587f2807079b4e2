"""The report as a browser shows it."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from report.samples import HOSTILE, busy, hostile

from sceneproof.report.html import render_report
from sceneproof.report.text import visible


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
def show(browser, tmp_path):
    """Opens a result's page, and holds it to no complaint and no request but its own."""
    file, events = tmp_path / "report.html", []

    def opened(outcome, **options):
        file.write_text(render_report(outcome), encoding="utf-8")
        page = browser.new_page(offline=True, **options)
        page.on("request", lambda request: events.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: events.append(str(what)))
        page.goto(file.as_uri())
        return page

    yield opened
    for context in browser.contexts:
        context.close()
    assert set(events) == {file.as_uri()}


def test_hostile_text_stays_text(show):
    page = show(hostile())
    assert page.locator("script, img").count() == 0
    assert page.locator("#next .entry code").first.text_content() == visible(HOSTILE)
    assert "\u202e" not in page.content()
    assert page.title().startswith("REJECT")


def test_a_fold_opens_without_javascript(show):
    page = show(busy(), java_script_enabled=False)
    second = page.get_by_text("/World/Bolt_1", exact=True)
    assert not second.is_visible()
    page.locator("#next summary").click()
    assert second.is_visible()


@pytest.mark.parametrize("sample", [busy, hostile])
def test_a_phone_never_scrolls_sideways(show, sample):
    page = show(sample(), viewport={"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_dark_on_screen_and_light_on_paper(show):
    page = show(busy(), color_scheme="dark")

    def brightness():
        color = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        assert color.startswith("rgb("), "the policy blocked the style sheet"
        return int(color[4:].partition(",")[0])

    assert brightness() < 64
    page.emulate_media(media="print")
    assert brightness() == 255
