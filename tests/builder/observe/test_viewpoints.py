import numpy as np
import pytest
from builder.observe.blocks import Blocks

from sceneproof.builder.observe.viewpoints import USUAL_SIZE, VIEWS, camera_for, solids_of
from sceneproof.builder.state import AgentView


def camera_of(state, library, size=USUAL_SIZE):
    return camera_for(state.view, solids_of(state, library), size)


@pytest.mark.parametrize("seed", range(6))
def test_properties_of_the_agents_camera(tmp_path, seed):
    blocks, random = Blocks(tmp_path), np.random.default_rng(seed)
    scale = 10 ** random.uniform(-2, 2)
    for name in "abc":
        size, center = scale * random.uniform(0.01, 1, 3), scale * random.uniform(0, 3, 3)
        blocks.add(name, size, center, rotation=random.uniform(0, 360, 3))
    solids = {name: blocks.library.solid(item) for name, item in blocks.items.items()}
    size = tuple(random.integers(300, 1300, 2).tolist())
    for azimuth, elevation in VIEWS.values():
        for focus in ((), ("b",)):
            view = AgentView(azimuth=azimuth, elevation=elevation, focus=focus)
            camera = camera_of(blocks.state(view=view), blocks.library, size)
            points = np.vstack([solids[name].points for name in focus or solids])
            spread = np.abs(camera.project(points)[:, :2] / size * 2 - 1)
            assert 0.6 < spread.max() < 0.9
            moved = view.model_copy(update={"shift": (1, 2, 3), "zoom": 2})
            other = camera_of(blocks.state(view=moved), blocks.library, size)
            assert other.position - camera.position == pytest.approx((1, 2, 3))
            assert other.pixel_at(1) == pytest.approx(camera.pixel_at(1) / 2)


@pytest.mark.parametrize(
    ("side", "right", "stands"),
    [
        ("front", (1, 0, 0), (0, -1, 0)),
        ("right", (0, 1, 0), (1, 0, 0)),
        ("top", (1, 0, 0), (0, 0, 1)),
    ],
)
def test_views_are_along_the_worlds_axes(tmp_path, side, right, stands):
    blocks, (azimuth, elevation) = Blocks(tmp_path), VIEWS[side]
    camera = camera_of(
        blocks.state(view=AgentView(azimuth=azimuth, elevation=elevation)), blocks.library
    )
    assert camera.axes[0] == pytest.approx(right) and camera.axes[2] @ stands < -0.95
