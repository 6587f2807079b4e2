"""How long a view is sure to stay as it is: who keeps their pose, and what may cross its lines."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sceneproof.checks.proof import axes_part
from sceneproof.collision.clashes import find_clashes
from sceneproof.collision.movement import (
    Invariance,
    seen_from,
    stays_within,
    swept_boxes,
    switches,
    travel,
)
from sceneproof.collision.query import PairQuery
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.boxes import box_of, corners, diagonal, joined, padded, transform, union
from sceneproof.geometry.motion.pose import STATIC, Chain, Pose
from sceneproof.geometry.motion.rotations import nearest_rotations
from sceneproof.geometry.motion.steps import embedded
from sceneproof.geometry.motion.timeline import ALWAYS, Span
from sceneproof.geometry.tolerances import COPLANAR, FAR, SLACK, TINY
from sceneproof.geometry.topology import area_vectors
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.placement import boxes_of, surface_of
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import PolygonMesh, Polygons, Surface

if TYPE_CHECKING:
    from sceneproof.render.camera import Camera

_THINNEST = 1e-4
"""Metres: a flat subject's sight lines reach this far past it, to meet what enters its plane."""
_HEXAHEDRON = Polygons(
    np.full(6, 4),
    np.array([0, 1, 3, 2, 4, 6, 7, 5, 0, 4, 5, 1, 2, 3, 7, 6, 0, 2, 6, 4, 1, 5, 7, 3]),
)
"""Over points in the order of a box's `corners`."""


