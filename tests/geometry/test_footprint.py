import numpy as np
import pytest
from geometry.solids import UPRIGHT_FRAMES, body, box, channel, sheet

from sceneproof.geometry.boxes import transform
from sceneproof.geometry.distance import bearing_to

TABLE = [box((0, 0, 0.7), (5, 1, 0.75))]
LADEN = [*TABLE, *(box((0, 0, z), (1, 1, z + 0.1)) for z in range(5))]
SCREEN = [sheet((0, 0, 0), (1, 0, 0), (1, 0, 2), (0, 0, 2))]


@pytest.mark.parametrize("frame", UPRIGHT_FRAMES)
@pytest.mark.parametrize(
    ("meshes", "origin", "direction", "degrees", "distance"),
    [
        (TABLE, (0.2, -1, 0), (0, 1, 0), 0, 1),
        (TABLE, (0.2, -1, 0), (0, 1, -3), 0, 1),
        (TABLE, (-1, -2, 0), (0, 1, 0), np.degrees(np.arctan(1 / 3)), 5**0.5),
        (TABLE, (4, -1, 0), (0, -1, 0), 90 + np.degrees(np.arctan(1 / 4)), 1),
        (TABLE, (0.2, -1, 0), (0, 0, 1), 90, 1),
        (LADEN, (2, 0.5, 0), (1, 0, 0), 0, 0),
        (LADEN, (2, 0.5, 0), (-1, 1, 0), 135, 0),
        ([channel()], (0.5, 0.5, 0), (0, 1, 0), 45, 0.5),
        (SCREEN, (3, 0, 0), (1, 0, 0), 180, 2),
        (SCREEN, (0.5, 1, 0), (0, -1, 0), 0, 1),
    ],
)
def test_bearing(meshes, origin, direction, degrees, distance, frame):
    matrix, up = UPRIGHT_FRAMES[frame]
    origin, direction = transform(np.array([origin]), matrix)[0], direction @ matrix[:3, :3]
    found = bearing_to(body(*meshes, at=matrix), origin, direction, up)
    assert found == (pytest.approx(degrees, abs=0.1), pytest.approx(distance))
