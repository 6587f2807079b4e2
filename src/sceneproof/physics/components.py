"""The connected solids and sheets of a part. Each starts as one hull, and is split if it must.

MuJoCo collides convex shapes only. Where a contact with an inexact hull proves spurious, the mesh
gets the first of these that fits: exact cuts along its own planes, its own faces as flat patches
near the contact, or CoACD's approximate pieces.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.distance import nearest
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.tolerances import MATRIX_ROUNDING, TESSELLATION_SHARE
from sceneproof.geometry.topology import area_vectors, has_three_corners, island_rows
from sceneproof.physics import convex
from sceneproof.physics.convex import Hull
from sceneproof.scene.shapes import Form, Primitive

_ONE_TRIANGLE = np.array([[0, 1, 2]])
_ALIKE = 2e-3
_FEWEST_SIDES = 12
_FITTED, _MISFIT = 21, 0.15
"""How many of its lowest corners give a surface's curvature, and how well, by their height."""
_FULL = 0.8
"""The share of a sphere's volume that a mesh of it fills at the least."""


@dataclass(frozen=True)
class AnalyticShape:
    """A shape that the engine collides exactly. Its axis is the last row of `axes`."""

    kind: Literal["box", "sphere", "ellipsoid", "cylinder", "capsule", "plane"]
    size: tuple[float, ...]
    centre: Floats
    axes: Floats


class MeshComponent:
    """A connected mesh, and the convex pieces that stand for it in the engine."""

    def __init__(self, local: TriMesh, matrix: Floats, closed: bool) -> None:
        self._local, self._matrix, self._closed = local, matrix, closed
        points = transform(local.points, matrix)
        # Hulls are found about the mesh's middle, since their precision falls with distance.
        self._middle = points.mean(axis=0)
        is_mirrored = np.linalg.det(matrix) < 0
        triangles = local.triangles[:, ::-1] if is_mirrored else local.triangles
        self._mesh = TriMesh(points - self._middle, triangles)
        self.hulls = self._placed([convex.hull_of(self._mesh, closed)])
        self.decomposed = False
        self._near = np.empty((0, 2, 3))

    @property
    def volume(self) -> float:
        """0 for a sheet."""
        return convex.volume_of(self._mesh.points[self._mesh.triangles]) if self._closed else 0.0

    def hollow(self) -> None:
        """Make it a shell, with room inside."""
        self._closed = False
        self.hulls = [Hull(self.hulls[0].points, False)]

    def refine(self, near: Floats) -> bool:
        """Follow the mesh more closely within the boxes. False if nothing more can be done."""
        if self.decomposed:
            return False
        first, self._near = not len(self._near), np.concatenate((self._near, near - self._middle))
        hulls = convex.cuts(self._mesh) if first and self._closed else None
        hulls = hulls or convex.patches(self._mesh, self._closed, self._near)
        if hulls is None:
            self.decomposed = True
            pieces = convex.decomposed(self._local)
            hulls = [Hull(transform(each, self._matrix) - self._middle, False) for each in pieces]
        self.hulls = self._placed(hulls) or self.hulls
        return True

    def _placed(self, hulls: list[Hull]) -> list[Hull]:
        return [Hull(hull.points + self._middle, hull.exact) for hull in hulls]

    def contains(self, point: Floats, reach: float) -> bool:
        """Whether the point is in the true solid, or within reach of the true surface."""
        probe = point - self._middle + np.eye(3) * reach / 100
        gap = nearest(Body([Piece(TriMesh(probe, _ONE_TRIANGLE))]), self._body, reach)
        if gap is None or self._closed or not self._mesh.has_solid:
            return gap is not None
        return False  # The inside of a hollow shell, or its wall: splitting it tells which.

    @cached_property
    def _body(self) -> Body:
        return Body([Piece(self._mesh)])


ConnectedComponent = AnalyticShape | MeshComponent


def triangles_of(form: Form) -> tuple[TriMesh, Floats]:
    return form.tessellated(TESSELLATION_SHARE * float(np.ptp(form.box, axis=0).max()))


def components_of(form: Form, matrix: Floats) -> list[ConnectedComponent]:
    if isinstance(form, Primitive) and (exact := _analytic(form, matrix)):
        return [exact]
    mesh, points = triangles_of(form)
    if mesh.is_box and (exact := analytic_box(form.box, matrix)):
        return [exact]
    return [*mesh_components(mesh, points, matrix)]


def mesh_components(mesh: TriMesh, points: Floats, matrix: Floats) -> list[MeshComponent]:
    kept = has_three_corners(mesh.shells.welded)
    sides, triangles = mesh.shells.sides[kept], mesh.shells.welded[kept]
    triangles = np.where(sides[:, None] < 0, triangles[:, ::-1], triangles)
    groups = island_rows(len(points), triangles)
    if any(sides[rows].all() and convex.volume_of(points[triangles[rows]]) < 0 for rows in groups):
        groups = [np.concatenate(groups)]  # A cavity belongs to the solid around it.
    flattened = np.linalg.matrix_rank(matrix[:3, :3]) < 3
    welded, found = TriMesh(points, triangles), []
    for rows in groups:
        if area_vectors(transform(points[triangles[rows]], matrix)).any():
            closed = bool(sides[rows].all()) and not flattened
            found.append(MeshComponent(welded.subset(rows), matrix, closed))
    return found


