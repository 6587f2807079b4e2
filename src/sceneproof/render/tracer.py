"""The top level of the BVH: meshes in their places, ready for rays."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.render.kernels import passes, tracing
from sceneproof.render.kernels.building import STACK, build_tree
from sceneproof.render.kernels.jit import Array, on_all_cores
from sceneproof.render.kernels.surfaces import ShadingTables
from sceneproof.render.material_table import MaterialTable
from sceneproof.render.meshes import MeshPool

_RAYS_AT_ONCE = 8192
LARGEST_FLOAT32 = 1e30
"""Coordinates are clipped to this, which leaves room for arithmetic in single precision."""
_BIAS_SHARE = 1e-6
"""A part's depth bias, as a share of its size."""
_LEAST_THICKNESS_SHARE = 1e-8


@dataclass(frozen=True)
class Hits:
    """Where rays were stopped."""

    parts: Ints
    """Indices into the scene's parts; -1 where nothing stopped it."""
    distances: Floats
    light: Floats
    """The share that got through all that it met."""


class Tracer:
    def __init__(
        self,
        pool: MeshPool,
        materials: MaterialTable,
        numbers: list[int],
        matrices: Floats,
        boxes: Floats,
    ) -> None:
        """The last three give each part's mesh in the pool, its transform and its box."""
        self.pool, self.materials = pool, materials
        self.shading_tables: ShadingTables = pool.references, *materials.tables
        translucent = [each.translucent for each in materials.bindings]
        roles = np.where(translucent, tracing.TRANSLUCENT, tracing.OPAQUE)
        self.roles: Array = roles.astype(np.uint8)
        self._nodes, self.placements = self._place(numbers, matrices, boxes)

    def cast(
        self,
        origins: Floats,
        directions: Floats,
        near: Floats | float = 0.0,
        far: Floats | float = np.inf,
        among: Flags | None = None,
        least: float = 0.5,
    ) -> Hits:
        """Follow each ray until no more than `least` of its light gets through."""
        rays = np.empty((len(origins), 8))
        rays[:, :3], rays[:, 3:6], rays[:, 6], rays[:, 7] = origins, directions, near, far
        rays[~np.isfinite(rays[:, :6]).all(axis=1)] = (0, 0, 0, 0, 0, 1, 1, 0)
        roles = self.roles if among is None else self.roles * among
        parts, found = np.empty(len(rays), np.int32), np.empty((len(rays), 2))

        def work(first: int) -> None:
            rows = first, min(first + _RAYS_AT_ONCE, len(rays))
            passes.cast(self.trees(roles), self.shading_tables, rays, least, parts, found, rows)

        on_all_cores(work, range(0, len(rays), _RAYS_AT_ONCE))
        return Hits(parts, found[:, 0], found[:, 1])

    def trees(self, roles: Array) -> tracing.Trees:
        """The kernels' view of the BVH. It holds a stack, so each thread needs its own."""
        stack = np.empty(STACK)
        return self._nodes, self.pool.nodes, self.pool.triangles, self.placements, roles, stack

    def _place(
        self, numbers: list[int], matrices: Floats, bounds: Floats
    ) -> tuple[tracing.Nodes, Array]:
        bounds = bounds.clip(-LARGEST_FLOAT32, LARGEST_FLOAT32)
        boxes, children, order = build_tree(bounds.reshape(-1, 6), 1)
        if len(numbers):
            leaves = children < 0
            children[leaves] = ~(order[~children[leaves] >> 2] * 4)
        placements = np.empty((len(numbers), 15))
        inverses = _inverses(matrices[:, :3, :3])
        placements[:, :9] = inverses.reshape(-1, 9)
        placements[:, 9:12] = -(matrices[:, 3:, :3] @ inverses)[:, 0]
        placements[:, tracing.FIRST_NODE] = self.pool.first_nodes[numbers]
        placements[:, tracing.FIRST_TRIANGLE] = self.pool.first_triangles[numbers]
        # Of two faces in one plane the decal must win: the smaller, or the one with cut-outs.
        sizes = np.linalg.norm(bounds[:, 1] - bounds[:, 0], axis=1)
        sizes *= np.where(self.roles == tracing.TRANSLUCENT, 0.5, 1)
        sizes *= np.linspace(1, 1.01, len(sizes))  # Breaks ties.
        placements[:, tracing.BIAS] = _BIAS_SHARE * sizes / (1 + sizes / 10)
        return (boxes, children), placements


def _inverses(linear: Floats) -> Floats:
    """A part that is scaled flat is still a sheet, so it is given the least thickness."""
    left, gains, right = np.linalg.svd(linear)
    gains = np.maximum(gains, gains[:, :1] * _LEAST_THICKNESS_SHARE).clip(min=1 / LARGEST_FLOAT32)
    inverses: Floats = (right.swapaxes(1, 2) / gains[:, None]) @ left.swapaxes(1, 2)
    return inverses
