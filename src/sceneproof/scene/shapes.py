"""What one gprim draws, in its local coordinates."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints, batches
from sceneproof.geometry.boxes import box_of, transform
from sceneproof.geometry.implicit import Implicit
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.motion.steps import MotionBounds
from sceneproof.geometry.motion.timeline import ALWAYS, NO_KEYS, Schedule
from sceneproof.geometry.topology import triangulate

if TYPE_CHECKING:
    from sceneproof.scene.limit_surfaces import Subdivision

CACHED_MOMENTS = 4
"""How many posed copies a deforming mesh keeps."""
DRAWN_SHARE = 4e-4
"""How far the facets in a picture may lie from a curved surface, as a share of its size."""
_SMALL = 1000
"""Up to this many points, NumPy's overhead costs more than its work."""


class Shape:
    """A gprim's geometry. Instances share one. This base class draws nothing."""

    present: Schedule = ALWAYS
    """When it has faces."""
    subdivision: Subdivision | None = None
    """Of a mesh that states a scheme other than "none"."""
    implied_subdivision: Callable[[Surface], Subdivision] | None = None
    """Of a mesh that states no scheme: reads, from the shape's prim, what USD falls back on."""
    skinned = False
    has_velocities = False
    """Whether authored velocities move it between its samples."""

    @property
    def deforms(self) -> bool:
        """Whether it is a surface that changes through time."""
        return isinstance(self, Surface) and len(self.keys) > 0

    @property
    def states_no_scheme(self) -> bool:
        """Whether it is a mesh with no authored subdivisionScheme. It is then its polygons."""
        return self.implied_subdivision is not None

    @property
    def cage(self) -> Shape:
        """The authored polygons of a subdivision surface. Any other shape is itself."""
        return self

    def as_subdivided(self) -> Shape:
        """The Catmull-Clark surface of a mesh that states no scheme. Any other shape is itself."""
        return self._subdivided if self.states_no_scheme else self

    @cached_property
    def _subdivided(self) -> Shape:
        assert self.implied_subdivision is not None and isinstance(self, Surface)
        return self.implied_subdivision(self).applied_to(self)


EMPTY = Shape()


class Unmeasurable(Shape):
    """Drawn, or meant to be, but with no surface that can be measured."""

    def __init__(self, reason: str, broken: bool = False, box: Floats | None = None) -> None:
        self.reason = reason
        """Reads on from the prim's path."""
        self.broken = broken
        """Its data is invalid, as opposed to valid but of a kind that is not measured."""
        self.box = box
        """(2, 3) in its local coordinates: it lies within this at all times. None if unknown."""


class Surface(Shape):
    """A shape that can be measured. It is no `ABC`, since `isinstance` is slow with those."""

    keys: Floats = NO_KEYS
    """The times at which its change is not smooth. Empty if it never changes."""
    breaks: Floats = NO_KEYS
    """The keys at which its faces change."""

    @property
    def cage(self) -> Surface:
        return self

    @abstractmethod
    def at(self, time: float, before: bool = False) -> Form:
        """The shape at one moment."""

    def within(self, error: float) -> Surface:
        """The same, with `points_at` matching `tessellated(error)` at every moment."""
        return self

    def rates(self, starts: Floats, ends: Floats) -> MotionBounds:
        """Bounds on its points' own motion in pieces that span no key."""
        return MotionBounds.filled(len(starts), 0)

    def points_at(self, time: float, before: bool = False) -> Floats:
        return self.at(time, before).tessellated(0)[1]


class Form(Surface):
    """A surface that does not change."""

    box: Floats

    @property
    def cage(self) -> Form:
        return self

    def at(self, time: float, before: bool = False) -> Form:
        return self

    @classmethod
    def find_boxes(cls, forms: Sequence[Self]) -> None:
        """Give each its `box`, if that is quicker for many at once."""

    @abstractmethod
    def boxes(self, matrices: Floats) -> Floats:
        """The exact (k, 2, 3) box under each matrix."""

    @abstractmethod
    def tessellated(self, error: float) -> tuple[TriMesh, Floats]:
        """Triangles within `error` of the surface, and the positions of their points."""

    def drawn(self) -> tuple[TriMesh, Floats]:
        """As `tessellated`, finely enough for a picture."""
        return self.tessellated(DRAWN_SHARE * float(np.ptp(self.box, axis=0).max()))

    def at_drawn_points(self, values: Floats, interpolation: str) -> Floats | None:
        """A primvar's (n, k) values at each point of `drawn()`. None if they do not fit."""
        return None

    def error(self, asked: float) -> float:
        """How far `tessellated(asked)` really lies from the surface."""
        return 0.0