def analytic_box(box: Floats, matrix: Floats) -> AnalyticShape | None:
    if (frame := _frame(matrix, 2)) is None or not np.ptp(box, axis=0).all():
        return None
    half = frame[0] * np.ptp(box, axis=0) / 2
    return AnalyticShape("box", tuple(half), transform(box, matrix).mean(axis=0), frame[1])


def bounding_sphere(form: Form, matrix: Floats) -> AnalyticShape:
    centre = transform(form.box, matrix).mean(axis=0)
    arms = transform(triangles_of(form)[1], matrix) - centre
    radius = float(np.linalg.norm(arms, axis=1).max())
    return AnalyticShape("sphere", (radius, 0), centre, np.eye(3))


def endless_plane(form: Primitive, matrix: Floats) -> AnalyticShape | None:
    frame = _frame(matrix, form.implicit.axis)
    return frame and AnalyticShape("plane", (0, 0, 1), matrix[3, :3], frame[1])


def rounded(component: ConnectedComponent, down: Floats) -> AnalyticShape | None:
    """The round shape through a convex mesh's corners, if it stands on one of them.

    A mesh that stands for a ball or a roller would otherwise topple onto a facet.
    """
    if not isinstance(component, MeshComponent) or not component.hulls[0].exact:
        return None
    points = component.hulls[0].points
    if len(points) < 2 * _FEWEST_SIDES:
        return None
    centre = points.mean(axis=0)
    arms = points - centre
    radius, axes = float((arms @ down).max()), np.linalg.eigh(arms.T @ arms)[1].T
    for axis in axes:
        along = arms @ axis
        half = float(np.abs(along).max())
        if np.abs(along).min() < half * (1 - _ALIKE):
            continue
        across = np.linalg.norm(arms - np.outer(along, axis), axis=1)
        rim = across[across > _ALIKE * radius]
        if abs(axis @ down) < _ALIKE and np.allclose(rim, radius, rtol=_ALIKE / 10, atol=0):
            side = np.cross(down, axis)
            side /= np.linalg.norm(side)
            frame = np.array([side, np.cross(axis, side), axis])
            return AnalyticShape("cylinder", (radius, half), centre, frame)
        return None
    on_sphere = np.allclose(np.linalg.norm(arms, axis=1), radius, rtol=_ALIKE / 10, atol=0)
    if on_sphere and component.volume > _FULL * 4 / 3 * math.pi * radius**3:
        return AnalyticShape("sphere", (radius, 0), centre, np.eye(3))
    return None


def rocker(component: MeshComponent, down: Floats) -> AnalyticShape | None:
    """An ellipsoid within a smooth surface, with its curvature at its lowest point.

    The surface's mesh stands on a corner there, and would rock onto a facet.
    """
    points = component.hulls[0].points
    if len(points) < 2 * _FITTED or not component.volume:
        return None
    frame = np.vstack((np.linalg.svd(down[None])[2][1:], -down))
    lowest = points[(points @ down).argmax()]
    own = (points - lowest) @ frame.T
    x, y, heights = own[np.argsort(own[:, 2])[:_FITTED]].T
    terms = np.column_stack((x * x / 2, x * y, y * y / 2, x, y, np.ones(_FITTED)))
    fit, _, rank, _ = np.linalg.lstsq(terms, heights)
    bending = fit[[[0, 1], [1, 2]]]
    curvatures, headings = np.linalg.eigh(bending)
    is_smooth = np.abs(terms @ fit - heights).max() < _MISFIT * heights.max()
    if rank < len(fit) or not is_smooth or curvatures[0] <= 0:
        return None
    apex = np.linalg.solve(bending, -fit[3:5])
    reach = np.abs((np.column_stack((x, y)) - apex) @ headings).max(axis=0)
    depth = min(float((curvatures * reach**2).min()), own[:, 2].max() / 2)
    centre = np.array([*apex, fit[5] + fit[3:5] @ apex / 2 + depth]) @ frame + lowest
    across = headings.T @ frame[:2]
    axes = np.vstack((across, np.cross(*across)))
    return AnalyticShape("ellipsoid", (*np.sqrt(depth / curvatures), depth), centre, axes)


def _frame(matrix: Floats, axis: int) -> tuple[Floats, Floats] | None:
    """Scales and right-handed unit axes, with `axis` last. None if sheared or flattened."""
    rows = np.roll(matrix[:3, :3], 2 - axis, axis=0)
    scales = np.linalg.norm(rows, axis=1)
    if not scales.all():
        return None
    axes = rows / scales[:, None]
    if np.abs(axes @ axes.T - np.eye(3)).max() > MATRIX_ROUNDING:
        return None
    axes[0] *= np.sign(np.linalg.det(axes))
    return scales, axes


def _analytic(form: Primitive, matrix: Floats) -> AnalyticShape | None:
    shape = form.implicit
    radius, frame = shape.radii[0], _frame(matrix, shape.axis)
    if frame is None or not shape.curved or radius != shape.radii[1] or not radius:
        return None
    (scales, axes), centre = frame, transform(form.centre[None], matrix)[0]
    is_round, is_even = np.isclose(scales[0], scales[1:], rtol=MATRIX_ROUNDING, atol=0)
    size = radius * scales[0], shape.height / 2 * scales[2]
    if shape.kind == "cylinder":
        return AnalyticShape("cylinder", size, centre, axes) if is_round and shape.height else None
    if is_round and is_even:
        return AnalyticShape("capsule" if shape.height else "sphere", size, centre, axes)
    radii = tuple(radius * scales)
    return None if shape.height else AnalyticShape("ellipsoid", radii, centre, axes)