class SightLines:
    """From a camera to a subject, as they are at `subject.time`. Every span starts then."""

    def __init__(
        self,
        subject: Subject,
        camera: Camera,
        viewer: Node | None,
        framed: list[Part],
        scenery: list[Part],
    ) -> None:
        """A view from a direction has no `viewer`, and is fitted to `framed`.

        `subject` has all its parts, shown or not, and `scenery` is all that is ever drawn.
        """
        self._subject, self._camera, self._viewer, self._framed = subject, camera, viewer, framed
        self._time, self._shown = subject.time, subject.parts_at(subject.time)
        own = set(subject.parts)
        self.others = [part for part in scenery if part not in own]

    @cached_property
    def _box(self) -> Floats:
        return union(boxes_of(self._shown, self._time))

    @cached_property
    def _carrier(self) -> Chain:
        return self._shown[0].pose.chain

    def is_steady(self, span: Span, invariance: Invariance | None = None) -> bool:
        """Whether the subject keeps its place in the picture."""
        parts = self._with_axes(self._subject.parts)
        if self._viewer is None:
            parts += self._framed
        else:
            reach = float(lengths(corners(self._box) - self._camera.position).max())
            parts.append(axes_part(self._viewer, self._time, self._camera.position, reach))
        shared: Invariance = invariance or ("rigid" if self._viewer else "translation")
        return stays_within(parts, span, COPLANAR, shared, self._subject.up_axis)

    def _with_axes(self, parts: list[Part]) -> list[Part]:
        """A ball that spins takes the same space, but shows another side."""
        chains = {part.pose.chain: part for part in reversed(self._shown)}.values()
        centre, size = self._box.mean(axis=0), diagonal(self._box)
        return [*(axes_part(each, self._time, centre, size) for each in chains)][::-1] + parts

    def moving_past(self, span: Span) -> list[Part]:
        """The other parts that may not keep their place against a subject that `is_steady`."""
        carrier = self._carrier
        return [
            part
            for part in self.others
            if part.pose.chain is not carrier or part.shape.deforms or switches([part], span)
        ]

    def keeps_place(self, other: Part, span: Span) -> bool:
        """Whether another part keeps its pose against a subject that `is_steady`."""
        box = union(boxes_of([other], self._time))
        axes = axes_part(other, self._time, box.mean(axis=0), diagonal(box))
        parts = [*self._with_axes(self._shown), axes, other]
        return stays_within(parts, span, COPLANAR, "rigid" if self._viewer else "translation")

    def crossed_by(self, parts: list[Part], span: Span) -> Iterable[Part]:
        """Those that may come between the camera and a subject that `is_steady`."""
        return self._crossing(self._volume(self._carrier, None, parts, span), parts, span)

    def stays_clear(self, span: Span) -> bool:
        """Whether all of the subject stays in frame with nothing before it, however it moves."""
        viewer, parts = self._viewer, self._subject.parts
        if switches(parts, span) or (viewer and viewer.pose.moves and self._camera.orthographic):
            return False
        if viewer is None:
            is_framed = set(parts) <= set(self._framed)
        else:
            in_view = swept_boxes(seen_from(viewer.pose.chain, parts, span), span)
            is_framed = _is_in_frame(
                corners(in_view[(in_view[:, 0] <= in_view[:, 1]).all(axis=1)]), self._camera
            )
        if not is_framed:
            return False
        # Lines that the subject carries along fit it more closely than the box that it sweeps.
        is_rigid = stays_within(self._with_axes(parts), span, COPLANAR, "rigid")
        is_carried = is_rigid and not self._camera.orthographic
        chain, swept = (self._carrier, None) if is_carried else (STATIC, swept_boxes(parts, span))
        volume = self._volume(chain, None if swept is None else union(swept), self.others, span)
        return not any(True for _ in self._crossing(volume, self.others, span))

    def least_pixels(self, opaque: list[Part], span: Span) -> float:
        """A lower bound on the area of its silhouette, from the triangle that shows the most."""
        camera, swept = self._camera, union(swept_boxes(self._subject.parts, span))
        eye, best = self._eye_box(STATIC, span), 0.0
        farthest = diagonal(joined(swept, eye))
        pixel = camera.pixel_at(farthest)
        if self._viewer is None:  # The picture is fitted anew at each moment.
            pixel = max(
                pixel, 2 * diagonal(union(swept_boxes(self._framed, span))) / camera.size[1]
            )
        for part in opaque:
            mesh, points = surface_of(part, self._time, np.inf)
            faces = points[mesh.triangles]
            areas, turn = area_vectors(faces) / 2, np.zeros(len(faces))
            lines = np.broadcast_to(camera.axes[2], areas.shape)
            if not camera.orthographic:
                lines = faces.mean(axis=1) - camera.position
                shift = travel([part], span, FAR) + diagonal(eye)
                turn = 2 * shift / np.maximum(lengths(lines), TINY)
                lines = lines / np.maximum(lengths(lines), TINY)[:, None]
            moved = travel([part], span, FAR, "translation")
            around = lengths(faces - faces[:, [1, 2, 0]]).sum(axis=1)
            lost = turn * lengths(areas) + moved * (around + 2 * moved)
            best = max(best, float((np.abs(np.vecdot(areas, lines)) - lost).max()))
        return best / pixel**2

    def _eye_box(self, chain: Chain, span: Span) -> Floats:
        """Holds the camera throughout, as it moves against the chain."""
        place = self._camera.position
        if self._viewer is None:
            return np.array([place, place])
        eye = axes_part(self._viewer, self._time, place, SLACK)
        return np.asarray(swept_boxes(seen_from(chain, [eye], span), span)[0])

    def _volume(
        self, chain: Chain, box: Floats | None, parts: list[Part], span: Span
    ) -> list[Part]:
        """Convex solids that hold the lines to a world box, or else to the subject's own box."""
        turn = np.eye(3)
        if box is None:
            turn = nearest_rotations(self._shown[0].pose.at(self._time)[:3, :3], proper=True)
            box = union(boxes_of(self._shown, self._time, embedded(turn.T)))
        box = box + np.outer([-_THINNEST, _THINNEST], box[1] - box[0] < _THINNEST)
        if self._camera.orthographic:
            everything = union(swept_boxes([*parts, *self._subject.parts], span))
            eye = box - self._camera.axes[2] @ turn.T * min(diagonal(everything), FAR)
        else:
            eye = padded(box_of(corners(self._eye_box(chain, span)) @ turn.T), _THINNEST)
        solids = [corners(eye)]
        # On its way to the eye, the box leaves behind what its inward-moving sides sweep.
        for side, axis in np.argwhere((eye - box) * [[1], [-1]] > SLACK):
            on_side = corners(np.array([[0] * 3, [1] * 3]))[:, axis] == side
            ends = [corners(box)[on_side], corners(eye)[on_side]]
            # Faces that were wound inwards would make it a room.
            solids.append(np.concatenate(ends if side == axis % 2 else ends[::-1]))
        undone = np.asarray(np.linalg.pinv(chain.at(self._time)), np.float64)
        pose, owner = Pose(undone, chain), self._subject
        shapes = (PolygonMesh(_HEXAHEDRON, transform(each, embedded(turn))) for each in solids)
        return [Part(owner.path, owner.prim, shape, pose, ALWAYS) for shape in shapes]

    def _crossing(self, volume: list[Part], parts: list[Part], span: Span) -> Iterable[Part]:
        if not all(
            np.abs(each.shape.at(0).box).max() < FAR / 2
            for each in volume
            if isinstance(each.shape, Surface)
        ):
            return parts
        query = PairQuery([[each] for each in volume], [[each] for each in parts], span)
        return (parts[clash.target] for clash in find_clashes(query, SLACK))


def _is_in_frame(points: Floats, camera: Camera) -> bool:
    x, y, depth = camera.project(points.reshape(-1, 3)).T
    inside = (x >= 0) & (x <= camera.size[0]) & (y >= 0) & (y <= camera.size[1])
    return bool((inside & (depth >= camera.near) & (depth <= camera.far)).all())
