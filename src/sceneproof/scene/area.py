"""What has no area is no geometry: flat faces, and shapes scaled to a line or a point."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cache

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints, batches
from sceneproof.geometry.motion.timeline import ALWAYS, Schedule
from sceneproof.geometry.tolerances import (
    COLLAPSED_SCALE,
    FLAT_SHARE,
    JUST_BEFORE,
    MATRIX_ROUNDING,
    NEGLIGIBLE_SHARE,
)
from sceneproof.geometry.topology import area_vectors, components
from sceneproof.scene.shapes import EMPTY, Form, PolygonMesh, Polygons, Shape, Surface


def _span_area(a: Floats, b: Floats) -> Flags:
    """Whether the triangle between each pair of vectors is more than a line."""
    crossed = [a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in ((0, 1), (1, 2), (2, 0))]
    longest = np.maximum(np.einsum("...i,...i->...", a, a), np.einsum("...i,...i->...", b, b))
    return np.asarray(sum(each**2 for each in crossed) > (FLAT_SHARE * longest) ** 2)


def _next_corners(counts: Ints) -> Ints:
    following, ends = np.arange(counts.sum()) + 1, np.cumsum(counts)
    following[ends - 1] -= counts
    return following


def _faces_with_area(mesh: PolygonMesh, doubted: Flags | None = None) -> Flags:
    """Where only some points are `doubted`, the faces that use none of them are taken as sound."""
    counts, indices = mesh.faces.counts, mesh.faces.indices
    sound = np.zeros(len(counts), bool)
    if doubted is not None:
        sound = ~np.logical_or.reduceat(doubted[indices], np.cumsum(counts) - counts)
        counts, indices = counts[~sound], indices[np.repeat(~sound, counts)]
    starts, corners = np.cumsum(counts) - counts, mesh.points[indices]
    spokes = corners - np.repeat(corners[starts], counts, axis=0)
    spans = _span_area(spokes, spokes[_next_corners(counts)])
    sound[~sound] = np.logical_or.reduceat(spans, starts)
    return sound


def has_area(mesh: PolygonMesh) -> bool:
    first, *others = mesh.points[mesh.faces.indices[:3]]
    return bool(_span_area(others[0] - first, others[1] - first) or _faces_with_area(mesh).any())


def without_flat_faces(shapes: Sequence[Shape]) -> dict[Shape, Shape]:
    """What stands for each still mesh that has no area, or whose flat faces stick out of it."""
    found: dict[Shape, Shape] = {}
    meshes = {shape.cage: shape for shape in shapes if isinstance(shape.cage, PolygonMesh)}
    for mesh, doubted in _flat_corners([each for each in meshes if isinstance(each, PolygonMesh)]):
        if not (sound := _faces_with_area(mesh, doubted)).any():
            found[meshes[mesh]] = EMPTY
        elif meshes[mesh] is mesh and not sound.all():
            found[mesh] = _drawn_in(mesh, sound)
    return found


def _flat_corners(meshes: list[PolygonMesh]) -> Iterator[tuple[PolygonMesh, Flags]]:
    """Meshes with points that may lie on flat faces alone. One corner at each point is tried."""
    alike: dict[Polygons, list[PolygonMesh]] = {}
    for mesh in meshes:
        alike.setdefault(mesh.faces, []).append(mesh)
    for faces, group in alike.items():
        ahead, corners = _next_corners(faces.counts), np.empty(len(faces.used), np.int64)
        corners[faces.indices[ahead]] = np.arange(len(ahead))
        before, after = faces.indices[corners], faces.indices[ahead[ahead[corners]]]
        for batch in batches(len(group), len(corners)):
            points = np.array([mesh.points for mesh in group[batch]])
            flat = ~_span_area(*(points.take(each, axis=1) - points for each in (before, after)))
            for index in np.flatnonzero(flat.any(axis=1)).tolist():
                yield group[batch.start + index], flat[index]


def _drawn_in(mesh: PolygonMesh, sound: Flags) -> PolygonMesh:
    """With the points that only flat faces use moved onto the surface. Its faces stay the same."""
    counts, indices, count = mesh.faces.counts, mesh.faces.indices, len(mesh.points)
    is_stray = np.ones(count, bool)
    is_stray[indices[np.repeat(sound, counts)]] = False
    if not is_stray.any():
        return mesh
    starts, strays = np.cumsum(counts) - counts, is_stray[indices]
    hubs = np.repeat(np.maximum.reduceat(np.where(strays, indices, -1), starts), counts)
    # The strays of a face, and of the faces that share them, all go to one point that holds them.
    groups, holds = components(count, hubs[strays], indices[strays]), ~strays & (hubs >= 0)
    anchors = np.full(count, is_stray.argmin())
    anchors[groups[hubs[holds]]] = indices[holds]
    moved = PolygonMesh(mesh.faces, mesh.points[np.where(is_stray, anchors[groups], range(count))])
    if (gained := np.repeat(_faces_with_area(moved, is_stray) & ~sound, counts)).any():
        stays = np.isin(groups, groups[indices[gained & strays]])
        moved.points[stays] = mesh.points[stays]
    same = copy(mesh)
    vars(same).pop("box", None)
    vars(same).pop("triangles", None)
    vars(same).update(vars(moved))
    return same


def are_singular(linear: Floats) -> Flags:
    """Whether each (n, 3, 3) may scale some direction to nothing."""
    volumes = np.linalg.det(linear)
    sizes = np.abs(linear).reshape(-1, 9).max(axis=1)
    return np.asarray((np.abs(volumes) <= NEGLIGIBLE_SHARE * sizes**3) | (sizes < COLLAPSED_SCALE))


def area_test(shape: Shape) -> Callable[[Floats], Flags]:
    """Whether the shape keeps any area under each (n, 3, 3). Scaled flat, a solid does."""

    @cache
    def facing() -> Floats:
        if not isinstance(form := shape.cage, Form):
            return np.eye(3)
        mesh, points = form.tessellated(np.inf)
        areas = area_vectors(points[mesh.triangles])
        return np.asarray(areas.T @ areas)

    def keeps_area(linear: Floats) -> Flags:
        cofactors = np.cross(linear[:, [1, 2, 0]], linear[:, [2, 0, 1]])
        sizes, gains = (np.abs(each).max(axis=(1, 2)) for each in (linear, cofactors))
        keeps = (gains > NEGLIGIBLE_SHARE * sizes**2) & (sizes >= COLLAPSED_SCALE)
        if (flat := keeps & are_singular(linear)).any():  # A sheet may be flattened edge on.
            left = np.einsum("nik,ij,njk->n", cofactors[flat], facing(), cofactors[flat])
            keeps[flat] = left > (MATRIX_ROUNDING * gains[flat]) ** 2 * np.trace(facing())
        return np.asarray(keeps)

    return keeps_area


def while_sized(keys: Floats, at_keys: Flags, is_sized: Callable[[float, bool], bool]) -> Schedule:
    """When something has area, from whether it has at each key, and a test of other moments.

    What grows from nothing appears just after the key at which it starts to.
    """
    if at_keys.all():
        return ALWAYS
    changes = list(zip(keys.tolist(), at_keys.tolist(), strict=True))
    for index in np.flatnonzero(~at_keys[:-1]).tolist():
        start, end = keys[index : index + 2].tolist()
        if is_sized(end, True) or is_sized((start + end) / 2, False):
            changes.append((min(start + JUST_BEFORE, (start + end) / 2), True))
    times, states = zip(*sorted(changes), strict=True)
    return Schedule.of(np.array(times), states)


def while_it_has_area(shape: Surface, at_keys: Sequence[bool]) -> Schedule:
    """For a deforming mesh, given `has_area` at each of its keys."""

    def is_sized(time: float, before: bool) -> bool:
        form = shape.at(time, before)
        return not isinstance(form, PolygonMesh) or has_area(form)

    return while_sized(shape.keys, np.array(at_keys, bool), is_sized)
