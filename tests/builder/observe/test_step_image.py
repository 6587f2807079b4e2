import io
import re

import numpy as np
import pytest
from builder.observe.stages import GREEN, RED, BoxStage, pixels, where
from PIL import Image
from pxr import UsdGeom

from sceneproof.builder.observe.cameras import VIEWS
from sceneproof.builder.observe.inputs import AgentView, Cutaway
from sceneproof.builder.observe.staged_scene import Hidden
from sceneproof.builder.observe.step_image import StepPainter
from sceneproof.render import material_table, meshes
from sceneproof.scene.shading.material import Material, TextureMap, bind_material, write_material

FULL_PICTURES = True
BARE = ("overlays", "plan")
VIEW, PLAN, STRIP = np.s_[48:604, :740], np.s_[48:604, 744:], np.s_[604:]


@pytest.fixture
def blocks(tmp_path):
    return BoxStage(tmp_path)


def view(side, *focus, **more):
    return AgentView(azimuth=VIEWS[side][0], elevation=VIEWS[side][1], focus=focus, **more)


def test_the_code_is_in_the_header_and_nowhere_in_the_files_text(blocks):
    first, second = (blocks.draw(code=code) for code in ("482", "917"))
    image = Image.open(io.BytesIO(first.png))
    image.load()
    assert (image.size, image.info) == ((1280, 900), {})
    assert (first.shown, first.hidden) == (frozenset(), {})
    rows, columns = np.nonzero((pixels(first) != pixels(second)).any(axis=2))
    assert rows.max() < 48 and columns.max() < 252 and np.ptp(rows) > 26


def test_a_covered_object_is_hidden_and_the_advice_shows_it(blocks):
    blocks.add("roof", (3, 3, 0.1), (0, 0, 1.05))
    blocks.add("screen", (3, 0.1, 1), (0, -0.3, 0.5))
    blocks.add("side", (0.1, 1.5, 1), (0.3, 0.6, 0.5))
    blocks.add("cup", (0.2, 0.2, 0.2), (0, 0, 0.1), RED)
    picture = blocks.draw(["overlays"])
    assert not where(pixels(picture), 0).any()
    assert "cup" not in picture.shown and "roof" in picture.hidden["cup"].by
    side = re.fullmatch(r'FocusOn\("cup", "(\w+)", 1\)', picture.hidden["cup"].advice)[1]
    followed = blocks.draw(["overlays"], view=view(side, "cup"))
    assert "cup" in followed.shown and where(pixels(followed), 0).sum() > 10_000


def test_no_view_is_advised_for_what_is_shut_in_unless_the_box_is_glass(blocks):
    blocks.add("cup", (0.2, 0.2, 0.2), (0, 0, 0.15), RED)
    blocks.add("box", (0.3, 0.3, 0.3), (0, 0, 0.15))
    assert blocks.draw(BARE).hidden == {"cup": Hidden(["box"], "")}
    blocks.add("box", (0.3, 0.3, 0.3), (0, 0, 0.15), opacity=0.2)
    assert blocks.draw(BARE).shown == {"cup", "box"}


def test_a_speck_is_too_small_but_what_a_close_up_leaves_out_is_not_hidden(blocks):
    blocks.add("shed", (6, 6, 3), (0, 4, 1.5))
    blocks.add("screw", (0.01, 0.01, 0.01), (0, -3, 0.005))
    assert blocks.draw().hidden == {"screw": Hidden([], 'FocusOn("screw", "iso", 1)')}
    close = blocks.draw(BARE, view=view("top", "shed", zoom=3))
    assert (close.shown, close.hidden) == ({"shed"}, {})


def test_the_plan_counts_only_while_it_is_drawn(blocks):
    blocks.add("screen", (2, 0.1, 2), (0, -0.5, 1))
    blocks.add("cup", (0.2, 0.2, 0.2), (0, 0, 0.1))
    assert "cup" in blocks.draw(view=view("front")).shown
    assert blocks.draw(["plan"], view=view("front")).hidden["cup"].by == ["screen"]