class Polygons:
    """A mesh's polygons, over the points that they use."""

    def __init__(self, counts: Ints, indices: Ints, holes: Ints | None = None) -> None:
        self.total = len(counts)
        """Holes and faces of under three corners included."""
        drawn = counts >= 3
        if holes is not None:
            drawn[holes[(holes >= 0) & (holes < len(counts))]] = False
        if not drawn.all():
            counts, indices = counts[drawn], indices[np.repeat(drawn, counts)]
        self.kept = drawn
        """Which of the authored faces these are."""
        self.counts = counts
        self.used, self.indices = np.unique(indices, return_inverse=True)
        self.triangle_count = int(counts.sum()) - 2 * len(counts)
        is_gapless = len(self.used) and self.used[0] == 0 and self.used[-1] == len(self.used) - 1
        self._span = len(self.used) if is_gapless else None

    def use_all(self, point_count: int) -> bool:
        """Whether they use so many points, all of them and no others."""
        return point_count == self._span

    def same_as(self, other: Polygons) -> bool:
        return self is other or (
            np.array_equal(self.counts, other.counts)
            and np.array_equal(self.indices, other.indices)
        )


class PolygonMesh(Form):
    """A Mesh prim's polygons at one moment. It wraps the `TriMesh` that is measured."""

    whole = False
    """Whether `points` are known to be all that the prim ever has, with none unused."""

    def __init__(self, faces: Polygons, points: Floats, rest: PolygonMesh | None = None) -> None:
        """`points` are the used ones. A deformed or equal mesh shares the `TriMesh` of `rest`."""
        self.faces, self.points, self._rest = faces, points, rest

    @cached_property
    def box(self) -> Floats:  # type: ignore[override]
        return box_of(self.points)

    @classmethod
    def find_boxes(cls, forms: Sequence[PolygonMesh]) -> None:
        alike: dict[int, list[PolygonMesh]] = {}
        for form in forms:
            if len(form.points) <= _SMALL:
                alike.setdefault(len(form.points), []).append(form)
        for count, meshes in alike.items():
            for batch in batches(len(meshes), count):
                boxes = box_of(np.array([mesh.points for mesh in meshes[batch]]))
                for mesh, box in zip(meshes[batch], boxes, strict=True):
                    mesh.box = box

    @property
    def original(self) -> PolygonMesh:
        """The first of the meshes that are equal to it."""
        return self._rest if self._rest and self._rest.points is self.points else self

    @cached_property
    def triangles(self) -> TriMesh:
        if self._rest is not None:
            return self._rest.triangles
        triangles, _ = triangulate(self.points, self.faces.counts, self.faces.indices)
        return TriMesh(self.points, triangles)

    def tessellated(self, error: float) -> tuple[TriMesh, Floats]:
        return self.triangles, self.points

    def points_at(self, time: float, before: bool = False) -> Floats:
        return self.points

    def boxes(self, matrices: Floats) -> Floats:
        boxes = np.empty((len(matrices), 2, 3))
        for batch in batches(len(matrices), len(self.points)):
            positions = transform(self.points, matrices[batch])
            boxes[batch, 0], boxes[batch, 1] = positions.min(axis=1), positions.max(axis=1)
        return boxes


def own_boxes(forms: Sequence[Form]) -> Floats:
    """(n, 2, 3): each form's `box`."""
    unknown: dict[type[Form], list[Form]] = {}
    for form in dict.fromkeys(forms):
        if "box" not in vars(form):
            unknown.setdefault(type(form), []).append(form)
    for kind, alike in unknown.items():
        kind.find_boxes(alike)
    return np.array([form.box for form in forms]).reshape(-1, 2, 3)


class Primitive(Form):
    """A Cube, Sphere, Cylinder or the like."""

    def __init__(self, implicit: Implicit, shift: float = 0.0) -> None:
        """`shift` is how far its centre lies along its axis."""
        self.implicit, self.centre = implicit, np.eye(3)[implicit.axis] * shift
        self.box = self.boxes(np.eye(4)[None])[0]

    def boxes(self, matrices: Floats) -> Floats:
        return np.asarray(self.implicit.boxes(matrices) + self.centre[None] @ matrices[:, :3, :3])

    def tessellated(self, error: float) -> tuple[TriMesh, Floats]:
        mesh = self.implicit.mesh(error)
        return mesh, mesh.points + self.centre if self.centre.any() else mesh.points

    def error(self, asked: float) -> float:
        return self.implicit.error(asked)

    def drawn(self) -> tuple[TriMesh, Floats]:
        return self.tessellated(DRAWN_SHARE * max(self.implicit.radii))
