"""Surfaces as indexed triangles of one material each, simplified where they are too many."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sceneproof.geometry.arrays import Floats, Ints, lengths
from sceneproof.geometry.boxes import box_of
from sceneproof.geometry.tolerances import TINY
from sceneproof.render.meshes import triangles_of
from sceneproof.render.networks import UvMapping
from sceneproof.render.primvars import PrimvarValues
from sceneproof.scene.shapes import Form


@dataclass(frozen=True)
class Submesh:
    """Which faces of a form make a piece, and what is painted on them."""

    slots: PrimvarValues | None = None
    slot: int = 0
    normals: PrimvarValues | None = None
    colors: PrimvarValues | None = None
    uvs: PrimvarValues | None = None
    mapping: UvMapping = field(default_factory=UvMapping)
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


def extract_piece(form: Form, submesh: Submesh, most: int) -> ViewerMesh:
    """`most` is the number of triangles that the whole form may have."""
    points, references = triangles_of(form)
    sources, simplified = references[:, :3], len(references) > most
    if simplified:
        sources, kept = _clustered(points, sources, most)
        references = references[kept]
    if submesh.slots is not None:
        own = submesh.slots.at_corners(references)[:, 0, 0] == submesh.slot
        sources, references = sources[own], references[own]
    normals: NDArray[Any] | None = None
    colors: NDArray[Any] | None = None
    uvs: NDArray[Any] | None = None
    if submesh.normals is not None:
        found = submesh.normals.at_corners(references).reshape(-1, 3).astype(np.float64)
        normals = np.rint(found / np.maximum(lengths(found), TINY)[:, None] * 127).astype(np.int8)
    if submesh.colors is not None:
        colors = as_bytes(submesh.colors.at_corners(references).reshape(-1, 3))
    if submesh.uvs is not None:
        uvs = submesh.mapping.apply(submesh.uvs.at_corners(references).reshape(-1, 3))
    # Corners that are alike become one vertex; in a simplified mesh, those that are nearly so.
    key = sources.reshape(-1).astype(np.int64)
    grains = (100, 64, 1 / 8) if simplified else (1, 1, 1e-5)
    for rows, grain in zip((normals, colors, uvs), grains, strict=True):
        for column in () if rows is None else np.rint(rows / grain).astype(np.int64).T:
            key = key * 1_000_003 + column * 7919
    _, first, inverse = np.unique(key, return_index=True, return_inverse=True)
    order = np.argsort(first)  # In the order of use, which compresses best.
    first, used = first[order], sources.reshape(-1)[first[order]]
    normals, colors, uvs = (None if it is None else it[first] for it in (normals, colors, uvs))
    triangles = np.argsort(order)[inverse].reshape(-1, 3)
    return ViewerMesh(used, points[used], triangles, normals, colors, uvs, submesh.texture)


def as_bytes(linear: Floats) -> NDArray[np.uint8]:
    """With a gamma of 2.2, which the page's shader undoes."""
    stored: NDArray[np.uint8] = np.rint(np.clip(linear, 0, 1) ** (1 / 2.2) * 255).astype(np.uint8)
    return stored


def _clustered(points: Floats, triangles: Ints, most: int) -> tuple[Ints, Ints]:
    """Simplify by vertex clustering. Returns the new triangles, and which of the old they are."""
    low, high = box_of(points)
    # A long thin part needs cells across it too, or nothing would be left.
    sides = np.maximum(np.sqrt((high - low) * (high - low).max()), TINY)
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
