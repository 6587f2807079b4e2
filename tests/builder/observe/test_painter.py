import io
import re

import numpy as np
import pytest
from builder.observe.blocks import GREEN, RED, Blocks, pixels, png_of, where
from PIL import Image

from sceneproof.builder.assets import FloorTexture
from sceneproof.builder.observe.painter import Hidden, Painter
from sceneproof.builder.observe.viewpoints import VIEWS
from sceneproof.builder.state import AgentView

FULL_PICTURES = True
BARE = ("overlays", "plan")
VIEW, PLAN, STRIP = np.s_[48:604, :740], np.s_[48:604, 744:], np.s_[604:]


@pytest.fixture
def blocks(tmp_path):
    return Blocks(tmp_path)


def draw(blocks, without=(), fresh=(), **state):
    return Painter(blocks.library).draw(blocks.state(**state), "482", without, fresh)


def view(side, *focus, **more):
    return AgentView(azimuth=VIEWS[side][0], elevation=VIEWS[side][1], focus=focus, **more)


def test_the_code_is_in_the_header_and_nowhere_in_the_files_text(blocks):
    painter, state = Painter(blocks.library), blocks.state()
    first, second = (painter.draw(state, code, ()) for code in ("482", "917"))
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
    picture = draw(blocks, ["overlays"])
    assert not where(pixels(picture), 0).any()
    assert "cup" not in picture.shown and "roof" in picture.hidden["cup"].by
    side = re.fullmatch(r'FocusOn\("cup", "(\w+)", 1\)', picture.hidden["cup"].advice)[1]
    followed = draw(blocks, ["overlays"], view=view(side, "cup"))
    assert "cup" in followed.shown and where(pixels(followed), 0).sum() > 10_000


def test_no_view_is_advised_for_what_is_shut_in_unless_the_box_is_glass(blocks):
    blocks.add("cup", (0.2, 0.2, 0.2), (0, 0, 0.15), RED)
    blocks.add("box", (0.3, 0.3, 0.3), (0, 0, 0.15))
    assert draw(blocks, BARE).hidden == {"cup": Hidden(["box"], "")}
    blocks.add("box", (0.3, 0.3, 0.3), (0, 0, 0.15), look={"opacity": 0.2})
    assert draw(blocks, BARE).shown == {"cup", "box"}


def test_a_speck_is_too_small_but_what_a_close_up_leaves_out_is_not_hidden(blocks):
    blocks.add("shed", (6, 6, 3), (0, 4, 1.5))
    blocks.add("screw", (0.01, 0.01, 0.01), (0, -3, 0.005))
    assert draw(blocks).hidden == {"screw": Hidden([], 'FocusOn("screw", "iso", 1)')}
    close = draw(blocks, BARE, view=view("top", "shed", zoom=3))
    assert (close.shown, close.hidden) == ({"shed"}, {})


def test_the_plan_counts_only_while_it_is_drawn(blocks):
    blocks.add("screen", (2, 0.1, 2), (0, -0.5, 1))
    blocks.add("cup", (0.2, 0.2, 0.2), (0, 0, 0.1))
    assert "cup" in draw(blocks, view=view("front")).shown
    assert draw(blocks, ["plan"], view=view("front")).hidden["cup"].by == ["screen"]


def test_unplaced_and_fresh_kinds_are_in_the_strip_and_unplaced_ones_only_there(blocks):
    blocks.add("crate", (1, 1, 1), (0, 0, 0.5), GREEN)
    for name in ("can", "can_copy_1"):
        blocks.add(name, (0.1, 0.1, 0.2), color=RED, placed=False)
    picture = draw(blocks, ["overlays"])
    red, green = where(pixels(picture), 0), where(pixels(picture), 1)
    assert picture.shown == {"crate", "can", "can_copy_1"}
    assert red[STRIP].sum() == red.sum() > 10_000 and not green[STRIP].any()
    assert where(pixels(draw(blocks, ["overlays"], ["crate"])), 1)[STRIP].any()
    without = draw(blocks, ["overlays", "staging"])
    assert without.shown == {"crate"} and not where(pixels(without), 0).any()


@pytest.mark.parametrize(("unseen", "shown"), [(1, 3), (5, 5), (8, 6)])
def test_a_crowded_strip_takes_the_unseen_first_and_owns_up_to_the_rest(blocks, unseen, shown):
    for number in range(8):
        blocks.add(f"kind{number}", (1, 1, 1 + number), placed=False, seen=number < 8 - unseen)
    picture = draw(blocks, BARE)
    assert len(picture.shown) == shown and not picture.hidden
    assert sum(not blocks.items[name].seen for name in picture.shown) == min(unseen, shown)


@pytest.mark.parametrize("side", ["iso", "back_left", "top"])
def test_walls_in_the_way_are_cut_and_what_hangs_on_them_stays(blocks, side):
    blocks.enclose(color=GREEN)
    blocks.add("stool", (0.3, 0.3, 0.3), (0, 0, 0.15))
    blocks.add("poster", (0.6, 0.1, 0.6), (-1, -1.95, 1.5), RED, holder="wall_south")
    picture = draw(blocks, BARE, view=view(side))
    assert picture.shown == {"stool", "poster"}
    assert where(pixels(picture), 1).sum() > 20_000


@pytest.mark.parametrize(("yaw", "way"), [(0, (1, 0)), (90, (0, 1)), (180, (-1, 0))])
def test_the_plans_arrow_leaves_by_the_objects_front(blocks, yaw, way):
    blocks.add("crate", (1, 1, 1), (0, 0, 0.5), GREEN, rotation=(0, 0, yaw))
    blocks.add("new", (1, 1, 1), placed=False)
    plan = pixels(draw(blocks))[PLAN]
    arrow = np.argwhere(np.abs(plan - (225, 0, 170)).max(axis=2) < 20).mean(axis=0)
    offset = arrow - np.argwhere(where(plan, 1)).mean(axis=0)
    assert offset / np.linalg.norm(offset) == pytest.approx(way, abs=0.05)


def test_without_overlays_nothing_is_written_on_the_view(blocks):
    blocks.add("crate", (1, 1, 1), (0, 0, 0.5))
    marked, bare = (pixels(draw(blocks, off))[48:, :740] for off in ((), ["overlays"]))
    assert where(marked, 0).any() and (marked == 255).all(axis=2).sum() > 500
    assert not where(bare, 0).any() and not (bare == 255).all(axis=2).any()


def test_textures_are_drawn_and_a_painter_that_lives_on_draws_what_a_new_one_would(blocks):
    painter = Painter(blocks.library)
    blocks.add("crate", (1, 1, 1), (0, 0, 0.5))
    painter.draw(blocks.state(), None, BARE)
    blocks.add("crate", (1, 1, 1), (0, 0, 0.5), (1, 1, 1), look={"image": png_of([[[220, 0, 0]]])})
    floor = blocks.library.add_floor(FloorTexture(png_of([[[0, 200, 0]]]), 1.0))
    state = blocks.state(floor=floor)
    assert painter.draw(state, None, BARE) == Painter(blocks.library).draw(state, None, BARE)
    portrait = np.asarray(painter.portrait(state, (160, 120))).astype(int)
    assert portrait.shape == (120, 160, 3)
    assert where(portrait, 0)[60, 80] and where(portrait, 1)[115, 5]
