"""How much of some parts' silhouette a camera sees, and what hides the rest.

The silhouette is what the parts would cover by themselves, if the picture had no edges. Each part's
own rectangle is sampled, so that a small or thin part is measured as well as a large one.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from pxr import UsdGeom

from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.geometry.boxes import box_of, corners, padded, transform
from sceneproof.geometry.tolerances import COARSEST_WELD_SHARE, FLOAT64_SHARE, TINY
from sceneproof.render.camera import Camera
from sceneproof.render.kernels.surfaces import OPACITY
from sceneproof.render.kernels.tracing import BIAS
from sceneproof.render.renderer import RenderScene
from sceneproof.scene.layout import Part
from sceneproof.scene.reading.signals import rows

_STEPS = 1.2207440846057596 ** -np.arange(1.0, 4.0)
"""The R3 low-discrepancy sequence: the fractions of their multiples fill a cube evenly."""
_MOST_ROUNDS = 30
_POSITION_ROUNDING = 1e-7
"""Of a single-precision vertex, as a share of its distance from its own origin."""
_STEEPEST = 10.0
"""Further off the axis than this slope, areas in the picture's plane grow without bound."""
CLEAREST = 0.98
"""A surface that lets more light through is no part of a silhouette."""


@dataclass
class Sight:
    """Shares of the silhouette. The first three and those of `hidden_by` add up to 1."""

    seen: float = 0.0
    out_of_frame: float = 0.0
    clipped: float = 0.0
    """By the camera's near or far plane."""
    hidden_by: dict[Part, float] = field(default_factory=dict)
    """Largest first."""
    through: dict[Part, float] = field(default_factory=dict)
    """Of `seen`: what lies behind something that lets most of the light pass."""
    coincident: dict[Part, float] = field(default_factory=dict)
    """Of `seen`: what shares its plane with another part, so that a renderer may draw either."""
    perhaps_behind: dict[Part, float] = field(default_factory=dict)
    """Of `seen`: what lies behind the box of something that is not drawn."""
    perhaps_through: dict[Part, float] = field(default_factory=dict)
    """Of `hidden_by`: those whose opacity could not be read."""
    pixels: float = 0.0
    """The area of the whole silhouette, in or out of frame."""
    samples: int = 0
    """Rays that met the silhouette. None did if it is edge-on or wholly transparent."""
    place: Floats | None = None
    """A point that is not seen."""

    @property
    def error(self) -> float:
        """The standard error of `seen`."""
        return float(np.sqrt(self.seen * (1 - self.seen) / max(self.samples, 1)))


def sight(
    snapshot: RenderScene,
    camera: Camera,
    parts: Iterable[Part],
    samples: int = 40_000,
    ignore: Iterable[Part] = (),
) -> Sight:
    """Glass and cut-outs hide what is behind them only if they stop half of its light.

    The parts in `ignore` hide nothing.
    """
    own = snapshot.mask(parts)
    others = ~own & ~snapshot.mask(ignore)
    if not own.any():
        return Sight()
    origins, directions, distances, met, area = _silhouette(snapshot, camera, own, samples)
    if not len(distances):
        return Sight()
    points = origins + directions * distances[:, None]
    x, y, _ = camera.project(points).T
    framed = (x >= 0) & (x <= camera.size[0]) & (y >= 0) & (y <= camera.size[1])
    total, rays = len(points), (origins[framed], directions[framed])
    rates = rays[1] @ camera.axes[2]
    near, far = camera.near / rates, camera.far / rates
    distances, met = distances[framed], met[framed]
    unclipped = (distances >= near) & (distances <= far)
    # Far enough to meet a face in the same plane, whose distance has a bias of its own.
    reaches = np.abs(snapshot.corners - snapshot.matrices[:, 3:, :3]).max(axis=(1, 2))
    sizes = np.ptp(snapshot.corners, axis=1).max(axis=1)
    rounding = np.minimum(_POSITION_ROUNDING * reaches, COARSEST_WELD_SHARE * sizes)[met]
    rounding += FLOAT64_SHARE * np.abs(points[framed]).max(axis=1, initial=0)
    margin = 2 * snapshot.placements[met, BIAS] + rounding
    reach = distances + margin + snapshot.placements[:, BIAS].max()
    blocked = snapshot.cast(*rays, near, reach, among=others)
    hidden = unclipped & (blocked.distances < distances - margin)
    seen = unclipped & ~hidden
    tied = seen & (blocked.distances <= distances + margin)
    behind_glass = np.flatnonzero(seen & ~tied & (blocked.light < CLEAREST))
    some = rays[0][behind_glass], rays[1][behind_glass], near[behind_glass], distances[behind_glass]
    glass = snapshot.cast(*some, among=others, least=CLEAREST).parts

    def shares(numbers: Ints) -> dict[Part, float]:
        counts = Counter(numbers[numbers >= 0].tolist()).most_common()
        return {snapshot.parts[number]: count / total for number, count in counts}

    hidden_by = shares(blocked.parts[hidden])
    unseen = np.vstack((points[~framed], points[framed][~seen]))
    middle = np.linalg.norm(unseen - unseen.mean(axis=0), axis=1).argmin() if len(unseen) else None
    lines = rays[0][seen], rays[1][seen], near[seen], distances[seen] - margin[seen]
    boxes = {part: _box_of_undrawn(snapshot, part) for part in snapshot.undrawn}
    behind = {part: _crossing(box, *lines) / total for part, box in boxes.items()}
    return Sight(
        seen=int(seen.sum()) / total,
        out_of_frame=int((~framed).sum()) / total,
        clipped=int((~unclipped).sum()) / total,
        hidden_by=hidden_by,
        through=shares(glass),
        coincident=shares(blocked.parts[tied]),
        perhaps_behind={part: share for part, share in behind.items() if share},
        perhaps_through={
            part: share
            for part, share in hidden_by.items()
            if any(each.channel == OPACITY for each in snapshot.bindings_of(part).fallbacks)
        },
        pixels=area / camera.pixel_at(1.0) ** 2,
        samples=total,
        place=None if middle is None else unseen[middle],
    )


