from pathlib import Path

import numba.core.caching
import numpy as np
from geometry.solids import box

from sceneproof.geometry import tolerances
from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.distance import nearest
from sceneproof.geometry.kernels import jit
from sceneproof.geometry.kernels.jit import compiled
from sceneproof.geometry.mesh import TriMesh


def test_compiles_when_no_cache_can_be_written(monkeypatch):
    def refuse(locator):
        raise PermissionError("read-only file system")

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", refuse)

    @compiled
    def double(value: float) -> float:
        return 2 * value

    assert double(2.0) == 4


def test_takes_read_only_and_single_precision_arrays():
    cube = box((0, 0, 0), (1, 1, 1))
    points, triangles = np.asfortranarray(cube.points, dtype=np.float32), cube.triangles.copy()
    moved = cube.points + np.array([3, 0, 0])
    triangles.flags.writeable = moved.flags.writeable = False
    mesh = TriMesh(points, triangles)
    assert nearest(Body([Piece(mesh, points)]), Body([Piece(mesh, moved)])).distance == 2


def test_only_the_tolerances_that_kernels_use_rename_their_cache(monkeypatch):
    def checksum():
        return jit._checksum.__wrapped__(Path(jit.__file__).parent)

    before = checksum()
    monkeypatch.setattr(tolerances, "ON_FLOOR", 0.5)
    monkeypatch.setattr(tolerances, "A_NEW_ONE", 0.5, raising=False)
    assert checksum() == before
    monkeypatch.setattr(tolerances, "TOUCH", 0.5)
    assert checksum() != before
