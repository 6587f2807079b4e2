"""The slab that a world stands on."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from sceneproof.builder.assets import Material, Mesh
from sceneproof.builder.assets.asset import WHITE, unit
from sceneproof.builder.library import Library
from sceneproof.builder.observe.viewpoints import EMPTY_BOX
from sceneproof.builder.space.solids import Solid
from sceneproof.builder.state import State
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import corners, union

PLAIN = Material((0.56, 0.54, 0.5), roughness=0.8)
QUADS = np.array(
    [[1, 5, 7, 3], [0, 2, 6, 4], [0, 4, 5, 1], [2, 3, 7, 6], [0, 1, 3, 2], [4, 6, 7, 5]]
)
"""The sides of a box, by its `corners`."""
_THICKNESS = 0.05
_MARGIN = 0.6


def floor_box(state: State, solids: Mapping[str, Solid]) -> Floats:
    """To the outside of the walls; or to whole metres, where anything stands in the open."""
    boxes = [solid.box + np.array([[-_MARGIN], [_MARGIN]]) for solid in solids.values()]
    low, high = union(np.array(boxes if state.site and boxes else [EMPTY_BOX, *boxes]))
    around = np.array([np.floor(low), np.ceil(high)])
    if state.walls:
        walls = union(np.array([solids[name].box for name in state.walls]))
        places = np.array([solid.center[:2] for solid in solids.values()])
        if ((places >= walls[0, :2]) & (places <= walls[1, :2])).all():
            around = walls.round(4)
    # A delivery may have a sheet at its lowest level, which the slab must not show through.
    around[:, 2] = np.array([-_THICKNESS, 0]) - (1e-4 * (high - low).max() if state.site else 0)
    return around


def floor_material(state: State, library: Library) -> tuple[Material, float]:
    """With the metres after which its image repeats."""
    if state.floor is None:
        return PLAIN, 1.0
    texture = library.floor(state.floor)
    return Material(WHITE, roughness=texture.roughness, image=texture.image), texture.size


def floor_mesh(box: Floats, material: Material, repeat: float) -> Mesh:
    points, triangles = corners(box), QUADS[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3).astype(np.int32)
    places = points[triangles]
    sides = np.diff(places, axis=1)
    normals = np.repeat(unit(np.cross(sides[:, 0], sides[:, 1]))[:, None], 3, axis=1)
    # Height runs into both directions, so that the slab's edges are not smeared.
    uvs = (places[..., :2] + places[..., 2:]) / repeat if material.image else None
    return Mesh("Floor", points, triangles, normals, uvs, material)