def test_unplaced_and_fresh_kinds_are_in_the_strip_and_unplaced_ones_only_there(blocks):
    blocks.add("crate", (1, 1, 1), (0, 0, 0.5), GREEN)
    for name in ("can", "can_copy_1"):
        blocks.add(name, (0.1, 0.1, 0.2), color=RED, placed=False)
    picture = blocks.draw(["overlays"])
    red, green = where(pixels(picture), 0), where(pixels(picture), 1)
    assert picture.shown == {"crate", "can", "can_copy_1"}
    assert red[STRIP].sum() == red.sum() > 10_000 and not green[STRIP].any()
    blocks.add("crate", (1, 1, 1), (0, 0, 0.5), GREEN, fresh=True)
    assert where(pixels(blocks.draw(["overlays"])), 1)[STRIP].any()
    without = blocks.draw(["overlays", "staging"])
    assert without.shown == {"crate"} and not where(pixels(without), 0).any()


@pytest.mark.parametrize(("unseen", "shown"), [(1, 3), (5, 5), (8, 6)])
def test_a_crowded_strip_takes_the_unseen_first_and_owns_up_to_the_rest(blocks, unseen, shown):
    for number in range(8):
        blocks.add(f"kind{number}", (1, 1, 1 + number), placed=False, seen=number < 8 - unseen)
    picture = blocks.draw(BARE)
    assert len(picture.shown) == shown and not picture.hidden
    assert sum(not blocks.objects[name].seen for name in picture.shown) == min(unseen, shown)


@pytest.mark.parametrize("side", ["iso", "back_left", "top"])
def test_walls_in_the_way_are_cut_and_what_hangs_on_them_stays(blocks, side):
    blocks.enclose(color=GREEN)
    blocks.add("stool", (0.3, 0.3, 0.3), (0, 0, 0.15))
    blocks.add("poster", (0.6, 0.1, 0.6), (-1, -1.95, 1.5), RED)
    picture = blocks.draw(BARE, view=view(side))
    assert picture.shown == {"stool", "poster"}
    assert where(pixels(picture), 1).sum() > 20_000


@pytest.mark.parametrize(("yaw", "way"), [(0, (1, 0)), (90, (0, 1)), (180, (-1, 0))])
def test_the_plans_arrow_leaves_by_the_objects_front(blocks, yaw, way):
    blocks.add("crate", (1, 1, 1), (0, 0, 0.5), GREEN, yaw=yaw)
    blocks.add("new", (1, 1, 1), placed=False)
    plan = pixels(blocks.draw())[PLAN]
    arrow = np.argwhere(np.abs(plan - (225, 0, 170)).max(axis=2) < 20).mean(axis=0)
    offset = arrow - np.argwhere(where(plan, 1)).mean(axis=0)
    assert offset / np.linalg.norm(offset) == pytest.approx(way, abs=0.05)


def test_without_overlays_nothing_is_written_on_the_view(blocks):
    blocks.add("crate", (1, 1, 1), (0, 0, 0.5))
    marked, bare = (pixels(blocks.draw(off))[48:, :740] for off in ((), ["overlays"]))
    assert where(marked, 0).any() and (marked == 255).all(axis=2).sum() > 500
    assert not where(bare, 0).any() and not (bare == 255).all(axis=2).any()


def paint(blocks, name, material):
    spec = blocks.stage.GetRootLayer().GetPrimAtPath(f"/{name}")
    bind_material(spec, write_material(spec.layer.pseudoRoot, f"{name}_material", material))


