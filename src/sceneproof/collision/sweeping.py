"""Parts in trial poses: what they would touch, and how far they could move. Z is up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sceneproof.collision.query import tessellation_error
from sceneproof.collision.snapshot import piece_of
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.boxes import box_gaps, box_of, transform
from sceneproof.geometry.distance import nearest
from sceneproof.geometry.overlap import overlaps
from sceneproof.geometry.sweep import drop
from sceneproof.geometry.tolerances import CONTACT_DEPTH, RESTING_GAP
from sceneproof.scene.shapes import Form

UP, DOWN = np.array([0.0, 0.0, 1.0]), np.array([0.0, 0.0, -1.0])
NEARLY_VERTICAL = 0.999
"""The cosine above which a direction has no heading worth trusting."""

_SUNK_SHARE = 0.25
"""A thing that is sunk in a cushion by this share of its height still rests on it."""


class RigidShape:
    """The triangles of parts that move as one, in a frame of their own."""

    def __init__(self, forms: Sequence[Form], matrices: Floats) -> None:
        """Each matrix takes a form into that frame."""
        error = tessellation_error(CONTACT_DEPTH)
        self.pieces = [piece_of(*each, error) for each in zip(forms, matrices, strict=True)]
        self.points = np.vstack([piece.points for piece in self.pieces])


class PosedShape:
    """A rigid shape under a matrix. Its trees are fitted only when a query needs them."""

    def __init__(self, shape: RigidShape, linear: Floats, center: Floats) -> None:
        """The shape is transformed by `linear`, and then its box is centred on `center`."""
        points = shape.points @ linear
        box = box_of(points)
        shift = center - box.mean(axis=0)
        self.shape, self.center = shape, center
        self.points: Floats = points + shift
        self.box: Floats = box + shift
        self.size: Floats = box[1] - box[0]
        self.bottom, self.top = float(self.box[0, 2]), float(self.box[1, 2])
        self.matrix = np.eye(4)
        self.matrix[:3, :3], self.matrix[3, :3] = linear, shift

    @cached_property
    def body(self) -> Body:
        return self.body_in(np.eye(3))

    def body_in(self, frame: Floats) -> Body:
        """In coordinates along the frame's columns."""
        return Body(
            Piece(piece.mesh, transform(piece.points, self.matrix) @ frame)
            for piece in self.shape.pieces
        )

    def span(self, direction: Floats) -> tuple[float, float]:
        """Its least and greatest coordinate along a direction."""
        along = self.points @ direction
        return float(along.min()), float(along.max())

    def width(self, direction: Floats) -> float:
        low, high = self.span(direction)
        return high - low

    def middle(self, direction: Floats) -> float:
        return sum(self.span(direction)) / 2


@dataclass(frozen=True)
class SweepHit:
    distance: float
    by: str
    """The name of what was hit."""


def touches(a: PosedShape, b: PosedShape) -> bool:
    near = bool(box_gaps(a.box, b.box) <= RESTING_GAP)
    return near and nearest(a.body, b.body, RESTING_GAP) is not None


def collides(a: PosedShape, b: PosedShape) -> bool:
    """By the least depth that `object_clashes` ever reports, so a pose that passes is clear."""
    shared = np.minimum(a.box[1], b.box[1]) - np.maximum(a.box[0], b.box[0])
    return bool(shared.min() > CONTACT_DEPTH) and overlaps(a.body, b.body, CONTACT_DEPTH)


def bears(lower: PosedShape, upper: PosedShape) -> bool:
    """Whether `upper` rests on `lower`."""
    if box_gaps(lower.box, upper.box) > RESTING_GAP or upper.bottom < lower.bottom - RESTING_GAP:
        return False
    fall = drop(upper.body, lower.body, 2, CONTACT_DEPTH)
    deepest = _SUNK_SHARE * upper.size[2] + CONTACT_DEPTH
    return fall is not None and -deepest <= fall.height <= RESTING_GAP


def first_hit(
    moving: PosedShape, direction: Floats, others: Mapping[str, PosedShape], end: SweepHit | None
) -> SweepHit | None:
    """What stops it first along a unit direction, or else `end`.

    What it is already in does not stop it.
    """
    falling = bool((direction == DOWN).all())
    frame = np.eye(3) if falling else _downward_frame(direction)
    box, ahead = box_of(moving.points @ frame), []
    for name, other in others.items():
        low, high = other.box if falling else box_of(other.points @ frame)
        if (low < box[1]).all() and (high[:2] > box[0, :2]).all():
            ahead.append((box[0, 2] - high[2], name))
    body, first = moving.body if falling or not ahead else moving.body_in(frame), end
    for least, name in sorted(ahead):
        if first is not None and least >= first.distance:
            break
        if collides(moving, other := others[name]):
            continue
        fall = drop(body, other.body if falling else other.body_in(frame), 2, CONTACT_DEPTH)
        if fall is not None and (first is None or fall.height < first.distance):
            first = SweepHit(fall.height, name)
    return first


def _downward_frame(direction: Floats) -> Floats:
    """Columns of a right-handed frame in which the direction is straight down."""
    side = np.cross(UP if abs(direction[2]) < NEARLY_VERTICAL else (0, 1, 0), direction)
    side /= np.linalg.norm(side)
    return np.column_stack((side, np.cross(-direction, side), -direction))
