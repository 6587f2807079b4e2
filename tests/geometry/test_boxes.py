import subprocess
import sys

import numpy as np
import pytest
from geometry.solids import shift, turn

from sceneproof.geometry.boxes import BoxTree, box_gaps, box_of, corners, transform, union

UNIT = np.array([[0.0, 0, 0], [1, 1, 1]])


def scattered(rng, count):
    low = rng.uniform(0, 20, (count, 3))
    return np.stack([low, low + rng.uniform(0, 2, (count, 3))], axis=1)


def test_corners_and_boxes_undo_each_other():
    boxes = scattered(np.random.default_rng(0), 5)
    assert np.array_equal(box_of(corners(boxes)), boxes)
    assert np.array_equal(union(boxes), box_of(boxes.reshape(-1, 3)))


def test_matrices_take_row_vectors_and_broadcast():
    moved = transform(np.array([[1.0, 0, 0]]), np.array([turn(2, 90) @ shift(z=2), np.eye(4)]))
    assert np.allclose(moved, [[[0, 1, 2]], [[1, 0, 0]]])


def test_gaps_are_euclidean():
    others = np.array([UNIT + np.array([4, 5, 0]), UNIT + 1, UNIT / 2])
    assert box_gaps(UNIT, others).tolist() == [5, 0, 0]


@pytest.mark.parametrize("count", [0, 1, 7, 1500])
def test_tree_agrees_with_comparing_all(count):
    rng = np.random.default_rng(count)
    boxes, queries = scattered(rng, count), scattered(rng, 300)
    boxes[:1] = [[-500, -500, -1], [500, 500, 0]]
    boxes[2:3] = box_of(np.empty((0, 3)))
    reach = rng.uniform(0, 2, len(queries))
    tree, gaps = BoxTree(boxes), box_gaps(queries[:, None], boxes)
    assert np.array_equal(tree.near(queries, reach), np.nonzero(gaps <= reach[:, None]))
    pairs = sorted(zip(*tree.pairs_with(BoxTree(queries), 0.3), strict=True))
    assert pairs == sorted(zip(*np.nonzero(gaps.T <= 0.3), strict=True))
    assert np.allclose(tree.nearest(queries)[1], gaps.min(axis=1, initial=np.inf))


def test_identical_boxes_all_pair_up():
    tree = BoxTree(np.tile(UNIT, (300, 1, 1)))
    assert len(tree.pairs_with(tree, 0.0)[0]) == 300 * 300


def test_small_searches_do_not_load_numba():
    script = (
        "import sys, numpy\n"
        "from sceneproof.geometry import passage, registration, sweep\n"
        "from sceneproof.geometry.boxes import BoxTree\n"
        "BoxTree(numpy.zeros((50, 2, 3))).near(numpy.zeros((50, 2, 3)), 1.0)\n"
        "print('numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
