import numpy as np
import pytest

from sceneproof.builder.observe.cameras import VIEWS, camera_for
from sceneproof.builder.observe.inputs import AgentView
from sceneproof.geometry.boxes import corners


@pytest.mark.parametrize("seed", range(6))
def test_properties_of_the_agents_camera(seed):
    random, objects = np.random.default_rng(seed), {}
    scale = 10 ** random.uniform(-2, 2)
    for name in "abc":
        size, center = scale * random.uniform(0.01, 1, 3), scale * random.uniform(0, 3, 3)
        turn, _ = np.linalg.qr(random.normal(size=(3, 3)))
        objects[name] = corners(np.array([-size, size]) / 2) @ turn + center
    size = tuple(random.integers(300, 1300, 2).tolist())
    for azimuth, elevation in VIEWS.values():
        for focus in ((), ("b",)):
            view = AgentView(azimuth=azimuth, elevation=elevation, focus=focus)
            camera = camera_for(view, objects, size=size)
            points = np.vstack([objects[name] for name in focus or objects])
            spread = np.abs(camera.project(points)[:, :2] / size * 2 - 1)
            assert 0.6 < spread.max() < 0.9
            moved = view.model_copy(update={"shift": (1, 2, 3), "zoom": 2})
            other = camera_for(moved, objects, size=size)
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
def test_views_are_along_the_worlds_axes(side, right, stands):
    camera = camera_for(AgentView(azimuth=VIEWS[side][0], elevation=VIEWS[side][1]), {})
    assert camera.axes[0] == pytest.approx(right) and camera.axes[2] @ stands < -0.95
