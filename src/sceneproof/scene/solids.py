"""What a part fills, which may depend on what is around it.

A surface that stands on its missing base is closed there. A closed skin that faces inwards is a
room if it holds something, and otherwise a solid that is inside out.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import fields
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from pxr import UsdGeom

from sceneproof.geometry.arrays import Floats, packed
from sceneproof.geometry.body import Piece
from sceneproof.geometry.boxes import BoxTree, box_gaps, box_of, padded
from sceneproof.geometry.distance import near_leaves
from sceneproof.geometry.kernels.proximity import first_inside
from sceneproof.geometry.kernels.vectors import ZERO
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.motion.pose import IDENTITY, Pose
from sceneproof.geometry.motion.timeline import NEVER
from sceneproof.geometry.seams import FlatHole
from sceneproof.geometry.tolerances import (
    CONTACT_DEPTH,
    SLACK,
    STEEPEST_FLOOR_COSINE,
    SUPPORT_GAP,
)
from sceneproof.scene.layout import Layout, Part
from sceneproof.scene.placement import boxes_of, form_of, surface_of
from sceneproof.scene.shapes import PolygonMesh, Primitive, Surface
from sceneproof.scene.solid_shapes import Recipe, solid_shape
from sceneproof.scene.tessellation import tessellation

_HELD_SHARE = 0.6
"""A skin holds a thing if this much of the thing's box is within its own, and its middle inside."""
_SURROUNDINGS: WeakKeyDictionary[Layout, Surroundings] = WeakKeyDictionary()


class SolidPart(Part):
    """A solid that stands in for the parts which it is made of.

    It equals the first of them, so that it is found wherever that one is a key.
    """

    members: Sequence[Part]

    @staticmethod
    def of(members: Sequence[Part], shape: Surface, pose: Pose, path: str) -> SolidPart:
        solid = SolidPart(**{each.name: getattr(members[0], each.name) for each in fields(Part)})
        solid.members, solid.shape, solid.pose, solid.path = members, shape, pose, path
        return solid

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Part) and members_of(other)[0] is self.members[0]

    def __hash__(self) -> int:
        return hash(self.members[0])


def members_of(part: Part) -> Sequence[Part]:
    return part.members if isinstance(part, SolidPart) else (part,)


def is_left_handed(part: Part) -> bool:
    if isinstance(part, SolidPart) or not part.prim or part.prim.GetTypeName() != "Mesh":
        return False
    return bool(part.prim.GetAttribute("orientation").Get() == "leftHanded")


def has_faces(part: Part, time: float) -> bool:
    """Whether its faces are the producer's own, so that they may be open or inside out."""
    if isinstance(part, SolidPart):
        return True
    return isinstance(form_of(part, time).cage, PolygonMesh | Primitive)


def coarse_mesh(part: Part, time: float) -> TriMesh:
    return form_of(part, time).tessellated(np.inf)[0]


