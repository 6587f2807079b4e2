"""The report as a browser shows it."""

import pytest
from report.samples import HOSTILE, busy, hostile

from sceneproof.checks.outcome import Curve
from sceneproof.report.drawing.plots import plot
from sceneproof.report.exhibits import Exhibits
from sceneproof.report.html import Outline, render_report
from sceneproof.report.text import visible


@pytest.fixture
def show(visit, tmp_path):
    def opened(outcome, exhibits=None, **options):
        file = tmp_path / "report.html"
        file.write_text(render_report(outcome, exhibits), encoding="utf-8")
        return visit(file, **options)

    return opened


def test_hostile_text_stays_text_in_a_plot(show):
    outcome = hostile()
    curve = Curve(label=HOSTILE, unit=HOSTILE, interval=(0, 1), at=float, max=0.5)
    drawn = plot(curve, {0.0: 0.0, 1.0: 1.0}, 1.0)
    page = show(outcome, Exhibits(plots={Outline(outcome).leads()[0][1].id: drawn}))
    assert page.locator("script, img").count() == 0
    for words in ("figcaption b", "text.limit", ".worst"):
        assert "<script>" in page.locator(f".plot {words}").first.text_content()
    assert "\u202e" not in page.content()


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
