"""From a subject, a size of shot and an angle to a camera."""

from __future__ import annotations

from collections.abc import Sequence
from typing import get_args

import numpy as np

from sceneproof.builder.edit.setting import FILM
from sceneproof.builder.edit.solids import heading
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_of
from sceneproof.render.camera import Camera, Size, axes_along
from sceneproof.render.renderer import RenderScene
from sceneproof.render.views import in_stage_axes, outline
from sceneproof.scene.layout import Part
from sceneproof.storyboard.verbs import Angle, Shot, ShotSize, Side

SIZE: Size = (1280, 720)
_SIZES: dict[ShotSize, tuple[float, float, float]] = {
    "extreme_wide": (0.16, 1.0, 0.16),
    "wide": (0.45, 1.0, 0.45),
    "full": (0.84, 1.0, 0.7),
    "medium": (0.92, 0.5, 0.84),
    "close_up": (0.92, 0.26, 0.97),
    "extreme_close_up": (1.0, 0.14, 1.8),
}
"""The share of the frame that a figure fills, how much of its height that is, and the share that
any other thing fills."""
_RISES: dict[Angle, float] = {"eye": 6, "low": -18, "high": 35, "overhead": 89.9}
_LEAST_FIGURE, _SLENDER = 0.9, 1.3
_LOWEST = 0.03
"""The least height of the camera above the subject's foot, as a share of its distance."""


def camera_for(
    shot: Shot, snapshot: RenderScene, subjects: Sequence[list[Part]], yaw: float
) -> Camera:
    """`yaw` is where the subjects' front points."""
    up, outlines = snapshot.scene.up, [outline(snapshot, parts) for parts in subjects]
    fill, share, other_fill = _SIZES[shot.size]
    figures = [points for points in outlines if _is_figure(points, up)] if shot.subject else []
    foot = min(float(points[:, up].min()) for points in outlines)
    if figures:
        outlines = [_upper(it, up, share) if _is_figure(it, up) else it for it in outlines]
    elif shot.subject or shot.size != "full":
        fill = other_fill
    points = np.vstack(outlines)
    outwards = in_stage_axes(snapshot.scene, heading(yaw + 45 * get_args(Side).index(shot.side)))
    slopes = FILM / 2 / shot.lens * np.array([1, SIZE[1] / SIZE[0]])
    upwards = np.eye(3)[up]
    # From above a figure is small, and a camera that came in until it filled the frame is too near.
    least = _stand(points, axes_along(-outwards, upwards), slopes * fill)[1] if figures else 0.0
    # A low angle is flattened until the camera is above the ground.
    for rise in np.radians(np.arange(_RISES[shot.angle], 90, 2)):
        axes = axes_along(-np.cos(rise) * outwards - np.sin(rise) * upwards, upwards)
        position, distance = _stand(points, axes, slopes * fill)
        position -= max(least - distance, 0) * axes[2]
        if position[up] >= foot + _LOWEST * distance:
            break
    x, y = slopes.tolist()
    return Camera(position, axes, (-x, x, -y, y), SIZE)


def _is_figure(points: Floats, up: int) -> bool:
    size = np.ptp(points, axis=0)
    return bool(size[up] >= max(_LEAST_FIGURE, _SLENDER * np.delete(size, up).max()))


def _upper(points: Floats, up: int, share: float) -> Floats:
    """What is above the cut, and the cut beneath it."""
    cut = points[:, up].max() - share * np.ptp(points[:, up])
    above = points[points[:, up] >= cut]
    return np.vstack((above, np.where(np.arange(3) == up, cut, above)))


def _stand(points: Floats, axes: Floats, slopes: Floats) -> tuple[Floats, float]:
    """The nearest place from which the points are centred within those slopes, and its distance."""
    centre = box_of(points).mean(axis=0)
    local = (points - centre) @ axes.T
    allowed = local[:, 2:] * slopes
    upper, lower = (local[:, :2] - allowed).max(axis=0), (local[:, :2] + allowed).min(axis=0)
    clear = 0.1 * float(np.ptp(local, axis=0).max()) - local[:, 2].min()
    back = float(max(((upper - lower) / (2 * slopes)).max(), clear, 1e-3))
    middle, depths = (upper + lower) / 2, local[:, 2:] + back
    for _ in range(3):
        seen = (local[:, :2] - middle) / depths
        nearest = np.minimum(depths[seen.argmin(axis=0), 0], depths[seen.argmax(axis=0), 0])
        middle = middle + (seen.min(axis=0) + seen.max(axis=0)) / 2 * nearest
    return centre + np.append(middle, -back) @ axes, back
