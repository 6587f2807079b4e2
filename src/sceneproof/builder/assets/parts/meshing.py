"""Pieces as meshes, with normals and texture coordinates. A part's copies are one mesh."""

import numpy as np

from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.layer import AssetLayer, Origin
from sceneproof.builder.assets.normals import corner_normals, normalized
from sceneproof.builder.assets.parts.looks import Look
from sceneproof.builder.assets.parts.pieces import BuiltPart
from sceneproof.builder.assets.reading import Primvars
from sceneproof.builder.assets.textures import KINDS
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.topology import area_vectors

_MOST_IMAGES = 32
_GRAINED = {"wood", "planks", "bark", "brushed"}
_WAVES = np.array([[7.1, -3.7, 1.3], [2.9, 8.3, -5.9], [-4.3, 1.9, 9.7]])
_THINNEST = 4e-7
"""As a share of its length: four times the height under which a triangle has no area."""


def asset_of(pieces: list[BuiltPart], origin: Origin) -> AssetLayer:
    alike: dict[tuple[str, Look], list[BuiltPart]] = {}
    for piece in pieces:
        alike.setdefault((piece.name, piece.look), []).append(piece)
    images = {(look.texture, look.color, look.second) for _, look in alike if look.texture}
    if len(images) > _MOST_IMAGES:
        raise InputError(f"the parts have over {_MOST_IMAGES} textures. Use fewer colours of them.")
    asset = AssetLayer(origin)
    for (name, look), members in alike.items():
        mesh, primvars = _mesh(look, members)
        asset.add_mesh(name, mesh, look.material(asset), primvars)
    return asset


def _mesh(look: Look, pieces: list[BuiltPart]) -> tuple[TriMesh, Primvars]:
    points, triangles, normals, uvs, count = [], [], [], [], 0
    for piece in pieces:
        own, faces = piece.form.arrays
        places = _distinct(own, piece.places)
        linear = places[:, :3, :3]
        flipped = (np.linalg.det(linear) < 0)[:, None, None]
        points.append(transform(own, places).reshape(-1, 3))
        starts = count + len(own) * np.arange(len(places))[:, None, None]
        triangles.append((np.where(flipped, faces[:, ::-1], faces) + starts).reshape(-1, 3))
        count += len(own) * len(places)
        smooth = corner_normals(own, faces, piece.form.crease)
        smooth = np.where(flipped[..., None], smooth[:, ::-1], smooth).reshape(len(places), -1, 3)
        normals.append(normalized(smooth @ np.linalg.inv(linear).swapaxes(1, 2)).reshape(-1, 3, 3))
        if look.texture:
            flat = _uvs(piece, look.metres or KINDS[look.texture].metres)
            flat = np.where(flipped[..., None], flat[:, ::-1], flat)
            if look.texture in _GRAINED:
                flat += np.arange(len(places))[:, None, None, None] * 0.37 % 1
            uvs.append(flat.reshape(-1, 3, 2))
    joined = np.vstack(triangles).astype(np.int32)
    primvars = {"normals": np.vstack(normals)}
    if uvs:
        primvars["st"] = np.vstack(uvs)
    return TriMesh(_with_areas(np.vstack(points), joined), joined), primvars


def _distinct(points: Floats, places: Floats) -> Floats:
    """Without copies that land on an earlier one, as a centred part's mirror image does."""
    if len(places) == 1:
        return places
    # Waves summed over the points tell two sets apart, whatever their order.
    waves = np.sin(transform(points, places) / np.ptp(points, axis=0).max() @ _WAVES + 1)
    marks = waves.mean(axis=1).round(8) + 0.0
    return places[np.sort(np.unique(marks, axis=0, return_index=True)[1])]


def _uvs(piece: BuiltPart, metres: float) -> Floats:
    """Each face takes the texture from the side that it faces. Grain runs along the part."""
    points, triangles = piece.form.arrays
    points = points * np.linalg.norm(piece.places[0, :3, :3], axis=1)
    corners, size = points[triangles], np.ptp(points, axis=0)
    facing = abs(area_vectors(corners)).argmax(axis=1)
    axes = np.array([[1, 2], [0, 2], [0, 1]])
    grained = piece.look.texture in _GRAINED
    if grained:
        axes = np.where((size[axes[:, 1]] > size[axes[:, 0]])[:, None], axes[:, ::-1], axes)
    uvs = np.take_along_axis(corners - points.min(axis=0), axes[facing][:, None], axis=2) / metres
    if piece.form.turned:
        middles = corners.mean(axis=1, keepdims=True)
        heading = np.arctan2(middles[..., 1], middles[..., 0])
        turns = (np.arctan2(corners[..., 1], corners[..., 0]) - heading) / (2 * np.pi)
        on_axis = np.hypot(corners[..., 0], corners[..., 1]) < 1e-9
        turns = np.where(on_axis, 0, (turns + 0.5) % 1 - 0.5) + heading / (2 * np.pi)
        girth = np.pi * size[:2].max() / metres
        around = np.stack([turns * (round(girth) or girth), corners[..., 2] / metres], axis=2)
        around = around[..., ::-1] if grained and size[2] > size[0] / 2 else around
        is_side = abs(normalized(area_vectors(corners))[:, 2]) < (0.8 if grained else 0.99)
        uvs = np.where(is_side[:, None, None], around, uvs)
    return np.asarray(uvs)


def _with_areas(points: Floats, triangles: Ints) -> Floats:
    """Corners of slivers moved by microns, until single precision leaves each an area.

    Removing the slivers instead would open the surface.
    """
    random = np.random.default_rng(0)
    for attempt in range(12):
        corners = points.astype(np.float32).astype(np.float64)[triangles]
        longest = ((corners - corners[:, [1, 2, 0]]) ** 2).sum(axis=2).max(axis=1)
        flat = 2 * np.linalg.norm(area_vectors(corners), axis=1) <= _THINNEST * longest
        if not flat.any():
            break
        loose = np.unique(triangles[flat])
        reach = abs(points).max() * _THINNEST * 1.5**attempt
        points[loose] += random.uniform(-reach, reach, (len(loose), 3))
    return points
