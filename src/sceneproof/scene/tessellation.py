"""Triangles that the scaled copies of a mesh share."""

from weakref import WeakKeyDictionary

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.tolerances import THIN_SHARE
from sceneproof.scene.shapes import Form, PolygonMesh, Polygons

_MOST_POINTS_SHARED = 2000
_STEPS = 100_000
"""Points are compared to this share of the mesh's box."""
_KNOWN: WeakKeyDictionary[Polygons, dict[bytes, TriMesh]] = WeakKeyDictionary()


def tessellation(form: Form, error: float) -> tuple[TriMesh, Floats]:
    """As `form.tessellated`, but the triangles may be those of a scaled copy.

    Generated scenes hold thousands of meshes that differ only in their size along each axis, and
    triangulating and welding one takes far longer than placing it.
    """
    if not isinstance(form, PolygonMesh) or len(form.points) > _MOST_POINTS_SHARED:
        return form.tessellated(error)
    sides = form.box[1] - form.box[0]
    is_thin = sides <= THIN_SHARE * sides.max()
    # A thin side is taken as it is, since how thin it is decides whether the mesh is a solid.
    steps = (form.points - form.box[0]) * (_STEPS / np.where(is_thin, 1.0, sides))
    key = (steps + 0.5).astype(np.int32).tobytes() + (sides * is_thin).tobytes()
    known = _KNOWN.setdefault(form.faces, {})
    if key not in known:
        if not np.array_equal(form.triangles.points, form.points):
            return form.tessellated(error)  # A deformed mesh has the triangles of its rest pose.
        known[key] = form.triangles
    return known[key], form.points
