import numpy as np
import pytest
from geometry.solids import (
    MM,
    UPRIGHT_FRAMES,
    ball,
    body,
    box,
    inside_out,
    joined,
    level_sheet,
    lump,
    placed,
    random_move,
    sheet,
    shift,
    turn,
)

from sceneproof.geometry.distance import nearest
from sceneproof.geometry.implicit import Implicit
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.sweep import drop

CUBE = box((0, 0, 0), (1, 1, 1))
BENCH = box((-2, -2, -1), (2, 2, 0))
GROUND = level_sheet((-2, -2), (2, 2))
OPEN_BOX = TriMesh(CUBE.points, np.delete(CUBE.triangles, [8, 9], axis=0))
BAR = box((-2, -0.1, -0.1), (2, 0.1, 0.1))
PIN = Implicit.cylinder(0.005, 0.005, 0.01, 2).mesh(1e-6)
CABINET = [
    *(box((x, 0, -2), (x + 0.1, 1, 3)) for x in (-0.1, 1)),
    *(box((0, 0, z), (1, 1, z + 0.02)) for z in (-2, -0.02, 1.1, 2.98)),
]

DROPS = {
    "resting": (body(CUBE), body(BENCH), 0),
    "inside out": (body(inside_out(CUBE)), body(inside_out(BENCH)), 0),
    "hovering": (body(CUBE, at=shift(z=0.04)), body(BENCH), 0.04),
    "sunk": (body(CUBE, at=shift(z=-0.03)), body(BENCH), -0.03),
    "barely sunk": (body(CUBE, at=shift(z=-0.4 * MM)), body(BENCH), -0.4 * MM),
    "through a sheet": (body(CUBE, at=shift(z=-0.3)), body(GROUND), -0.3),
    "buried": (body(box((0, 0, -0.6), (1, 1, -0.4))), body(BENCH), -0.6),
    "rug": (body(level_sheet((0, 0), (1, 1))), body(GROUND), 0),
    "open box": (body(OPEN_BOX), body(GROUND), 0),
    "upright sheet on a seam": (
        body(sheet((0, 0, 0), (1, 1, 0), (1, 1, 1), (0, 0, 1))),
        body(GROUND),
        0,
    ),
    "ball": (body(ball(), at=shift(z=1)), body(BENCH), 0),
    "pin on pin": (body(PIN, at=shift(z=0.01)), body(PIN), 0),
    "fine beads": (body(ball(0.01, 1e-3), at=shift(z=0.02)), body(ball(0.01, 1e-3)), 0),
    "edge on edge": (
        body(BAR, at=turn(0, 45) @ turn(2, 90) @ shift(z=0.08**0.5)),
        body(BAR, at=turn(0, 45)),
        0,
    ),
    "on a ledge": (body(CUBE, at=shift(2 - 5 * MM)), body(BENCH), 0),
    "on a shelf": (body(CUBE), body(*CABINET), 0),
    "on a shelf of one mesh": (body(CUBE), body(joined(*CABINET)), 0),
    "sunk in a shelf": (body(CUBE, at=shift(z=-0.03)), body(*CABINET), -0.03),
    "sunk in a shelf of one mesh": (body(CUBE, at=shift(z=-0.03)), body(joined(*CABINET)), -0.03),
    "wedged under a shelf": (body(CUBE, at=shift(z=0.1)), body(joined(*CABINET)), 0.1),
    "beside": (body(CUBE, at=shift(2, 0, -0.5)), body(BENCH), None),
    "beside, a hair in": (body(CUBE, at=shift(2 - 0.4 * MM, 0, -0.5)), body(BENCH), None),
    "on a hair of a ledge": (body(CUBE, at=shift(2 - 0.4 * MM)), body(BENCH), None),
    "hanging": (body(CUBE, at=shift(z=-2)), body(BENCH), None),
    "hanging from a sheet": (body(CUBE, at=shift(z=-1)), body(GROUND), None),
    "open box hanging from a sheet": (body(OPEN_BOX, at=shift(z=-1)), body(GROUND), None),
    "plate hanging from a sheet": (body(box((0, 0, -0.005), (1, 1, 0))), body(GROUND), None),
}


@pytest.mark.parametrize("frame", UPRIGHT_FRAMES)
@pytest.mark.parametrize("name", DROPS)
def test_drop(name, frame):
    (a, b, height), (matrix, up) = DROPS[name], UPRIGHT_FRAMES[frame]
    found = drop(placed(a, matrix), placed(b, matrix), up, 0.01)
    assert (found and found.height) == pytest.approx(height, abs=1e-5)


@pytest.mark.parametrize("seed", range(15))
def test_falling_that_far_is_the_first_touch(seed):
    rng = np.random.default_rng(seed)
    a = body(lump(rng), at=random_move(rng, 0.3) @ shift(z=3))
    b = body(lump(rng), at=random_move(rng, 0.3))
    found = drop(a, b, 2, 0.01)
    falls = np.outer(np.linspace(0, found.height, 30), [0, 0, -1])
    assert all(nearest(a.moved(fall), b).distance > 0 for fall in falls[:-1])
    assert nearest(a.moved(falls[-1]), b).distance == 0
