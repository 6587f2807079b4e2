"""The nearest point of a mesh, against the closed form for a box."""

from itertools import product

import numpy as np

from sceneproof.geometry.proximity import nearest_point

CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))
QUADS = np.array(
    [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
)
TRIANGLES = np.vstack((QUADS[:, :3], QUADS[:, [0, 2, 3]]))


def test_the_nearest_point_of_a_box_is_the_point_clipped_to_it():
    random = np.random.default_rng(1)
    for _ in range(100):
        half, point = random.uniform(0.01, 2, 3), random.normal(size=3)
        found = nearest_point([(CORNERS * half, TRIANGLES)], point)
        assert np.allclose(found, point.clip(-half, half))