def _silhouette(
    snapshot: RenderScene, camera: Camera, own: Flags, samples: int
) -> tuple[Floats, Floats, Floats, Ints, float]:
    """Rays spread evenly over it: their origins, directions, distances and the parts met.

    The last value is its area, in the units of the camera's window.
    """
    numbers = np.flatnonzero(own)
    local = camera.local(snapshot.corners[numbers])
    flat = camera.orthographic or bool((np.abs(local[..., :2]) < _STEEPEST * local[..., 2:]).all())
    if flat:
        rectangles = local[..., :2] / (1 if camera.orthographic else local[..., 2:])
        low, high = rectangles.min(axis=1), rectangles.max(axis=1)
    else:
        low, high = _angular_bounds(local)
    areas = (high - low).prod(axis=1)
    found: list[tuple[Floats, Floats, Floats, Ints]] = []
    for round_ in range(_MOST_ROUNDS if areas.sum() > 0 else 0):
        spread = (0.5 + np.arange(round_ * samples, (round_ + 1) * samples)[:, None] * _STEPS) % 1
        chosen = np.searchsorted(np.cumsum(areas)[:-1], spread[:, 2] * areas.sum(), side="right")
        x, y = (low[chosen] + spread[:, :2] * (high - low)[chosen]).T
        if flat:
            offsets = np.column_stack((x, y, np.full(samples, not camera.orthographic)))
        else:
            across = np.sqrt(np.maximum(1 - y * y, 0))
            offsets = np.column_stack((across * np.sin(x), y, across * np.cos(x)))
        offsets = offsets @ camera.axes
        if camera.orthographic:
            rays, near = (camera.position + offsets, camera.axes[2]), -np.inf
        else:
            rays, near = (camera.position, offsets), 0.0
        origins, directions = np.broadcast_arrays(*rays)
        hits = snapshot.cast(origins, directions, near, among=own, least=CLEAREST)
        # Rectangles overlap, so a ray counts only for the part that it was aimed at.
        kept = hits.parts == numbers[chosen]
        found.append((origins[kept], directions[kept], hits.distances[kept], hits.parts[kept]))
        if sum(len(each[2]) for each in found) >= samples / 2:
            break
    empty = np.empty((0, 3)), np.empty((0, 3)), np.empty(0), np.empty(0, np.int32)
    origins, directions, distances, met = map(np.concatenate, zip(empty, *found, strict=True))
    area = float(areas.sum()) * len(met) / (samples * len(found) or 1)
    return origins, directions, distances, met, area


def _angular_bounds(local: Floats) -> tuple[Floats, Floats]:
    """Around each box, a range of bearing and of the sine of elevation. Areas are solid angles."""
    centres = local.mean(axis=1)
    radii = np.linalg.norm(local - centres[:, None], axis=2).max(axis=1)
    distances = np.maximum(np.linalg.norm(centres, axis=1), TINY)
    cone = np.where(radii < distances, np.arcsin(np.minimum(radii, distances) / distances), np.pi)
    rise, bearing = np.arcsin(centres[:, 1] / distances), np.arctan2(centres[:, 0], centres[:, 2])
    spans_a_pole = np.abs(rise) + cone >= np.pi / 2
    wide = np.where(spans_a_pole, np.pi, np.arcsin(np.clip(np.sin(cone) / np.cos(rise), 0, 1)))
    bottom, top = np.sin(np.clip((rise - cone, rise + cone), -np.pi / 2, np.pi / 2))
    return np.column_stack((bearing - wide, bottom)), np.column_stack((bearing + wide, top))


def _crossing(
    box: Floats | None, origins: Floats, directions: Floats, near: Floats, far: Floats
) -> int:
    """How many of the rays cross the box of a part that is not drawn. All, if it has none."""
    if box is None:
        return len(origins)
    ends = (box[:, None] - origins) / np.where(directions == 0, 1e-200, directions)
    enter, leave = ends.min(axis=0).max(axis=1), ends.max(axis=0).min(axis=1)
    return int((np.maximum(enter, near) <= np.minimum(leave, far)).sum())


def _box_of_undrawn(snapshot: RenderScene, part: Part) -> Floats | None:
    code = snapshot.scene.clock.code(snapshot.time)

    def value(name: str) -> object:
        return attribute.Get(code) if (attribute := part.prim.GetAttribute(name)) else None

    points = rows(value("points" if part.prim.IsA(UsdGeom.PointBased) else "extent"), 3)
    if points is None or not len(points):
        return None
    widths = np.asarray(value("primvars:widths") or value("widths") or 0.0)
    pad = float(widths.max()) / 2 if widths.dtype.kind == "f" else 0.0
    with np.errstate(invalid="ignore"):
        own = padded(box_of(points), pad)
        box = box_of(transform(corners(own), part.pose.at(snapshot.time)))
    return box if np.isfinite(box).all() else None
