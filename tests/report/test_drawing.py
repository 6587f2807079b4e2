"""What a report draws, and what is left when it cannot draw everything."""

import re

import numpy as np
import pytest
from report.scenes import passing
from support import ROOT, box, write_contract, write_scene

import sceneproof
from sceneproof.acceptance.opening import open_bundle
from sceneproof.checks.outcome import Curve
from sceneproof.geometry.motion.timeline import NO_KEYS
from sceneproof.render.renderer import Renderer
from sceneproof.report import illustration
from sceneproof.report.drawing import layer, plots
from sceneproof.report.drawing.locating import SurfaceIndex, locate
from sceneproof.report.drawing.pictures import draw_picture
from sceneproof.report.viewer import document
from sceneproof.report.viewer.detail import DetailBudget, plan_detail
from sceneproof.scene.scene import Scene


def opened(path):
    bundle = open_bundle(path, None)
    return Scene(bundle, bundle.stage)


def located_in(example, name):
    folder = ROOT / "examples" / example
    row = sceneproof.check(folder / "scene.usda", contract=folder / "contract.yaml")[name]
    surfaces = SurfaceIndex(opened(folder / "scene.usda"))
    return surfaces, locate(surfaces, row, row.findings[0])


def rough(name, x, side=60):
    """A sheet of random heights, which does not compress."""
    heights = np.random.default_rng(x).random((side, side)).round(5).tolist()
    points = [(x + i / side, j / side, heights[i][j]) for i in range(side) for j in range(side)]
    cells = [i * side + j for i in range(side - 1) for j in range(side - 1)]
    corners = [each + step for each in cells for step in (0, side, side + 1, 1)]
    return (
        f'def Mesh "{name}"\n{{\npoint3f[] points = {points}\n'
        f"int[] faceVertexCounts = {[4] * len(cells)}\nint[] faceVertexIndices = {corners}\n}}\n"
    )


@pytest.mark.parametrize(
    ("owner", "name", "what"),
    [
        (illustration, "draw_picture", "Its picture"),
        (plots, "sample", "Its plot"),
        (layer, "write_layer", "findings.usda"),
        (document, "build", "The 3D view"),
    ],
)
def test_what_fails_to_draw_costs_nothing_else(tmp_path, monkeypatch, owner, name, what):
    def broken(*_):
        raise MemoryError("no room")

    monkeypatch.setattr(owner, name, broken)
    result, out = passing(tmp_path), tmp_path / "out"
    plain = sceneproof.check(tmp_path / "scene.usda", contract=tmp_path / "contract.json")
    saved = sceneproof.Result.model_validate_json((out / "result.json").read_text("utf-8"))
    assert result.requirements == saved.requirements == plain.requirements
    page = (out / "report.html").read_text("utf-8")
    assert f"{what} could not be drawn: MemoryError: no room" in page
    present = {
        "Its picture": 'class="picture"' in page,
        "Its plot": 'class="plot"' in page,
        "findings.usda": (out / "findings.usda").exists(),
        "The 3D view": 'id="model"' in page,
    }
    assert [each for each, there in present.items() if not there] == [what]


def test_findings_beyond_the_budget_are_counted(tmp_path, monkeypatch):
    scene = write_scene(tmp_path / "scene.usda", box("Crate"))
    wrong = [{"check": "size", "select": "/World/Crate", "size": [n, 1, 1]} for n in (2, 3, 4)]
    result = sceneproof.check(scene, contract=write_contract(tmp_path / "contract.json", *wrong))
    monkeypatch.setattr(illustration, "_MOST_PICTURES", 1)
    exhibits, _ = illustration.illustrate(result, opened(scene), {}, tmp_path)
    assert (len(exhibits.pictures), len(exhibits.numbers)) == (1, 3)
    assert exhibits.omissions == ["To keep this report quick, 2 listed findings have no picture."]


def test_a_view_over_its_size_is_simplified_and_says_so(tmp_path):
    scene = opened(write_scene(tmp_path / "scene.usda", rough("A", 0) + rough("B", 2)))
    given = SurfaceIndex(scene), Renderer(scene).textures, [], DetailBudget(stored_triangles=14_000)
    whole, notes = document.build(*given)
    assert notes == []
    smaller, notes = document.build(*given, most_bytes=len(whole) // 2)
    assert len(smaller) <= len(whole) // 2
    assert "Of 2 gprims: 2 simplified" in notes[0]


def test_a_view_that_cannot_fit_is_left_out_of_a_whole_page(tmp_path, monkeypatch):
    monkeypatch.setattr(document.build, "__defaults__", (10,))
    passing(tmp_path)
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert re.search(r"The 3D view could not be drawn: the scene is too large[^:]*affected", page)
    assert 'class="picture"' in page
    assert "<script" not in page


def test_culprits_are_the_last_to_be_left_out():
    surfaces, located = located_in("press_line", "gripper-on-arm")
    plan = plan_detail(surfaces, [located], 3, DetailBudget(parts=len(located.parts)))
    assert set(plan.parts) == set(located.parts)
    assert f"{len(surfaces.parts) - len(located.parts)} left out" in plan.notes[0]


def test_what_a_route_avoids_is_not_highlighted_with_it():
    _, located = located_in("dairy", "no-raw-milk")
    labels = {each.label for each in located.highlights}
    assert labels == {"RawTank", "Filler", "Suction", "Pump", "Feed", "Bypass", "Supply"}


def test_a_close_up_looks_into_the_part_that_would_fill_it():
    surfaces, located = located_in("crank_slider", "small-end")
    picture = draw_picture(located, surfaces, Renderer(surfaces.scene))
    assert picture.notes[0].startswith("See-through in the close-up: /World/Slider/")


@pytest.mark.parametrize("sign", [1, -1])
def test_a_plot_holds_a_spike_narrower_than_its_samples(sign):
    def at(time):
        return 2.0 + sign * (abs(time - 0.7312) < 1e-6)

    curve = Curve(label="gap", unit="m", interval=(0, 2), at=at, min=1.5, max=2.5)
    plot = plots.plot(curve, plots.sample(curve, 0.7312, NO_KEYS, lambda: False), 0.7312)
    across, down, words = plot.worst
    assert (across, words) == (pytest.approx(36.56), f"{2 + sign} m at 0.7312 s")
    assert any(top < down < top + height for top, height in plot.forbidden)
    assert plot.dips == (sign < 0)


def test_far_copies_go_before_the_near_ones_lose_their_shape():
    surfaces, located = located_in("distribution_centre", "pallets-seated")
    whole = plan_detail(surfaces, [located], 3, DetailBudget())
    plan = plan_detail(
        surfaces, [located], 3, DetailBudget(drawn_triangles=20 * len(surfaces.parts))
    )
    assert set(located.parts) < set(plan.parts) < set(whole.parts)
    assert all(part.shape in plan.triangles for part in plan.parts)
