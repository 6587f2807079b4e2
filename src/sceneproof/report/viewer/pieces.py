"""Surfaces as indexed triangles of one look each, made coarser where they are too many."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.boxes import box_of
from sceneproof.geometry.polygons import triangulate
from sceneproof.render.meshes import polygons_of
from sceneproof.render.primvars import Values
from sceneproof.scene.shapes import Form


@dataclass(frozen=True)
class Cut:
    """Which faces of a form make a piece, and what is painted on them."""

    slots: Values | None = None
    slot: int = 0
    normals: Values | None = None
    colors: Values | None = None
    uvs: Values | None = None
    mapping: tuple[float, ...] = ()
    texture: int = -1


@dataclass(frozen=True, eq=False)
class ViewerMesh:
    sources: Ints
    """The form's point for each vertex."""
    points: Floats
    triangles: Ints
    normals: NDArray[Any] | None = None
    colors: NDArray[Any] | None = None
    uvs: NDArray[Any] | None = None
    texture: int = -1


def cut_piece(form: Form, cut: Cut, most: int) -> ViewerMesh:
    """`most` is the number of triangles that the whole form may have."""
    points, counts, indices = polygons_of(form)
    corners, faces = triangulate(points[indices], counts, np.arange(len(indices)))
    references = np.hstack((indices[corners], corners, faces[:, None]))
    sources, simplified = references[:, :3], len(references) > most
    if simplified:
        sources, kept = _clustered(points, sources, most)
        references = references[kept]
    if cut.slots is not None:
        own = cut.slots.at_corners(references)[:, 0, 0] == cut.slot
        sources, references = sources[own], references[own]
    normals = colors = uvs = None
    if cut.normals is not None:
        found = cut.normals.at_corners(references).reshape(-1, 3)
        lengths = np.maximum(np.linalg.norm(found, axis=1, keepdims=True), 1e-30)
        normals = np.rint(found / lengths * 127).astype(np.int8)
    if cut.colors is not None:
        colors = as_bytes(cut.colors.at_corners(references).reshape(-1, 3))
    if cut.uvs is not None:
        matrix = np.reshape(cut.mapping, (3, 2))
        uvs = cut.uvs.at_corners(references).reshape(-1, 3)[:, :2] @ matrix[:2] + matrix[2]
    # Corners that are alike become one vertex; in a simplified mesh, those that are nearly so.
    key = sources.reshape(-1).astype(np.int64)
    grains = (100, 64, 1 / 8) if simplified else (1, 1, 1e-5)
    for rows, grain in zip((normals, colors, uvs), grains, strict=True):
        for column in () if rows is None else np.rint(rows / grain).astype(np.int64).T:
            key = key * 1_000_003 + column * 7919
    _, first, inverse = np.unique(key, return_index=True, return_inverse=True)
    order = np.argsort(first)  # In the order of use, which compresses best.
    first, used = first[order], sources.reshape(-1)[first[order]]
    painted = (None if rows is None else rows[first] for rows in (normals, colors, uvs))
    normals, colors, uvs = painted
    triangles = np.argsort(order)[inverse].reshape(-1, 3)
    return ViewerMesh(used, points[used], triangles, normals, colors, uvs, cut.texture)


def as_bytes(linear: Floats) -> NDArray[np.uint8]:
    """With a gamma of 2.2, which the page's shader undoes."""
    stored: NDArray[np.uint8] = np.rint(np.clip(linear, 0, 1) ** (1 / 2.2) * 255).astype(np.uint8)
    return stored


def fair_share(sizes: Floats, weights: Floats, total: float) -> float:
    """The greatest cap for which the weighted sizes, each cut to it, add up to `total`."""
    order = np.argsort(sizes)
    sizes, weights = sizes[order], weights[order]
    spent = np.cumsum(sizes * weights) - sizes * weights
    caps = (total - spent) / np.cumsum(weights[::-1])[::-1]
    return float(caps[(caps < sizes).argmax()]) if (caps < sizes).any() else np.inf


def _clustered(points: Floats, triangles: Ints, most: int) -> tuple[Ints, Ints]:
    """The points in each cell of a grid become one of them. Also gives the triangles kept."""
    low, high = box_of(points)
    # A long thin part needs cells across it too, or nothing would be left.
    sides = np.maximum(np.sqrt((high - low) * (high - low).max()), 1e-30)
    cells = np.sqrt(most)
    while True:
        places = ((points - low) / sides * cells).astype(np.int64)
        keys = places @ np.array([1, 1 << 20, 1 << 40])
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        merged = first[inverse][triangles]
        kept = np.flatnonzero((merged != np.roll(merged, 1, axis=1)).all(axis=1))
        if len(kept) <= most:
            return merged[kept], kept
        cells *= 0.93 * np.sqrt(most / len(kept))
