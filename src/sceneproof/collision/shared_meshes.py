"""Meshes that differ only in their size along each axis share their triangles.

Generated scenes hold thousands of such meshes, and triangulating and welding one takes far longer
than placing it.
"""

from __future__ import annotations

from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.tolerances import ROUNDOFF, THIN_SHARE
from sceneproof.geometry.topology import area_vectors
from sceneproof.scene.shapes import Form, PolygonMesh, Polygons

_MOST_POINTS = 2000
_STEPS = 100_000
"""Points are compared to this share of the mesh's box."""
_KNOWN: WeakKeyDictionary[Polygons, dict[bytes, TriMesh]] = WeakKeyDictionary()


def tessellation(form: Form, error: float) -> tuple[TriMesh, Floats]:
    """As `form.tessellated`, but the triangles may be those of a scaled copy."""
    if not isinstance(form, PolygonMesh) or len(form.points) > _MOST_POINTS:
        return form.tessellated(error)
    sides = form.box[1] - form.box[0]
    is_thin = sides <= THIN_SHARE * sides.max()
    # A thin side is taken as it is, since how thin it is decides whether the mesh is a solid.
    steps = (form.points - form.box[0]) * (_STEPS / np.where(is_thin, 1.0, sides))
    key = (steps + 0.5).astype(np.int32).tobytes() + (sides * is_thin).tobytes()
    known = _KNOWN.setdefault(form.faces, {})
    if key not in known:
        known[key] = form.triangles
    return known[key], form.points


@lru_cache(4096)
def fills_its_box(mesh: TriMesh) -> bool:
    """Whether it is a solid box or a flat rectangle, aligned with its axes."""
    if len(mesh.triangles) != 2:
        return mesh.is_box
    sides = np.sort(mesh.box[1] - mesh.box[0])
    points = mesh.points[mesh.triangles]
    on_corners = (points[:, :, None] == mesh.box).any(axis=2).all()
    centred = np.allclose(points.mean(axis=(0, 1)), mesh.box.mean(axis=0), rtol=0, atol=ROUNDOFF)
    return bool(sides[0] == 0 and on_corners and centred and area_vectors(points).any(axis=1).all())