def test_textures_are_drawn_and_a_painter_that_lives_on_draws_what_a_new_one_would(
    blocks, tmp_path
):
    painter = StepPainter()
    blocks.add("crate", (1, 1, 1), (0, 0, 0.5))
    blocks.add("ground", (9, 9, 0.05), (0, 0, -0.025))
    del blocks.objects["ground"]
    floor = {"floor": "/ground", "slab": None}
    blocks.draw(BARE, painter, **floor)
    for name, color in (("crate", (220, 0, 0)), ("ground", (0, 200, 0))):
        Image.new("RGB", (1, 1), color).save(tmp_path / f"{name}.png")
        paint(blocks, name, Material(TextureMap(str(tmp_path / f"{name}.png"))))
    assert blocks.draw(BARE, painter, **floor) == blocks.draw(BARE, **floor)
    portrait = painter.portrait(blocks.scene, blocks.staging(**floor), (160, 120))
    portrait = np.asarray(portrait).astype(int)
    assert portrait.shape == (120, 160, 3)
    assert where(portrait, 0)[60, 80] and where(portrait, 1)[115, 5]


def test_an_edit_in_place_is_drawn_and_a_move_reads_no_mesh_or_material_again(blocks, monkeypatch):
    painter = StepPainter()
    blocks.add("crate", (1, 1, 1), (0, 0, 0.5))
    blocks.add("bin", (1, 1, 1), (2, 0, 0.5))
    cube = UsdGeom.Cube.Define(blocks.stage, "/cube")
    cube.CreateSizeAttr(0.5)
    cube.AddTranslateOp().Set((1, -1, 0.25))
    paint(blocks, "bin", Material())
    blocks.draw(BARE, painter)
    for path, name in (
        ("/crate", "primvars:displayColor"),
        ("/cube", "primvars:displayColor"),
        ("/bin_material/Surface", "inputs:diffuseColor"),
    ):
        before = where(pixels(blocks.draw(BARE, painter)), 0).sum()
        attribute = blocks.stage.GetPrimAtPath(path).GetAttribute(name)
        attribute.Set([RED] if attribute.GetTypeName().isArray else RED)
        assert where(pixels(blocks.draw(BARE, painter)), 0).sum() > before + 5000
    monkeypatch.setattr(meshes, "build_tree", None)
    monkeypatch.setattr(material_table, "read_network", None)
    blocks.stage.GetAttributeAtPath("/cube.xformOp:translate").Set((0, -1, 0.25))
    moved = blocks.draw(BARE, painter)
    monkeypatch.undo()
    assert moved == blocks.draw(BARE)


def test_a_delivery_in_other_axes_and_units_is_drawn_in_the_agents_frame(blocks, tmp_path):
    blocks.add("crate", (1, 2, 3), (1, 4, 1.5), RED)
    delivered = BoxStage(tmp_path, up="Y", unit=0.01)
    delivered.add("crate", (100, 300, 200), (100, 650, -400), RED)
    ours, theirs = pixels(blocks.draw(ruled=True)), pixels(delivered.draw(ruled=True, level=5))
    assert (np.abs(ours - theirs).max(axis=2) > 30).mean() < 1e-3


def test_a_delivered_wall_is_cut_only_from_outside_and_not_when_it_is_the_focus(blocks):
    blocks.add("wall", (4, 0.1, 3), (0, -1, 1.5), GREEN)
    blocks.add("cup", (0.3, 0.3, 0.3), (0, 0, 0.15), RED)
    cutaways = [Cutaway("wall", "/wall", 1, -1.0)]

    def has_wall(*seen_from):
        return where(pixels(blocks.draw(BARE, view=view(*seen_from), cutaways=cutaways)), 1).any()

    assert (has_wall("front"), has_wall("back"), has_wall("front", "wall")) == (False, True, True)


def test_a_ruled_floor_has_a_line_at_each_metre(blocks):
    blocks.add("crate", (0.2, 3.4, 0.2), (0, 0, 0.1))
    plain, ruled = (pixels(blocks.draw(ruled=each))[48:, 744:] for each in (False, True))
    darker = (plain - ruled)[:, 80].max(axis=1) > 8
    lines = np.flatnonzero(np.diff(darker.astype(int)) > 0)
    assert len(lines) >= 3 and np.ptp(np.diff(lines)) <= 2