class Surroundings:
    """All that one layout draws, and what has been worked out about its solids."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._all = parts
        self.shapes: dict[Hashable, Surface] = {}
        """Of solids. Copies share one, and so the work of welding it."""
        self.is_open: dict[object, bool] = {}
        self.solids: dict[Hashable, Part] = {}
        self.joins: dict[Hashable, tuple[list[list[int]], list[list[int]]]] = {}
        """Which open parts meet. One rule or row after another asks about the same ones."""

    @staticmethod
    def of(part: Part) -> Surroundings:
        if part.layout is None or (layout := part.layout()) is None:
            return Surroundings(())
        if layout not in _SURROUNDINGS:
            _SURROUNDINGS[layout] = Surroundings(layout.parts)
        return _SURROUNDINGS[layout]

    @cached_property
    def _parts(self) -> tuple[list[Part], list[Part]]:
        """Those that stay as they are, and those that change."""
        parts = [p for p in self._all if isinstance(p.shape, Surface) and p.shown is not NEVER]
        return [p for p in parts if not p.changes], [p for p in parts if p.changes]

    @cached_property
    def _tree(self) -> BoxTree:
        return BoxTree(boxes_of(self._parts[0], 0.0))

    @cached_property
    def _lowest(self) -> Floats:
        return np.asarray(self._tree.boxes[:, 0].min(axis=0, initial=np.inf))

    def _near(self, part: Part, box: Floats, time: float) -> Iterator[tuple[Part, Floats]]:
        """The other parts whose boxes meet the box, with those boxes."""
        static, changing = self._parts
        own = {(each.path, each.instance) for each in members_of(part)}
        rows = self._tree.near(box, 0.0)[1].tolist()
        found = [(static[row], self._tree.boxes[row]) for row in rows]
        if changing:
            boxes = boxes_of(changing, time)
            rows = np.flatnonzero(box_gaps(boxes, box) == 0).tolist()
            found += [(changing[row], boxes[row]) for row in rows]
        return (each for each in found if (each[0].path, each[0].instance) not in own)

    def holds_something(self, part: Part, skin: Piece, time: float) -> bool:
        """Whether another part lies mostly within the skin, which is that of `part`."""
        if not self._all:
            return True
        inner = padded(skin.box, -SLACK)
        boxes = np.array([box for _, box in self._near(part, skin.box, time)]).reshape(-1, 2, 3)
        boxes = padded(boxes, SLACK)
        shared = (np.minimum(boxes[:, 1], inner[1]) - np.maximum(boxes[:, 0], inner[0])).clip(0)
        is_within = (shared / (boxes[:, 1] - boxes[:, 0])).prod(axis=1) >= _HELD_SHARE
        return first_inside(packed(boxes[is_within].mean(axis=1)), ZERO, skin.bvh, skin.sides) >= 0

    def stands_on(self, part: Part, hole: FlatHole, points: Floats, time: float) -> bool:
        """Whether the hole faces down, and lies on or in something, or is as low as anything is.

        `points` are those of the part's mesh in the world.
        """
        up = 2 if UsdGeom.GetStageUpAxis(part.prim.GetStage()) == "Z" else 1
        inwards, *plane = hole.axes @ part.pose.at(time)[:3, :3]
        normal = np.cross(*plane)
        if normal[up] * np.sign(normal @ inwards) <= STEEPEST_FLOOR_COSINE * np.linalg.norm(normal):
            return False
        rim = Piece(TriMesh(points, hole.edges[:, [0, 1, 1]]))
        if rim.box[0, up] <= self._lowest[up] + SUPPORT_GAP:
            return True
        for other, box in self._near(part, padded(rim.box, SUPPORT_GAP), time):
            if not has_faces(other, time):
                continue
            piece = Piece(*surface_of(other, time, CONTACT_DEPTH))
            if len(near_leaves(rim, piece, SUPPORT_GAP, 1)):
                return True
            is_ground = box[1, up] < box_of(points)[1, up]
            if is_ground and first_inside(rim.island_points, ZERO, piece.bvh, piece.sides) >= 0:
                return True
        return False


def is_plain(part: Part, time: float) -> bool:
    """A quick proof that the part fills just what its triangles enclose."""
    if not has_faces(part, time):
        return True
    form = form_of(part, time)
    mesh = tessellation(form.cage, np.inf)[0]
    if form.cage is not form and len(mesh.boundary.edges):
        mesh = form.tessellated(np.inf)[0]
    faces_in = mesh.volume > 0 if is_left_handed(part) else mesh.volume < 0
    return not (mesh.boundary.holes or (faces_in and mesh.has_solid))


def as_solid(part: Part, *times: float) -> Part:
    """The part, closed where it stands on a hole at any of the times. A room is hollow."""
    if is_plain(part, times[0]):
        return part
    around = Surroundings.of(part)
    key = part, part.shape, times
    if key not in around.solids:
        around.solids[key] = _as_solid(part, around, times)
    return around.solids[key]


def _as_solid(part: Part, around: Surroundings, times: Sequence[float]) -> Part:
    mesh = coarse_mesh(part, times[0])
    if mesh.is_room:
        return part
    posed = [(surface_of(part, time, np.inf), time) for time in times]
    caps = tuple(
        index
        for index, hole in enumerate(mesh.boundary.holes)
        if any(its is mesh and around.stands_on(part, hole, at, t) for (its, at), t in posed)
    )
    flips = (is_left_handed(part),)
    solid = _remade(part, around, Recipe(flips, caps))
    if any(
        (skin := _inward_skin(solid, time)) and around.holds_something(part, skin, time)
        for time in times
    ):
        # A room with no floor of its own gets none.
        is_solid = coarse_mesh(solid, times[0]).shells.room_sides[len(mesh.triangles) :] != 0
        firsts = np.cumsum([0, *(len(mesh.boundary.holes[index].cap) for index in caps)])
        kept = (cap for cap, first in zip(caps, firsts, strict=False) if is_solid[first:][:1].any())
        return _remade(part, around, Recipe(flips, tuple(kept), is_room=True))
    return solid if caps else part


def _remade(part: Part, around: Surroundings, recipe: Recipe) -> SolidPart:
    assert isinstance(part.shape, Surface), "only measurable parts are solids"
    key = content_of(part.shape), recipe
    if key not in around.shapes:
        around.shapes[key] = solid_shape([part.shape], IDENTITY[None], recipe)
    return SolidPart.of(members_of(part), around.shapes[key], part.pose, part.path)


def content_of(shape: Surface) -> Hashable:
    """Equal for equal meshes, which share their points. It holds while the shape is kept."""
    return (shape.faces, id(shape.points)) if type(shape) is PolygonMesh else shape


def _inward_skin(part: Part, time: float) -> Piece | None:
    """Its shells that face inwards and are no cavities. The part must be right-handed."""
    mesh, points = surface_of(part, time, np.inf)
    if mesh.volume >= 0:
        return None
    rows = np.flatnonzero((mesh.shells.sides != 0) & (mesh.shells.room_sides == 0))
    return (
        Piece(TriMesh(mesh.points, mesh.triangles[rows], mesh.reach), points) if len(rows) else None
    )


def is_room(part: Part, time: float) -> bool:
    """Whether it is a closed skin that faces inwards and holds something."""
    return coarse_mesh(as_solid(part, time), time).is_room


def is_inside_out(part: Part, time: float) -> bool:
    """Whether it is a closed skin that faces inwards and holds nothing."""
    if is_plain(part, time) or is_room(part, time):
        return False
    right_handed = _remade(part, Surroundings.of(part), Recipe((is_left_handed(part),)))
    return _inward_skin(right_handed, time) is not None
