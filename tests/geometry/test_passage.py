import numpy as np
import pytest
from geometry.solids import (
    UPRIGHT_FRAMES,
    body,
    box,
    circle,
    joined,
    level_sheet,
    prism,
    sheet,
    shift,
    subdivided,
    tube,
    turn,
)

from sceneproof.geometry.arrays import least_lengths
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.kernels.bottleneck import find_bottleneck
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.passage import widest_passage
from sceneproof.geometry.topology import components

HALL = box((0, -2, -0.1), (12, 2, 0))
RACKS = [box((4.72, 0.21, 0), (5.72, 2, 3)), box((6.28, -2, 0), (7.28, -0.21, 3))]
TILES = [box((x, y, -0.1), (x + 0.999, y + 0.999, 0)) for x in range(12) for y in range(-2, 2)]
WEDGE = prism([(4, 0), (8, 0), (8, 0.6)], -0.75, 0.75)
RAMP = TriMesh(transform(WEDGE.points, turn(0, 90)), WEDGE.triangles)
DOCK = [HALL, RAMP, box((8, -2, 0), (12, 2, 0.6))]
HUMP = [
    level_sheet((0, -2), (4, 2)),
    sheet((4, -1, 0), (6, -1, 0.5), (6, 1, 0.5), (4, 1, 0)),
    sheet((6, -1, 0.5), (8, -1, 0), (8, 1, 0), (6, 1, 0.5)),
    level_sheet((8, -2), (12, 2)),
]
UPSTAIRS = box((0, -2, 2.9), (12, 2, 3))

# Obstacles, floor, the heights of the start and the end, and the width or the reason for none.
WAYS = {
    "empty": ([], [HALL], (0, 0), 4),
    "offset racks": (RACKS, [HALL], (0, 0), 0.7),
    "racks of one mesh": ([subdivided(joined(*RACKS))], [HALL], (0, 0), 0.7),
    "detour": ([box((5, -0.9, 0), (6, 2, 2))], [HALL], (0, 0), 1.1),
    "round column": ([prism(circle(0.5, 64) + np.array([6, 0.2]), 0, 3)], [HALL], (0, 0), 1.7),
    "partition": ([sheet((6, -1, 0), (6, 2, 0), (6, 2, 3), (6, -1, 3))], [HALL], (0, 0), 1),
    "low beam": ([box((5, -2, 1.7), (6, 2, 1.9))], [HALL], (0, 0), "blocked"),
    "high beam": ([box((5, -2, 2), (6, 2, 2.2))], [HALL], (0, 0), 4),
    "rug": ([box((5, -2, 0), (6, 2, 0.008))], [HALL], (0, 0), 4),
    "kerb": ([box((5, -2, 0), (6, 2, 0.03))], [HALL], (0, 0), "blocked"),
    "all in one solid": ([box((-9, -9, -9), (19, 9, 9))], [HALL], (0, 0), "blocked"),
    "low ceiling": ([level_sheet((-9, -9), (19, 9), 1.5)], [HALL], (0, 0), "blocked"),
    "inside a tube": ([tube(30, 31, 0, 3)], [HALL], (0, 0), 4),
    "tiles": (RACKS, TILES, (0, 0), 0.7),
    "missing tiles": ([], TILES[:21] + TILES[23:], (0, 0), 0.999),
    "trench": ([], TILES[:20] + TILES[24:], (0, 0), "floor broken"),
    "start in the air": ([], [HALL], (1, 0), "start off floor"),
    "floor too short": ([], TILES[:20], (0, 0), "end off floor"),
    "ramp to a dock": ([], DOCK, (0, 0.6), 1.5),
    "post on the ramp": ([box((6, 0.25, 0.3), (6.1, 2, 3))], DOCK, (0, 0.6), 1),
    "beam over the ramp": ([box((7, -2, 2.3), (7.1, 2, 3))], DOCK, (0, 0.6), "blocked"),
    "pipe under the ramp": ([box((7, -0.7, 0), (7.1, 0.7, 0.2))], DOCK, (0, 0.6), 1.5),
    "dock without a ramp": ([], DOCK[::2], (0, 0.6), "floor broken"),
    "hump": ([], HUMP, (0, 0), 2),
    "downstairs": ([box((5, -2, 3), (6, 2, 5)), *RACKS], [HALL, UPSTAIRS], (0, 0), 0.7),
    "upstairs": (RACKS, [HALL, UPSTAIRS], (3, 3), 4),
    "no stairs": ([], [HALL, UPSTAIRS], (0, 3), "floor broken"),
    "low mezzanine": ([], [HALL, box((5, -0.8, 1.5), (6, 2, 1.6))], (0, 0), 1.2),
}


@pytest.mark.parametrize("frame", UPRIGHT_FRAMES)
@pytest.mark.parametrize("name", WAYS)
def test_widest_way(name, frame):
    (obstacles, floor, heights, expected), (matrix, up) = WAYS[name], UPRIGHT_FRAMES[frame]
    ends = transform(np.array([(2, 0, heights[0]), (10, 0, heights[1])]), matrix)
    found = widest_passage(body(*obstacles, at=matrix), body(*floor, at=matrix), *ends, 2, up, 0.9)
    reason, width = (expected, 0) if isinstance(expected, str) else ("open", expected)
    assert (found.reason, found.width) == (reason, pytest.approx(width, abs=0.005))


def test_the_pinch_and_its_obstacle_are_named():
    obstacles = body(box((11, 1.9, 0), (12, 2, 1)), *RACKS, at=shift(z=5))
    found = widest_passage(obstacles, body(HALL, at=shift(z=5)), (2, 0, 5), (10, 0, 5), 2, 2, 0.9)
    assert found.pinch == pytest.approx([6, 0, 5])
    assert sorted(found.obstacles) == [1, 2]


@pytest.mark.parametrize("seed", range(25))
def test_bottleneck_agrees_with_a_flooded_grid(seed):
    rng = np.random.default_rng(seed)
    fence = np.array([(0.0, 0), (6, 0), (6, 6), (0, 6)])
    sticks = rng.uniform(0, 6, (22, 1, 2)) + rng.normal(0, 0.4, (22, 2, 2))
    segments = np.concatenate([np.stack([fence, np.roll(fence, 1, axis=0)], axis=1), sticks])
    cells = np.arange(151**2).reshape(151, 151)
    points = np.stack(np.divmod(cells.ravel(), 151), axis=1) * 0.04
    room = np.min(
        [least_lengths(segment[0] - points, segment[1] - points)[0] for segment in segments], axis=0
    )
    start, end = (half.ravel()[room[half].argmax()] for half in (cells[:50], cells[100:]))
    tails = np.concatenate([cells[1:].ravel(), cells[:, 1:].ravel()])
    heads = np.concatenate([cells[:-1].ravel(), cells[:, :-1].ravel()])

    def passes(width):
        free = 2 * np.minimum(room[tails], room[heads]) >= width
        parts = components(cells.size, tails[free], heads[free])
        return parts[start] == parts[end]

    width = find_bottleneck(segments, points[start], points[end]).width
    assert passes(width - 0.06)
    assert not passes(width + 0.045)
