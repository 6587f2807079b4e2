import numpy as np
import pytest
from geometry.solids import FRAMES, circle

from sceneproof.geometry.boxes import transform
from sceneproof.geometry.topology import area_vectors, triangulate

RINGS = {
    "dart": [(0, 0), (2, 1), (4, 0), (2, 3)],
    "L": [(0, 0), (3, 0), (3, 1), (1, 1), (1, 3), (0, 3)],
    "U with straight corners": [
        *[(0, 0), (1, 0), (2, 0), (3, 0), (3, 2)],
        *[(2, 2), (2, 1), (1, 1), (1, 2), (0, 2)],
    ],
    "keyhole": [(0, 0), (4, 0), (4, 4), (0, 4), (0, 0), (1, 1), (1, 3), (3, 3), (3, 1), (1, 1)],
    "two keyholes": [
        *[(0, 0), (7, 0), (7, 3), (6, 2), (6, 1), (4, 1), (4, 2), (6, 2), (7, 3), (0, 3)],
        *[(0, 0), (1, 1), (1, 2), (3, 2), (3, 1), (1, 1)],
    ],
    "repeated corner": [(0, 0), (3, 0), (3, 1), (1, 1), (1, 1), (1, 3), (0, 3)],
    "star": circle(1, 40) * np.random.default_rng(0).uniform(0.2, 1, (40, 1)),
}


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("name", RINGS)
def test_triangles_cover_the_face_once_from_any_first_corner(name, frame):
    x, y = np.transpose(RINGS[name])
    area = (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2
    points = transform(np.column_stack([x, y, 0 * x]), FRAMES[frame])
    for first in range(len(x)):
        triangles, _ = triangulate(points, [len(x)], np.roll(np.arange(len(x)), first))
        areas = area_vectors(points[triangles])
        assert np.linalg.norm(areas, axis=1).sum() == pytest.approx(area)
        assert np.linalg.norm(areas.sum(axis=0)) == pytest.approx(area)


def test_faces_with_under_three_corners_give_nothing():
    points = np.column_stack([circle(1, 4), np.zeros(4)])
    triangles, faces = triangulate(points, [2, 4, 0, 3], [0, 1, 0, 1, 2, 3, 1, 2, 3])
    assert triangles.tolist() == [[0, 1, 2], [0, 2, 3], [1, 2, 3]]
    assert faces.tolist() == [1, 1, 3]


def test_a_face_that_crosses_itself_still_ends():
    points = np.random.default_rng(0).normal(size=(30, 3))
    assert len(triangulate(points, [30], np.arange(30))[0]) == 28
