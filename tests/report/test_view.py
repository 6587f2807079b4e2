"""A real report's 3D view, in Chromium."""

import io

import numpy as np
import pytest
from PIL import Image
from report.scenes import passing
from support import ROOT

import sceneproof

BEAM = "/World/Transfer/Arm/Beam"


@pytest.fixture(scope="module")
def press_line(tmp_path_factory):
    example, out = ROOT / "examples" / "press_line", tmp_path_factory.mktemp("press_line")
    sceneproof.check(example / "scene.usda", contract=example / "contract.yaml", out=out)
    return out / "report.html"


@pytest.fixture
def live(visit):
    def opened(file, **options):
        page = visit(file, viewport={"width": 1120, "height": 560}, **options)
        page.wait_for_function("() => window.sceneproof")
        return settled(page)

    return opened


def settled(page):
    page.wait_for_function("() => !sceneproof.view.flight && !sceneproof.view.waiting")
    return page


def eye(page):
    return np.array(settled(page).evaluate("sceneproof.eye"))


def box_of(page, path):
    return np.array(page.evaluate("path => sceneproof.boxOf(path)", path))


def pixels(locator):
    return np.asarray(Image.open(io.BytesIO(locator.screenshot())).convert("RGB"), dtype=int)


def share(image, channel):
    """Of the pixels in which one channel is far above the other two."""
    return (image[..., channel] - np.delete(image, channel, 2).max(axis=2) > 70).mean()


def test_a_click_on_a_finding_flies_there_at_its_moment(live, press_line):
    page = live(press_line)
    start, before = eye(page), pixels(page.locator("#port"))
    page.locator("#finding-1 .fly").click()
    arm = box_of(page, BEAM).mean(axis=0)
    assert np.linalg.norm(eye(page) - arm) < np.linalg.norm(start - arm) / 2
    assert page.locator("#showing").text_content() == "1 · arm-rigid"
    assert page.locator("#clock").text_content().startswith("1.500 s")
    assert share(pixels(page.locator("#port")), 0) > share(before, 0) + 0.01
    page.locator("#home").click()
    assert eye(page) == pytest.approx(start, abs=1e-3)


def test_the_slider_and_the_plot_move_things(live, press_line):
    page = live(press_line, reduced_motion="reduce")
    start, before = box_of(page, BEAM), pixels(page.locator("#port"))
    page.locator("#time").fill("1.5")
    assert np.ptp(box_of(page, BEAM), axis=0)[1] == pytest.approx(1.0, abs=0.02)
    assert np.abs(box_of(page, BEAM) - start).max() > 1
    assert (pixels(settled(page).locator("#port")) != before).any()
    page.locator("#finding-1 .plot > svg").click()
    assert float(page.locator("#time").input_value()) == pytest.approx(3, abs=0.05)


def test_a_drag_orbits_and_a_click_names_the_part(live, press_line):
    page = live(press_line, reduced_motion="reduce")
    page.locator("#later").click()
    start = eye(page)
    page.locator("#solid").click()
    assert page.locator("#picked").text_content() == BEAM
    page.mouse.down()
    page.mouse.move(1050, 280)
    page.mouse.up()
    arm = box_of(page, BEAM).mean(axis=0)
    assert np.linalg.norm(eye(page) - start) > 1
    assert np.linalg.norm(eye(page) - arm) == pytest.approx(np.linalg.norm(start - arm), rel=0.1)


def test_pictures_and_plots_need_no_script(visit, press_line):
    page = visit(press_line, java_script_enabled=False)
    assert not page.locator(".viewer").is_visible()
    picture = pixels(page.locator("#finding-2 .picture img"))
    assert share(picture, 0) > 0.002, "the gripper is not highlighted"
    assert share(picture, 2) > 0.001, "the arm is not highlighted"
    assert page.locator("#finding-2 .plot .worst").text_content() == "792.7 mm at 1.5 s"
    assert page.locator("#finding-2 .plot text.limit").text_content() == "at most 1 mm"


def test_the_view_agrees_with_a_scene_in_centimetres_with_y_up(live, tmp_path):
    passing(tmp_path, unit=0.01, up="Y")
    page = live(tmp_path / "out" / "report.html", anchor="#finding-1", reduced_motion="reduce")
    assert box_of(page, "/World/Cart") == pytest.approx(np.array([(4, 0, 0), (5, 1, 1)]), abs=1e-4)
    page.locator("#time").fill("0.5")
    assert box_of(page, "/World/Cart")[0] == pytest.approx((2, 0, 0), abs=1e-4)


def test_text_from_the_contract_stays_text_in_the_view(live, tmp_path):
    markup = "</script></svg><img src=x onerror=alert(1)>{{7*7}}"
    passing(tmp_path, name=markup)
    file = tmp_path / "out" / "report.html"
    page = live(file, reduced_motion="reduce")
    assert page.locator("#pins button").first.get_attribute("title") == markup
    page.locator("#finding-1 .fly").click()
    assert page.locator("#showing").text_content() == f"1 · {markup}"
    assert page.locator("script").count() == 2
    assert page.locator("img:not([src^='data:'])").count() == 0
