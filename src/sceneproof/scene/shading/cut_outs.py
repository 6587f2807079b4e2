"""Which faces of a mesh an opacity texture leaves undrawn."""

import numpy as np
from pxr import Usd, UsdGeom

from sceneproof.geometry.arrays import Flags, Floats
from sceneproof.geometry.boxes import box_of, diagonal
from sceneproof.geometry.tolerances import NEGLIGIBLE_SHARE
from sceneproof.scene.files.images import Pixels
from sceneproof.scene.shading.uv_mapping import UvMapping

_SAMPLES, _FEWEST, _MOST = 20_000, 4, 400
"""For a mesh; and for each edge of a triangle, and its inside."""
_INSET = 1e-4
"""A sample on an edge is looked up this far inside, or a texture that repeats would wrap."""
_STRIDES = np.array([0.7548776662, 0.5698402910])
"""They spread samples evenly, and fall in step with no pattern of bars."""


def cut_faces(
    prim: Usd.Prim, code: float, mapping: UvMapping, opacities: Pixels, faint: float
) -> Flags:
    """For each authored face: it is faint on average, or reaches beyond all that is drawn.

    So a grating is whole, and a card with an empty margin is not. Where the texture cannot be
    placed, every face is flagged.
    """
    mesh = UsdGeom.Mesh(prim)
    counts = np.array((mesh and mesh.GetFaceVertexCountsAttr().Get(code)) or [0], np.int64)
    unplaced = np.ones(len(counts), bool)
    primvar = mapping.primvar_on(prim)
    if not (mesh and primvar) or mapping.doubt or counts.max() < 3:
        return unplaced
    fans = (counts - 2).clip(0)
    faces = np.repeat(np.arange(len(counts)), fans)
    steps = np.arange(len(faces)) - (np.cumsum(fans) - fans)[faces]
    corners = (np.cumsum(counts) - counts)[faces, None] + (steps[:, None] + [0, 1, 2]) * [0, 1, 1]
    try:
        vertices = np.array(mesh.GetFaceVertexIndicesAttr().Get(code))[corners]
        points = np.array(mesh.GetPointsAttr().Get(code), float)[vertices]
        by_kind = {"faceVarying": corners, "vertex": vertices, "varying": vertices}
        values = np.array(primvar.ComputeFlattened(code), float)
        uvs = mapping.apply(values[by_kind[primvar.GetInterpolation()]])
    except (IndexError, KeyError, TypeError, ValueError):
        return unplaced
    count = int(np.clip(_SAMPLES // (4 * len(faces)), _FEWEST, _MOST))
    weights = _weights(count)
    seen = _looked_up(opacities, (weights * (1 - _INSET) + _INSET / 3) @ uvs, mapping)
    means = np.bincount(faces, seen[:, :count].mean(axis=1), len(counts)) / np.maximum(fans, 1)
    drawn = box_of((weights @ points)[seen > faint])
    slack = NEGLIGIBLE_SHARE * diagonal(box_of(points.reshape(-1, 3)))
    is_beyond = ((points < drawn[0] - slack) | (points > drawn[1] + slack)).any(axis=(1, 2))
    return np.asarray((means <= faint) | (np.bincount(faces, is_beyond, len(counts)) > 0))


def _weights(count: int) -> Floats:
    """Barycentric: so many inside a triangle, then as many along each edge."""
    spread = np.arange(count)[:, None] * _STRIDES % 1
    inside = np.diff(np.sort((spread + 0.5) % 1), prepend=0, append=1)
    edge = np.column_stack((1 - spread[:, 0], spread[:, 0], np.zeros(count)))
    return np.vstack([inside, *(np.roll(edge, turn, axis=1) for turn in range(3))])


def _looked_up(opacities: Pixels, places: Floats, mapping: UvMapping) -> Floats:
    places, cells = np.nan_to_num(places, posinf=0, neginf=0), []
    is_on = np.ones(places.shape[:-1], bool)
    for axis, (wrap, size) in enumerate(zip(mapping.wrap, opacities.shape[::-1], strict=True)):
        along = places[..., axis]
        if wrap == "mirror":
            along = 1 - np.abs(along % 2 - 1)
        elif wrap == "black":
            is_on &= (along >= 0) & (along <= 1)
        elif wrap != "clamp":
            along = along % 1
        cells.append((along * size).clip(0, size - 1).astype(int))
    return np.asarray(opacities[::-1][cells[1], cells[0]] * is_on, float)
