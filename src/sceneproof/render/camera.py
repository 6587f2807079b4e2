"""A camera and its picture: world frame, metres; pixels from the top left corner."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_of, corners
from sceneproof.geometry.tolerances import ROUNDOFF

Size = tuple[int, int]
"""Width and height in pixels."""
DEFAULT_SIZE: Size = (1280, 720)
FIELD_OF_VIEW = 30.0
"""Degrees across the shorter side of a picture that is framed automatically."""


@dataclass(frozen=True, eq=False)
class Camera:
    position: Floats
    axes: Floats
    """Rows: the picture's right and up, and the direction of view."""
    window: tuple[float, float, float, float]
    """Left, right, bottom and top: in metres if orthographic, else at a depth of 1."""
    size: Size = DEFAULT_SIZE
    orthographic: bool = False
    near: float = 0.0
    far: float = np.inf

    @classmethod
    def looking(
        cls,
        position: ArrayLike,
        target: ArrayLike,
        up: ArrayLike,
        size: Size = DEFAULT_SIZE,
        field: float = 35.0,
    ) -> Camera:
        """In perspective. `field` is the angle from the bottom of the picture to its top."""
        place = np.asarray(position, dtype=np.float64)
        top = float(np.tan(np.radians(field / 2)))
        side = top * size[0] / size[1]
        axes = axes_along(np.asarray(target) - place, np.asarray(up, dtype=np.float64))
        return cls(place, axes, (-side, side, -top, top), size)

    def local(self, points: ArrayLike) -> Floats:
        """(..., 3): to the right, up, and depth."""
        return (np.asarray(points, dtype=np.float64) - self.position) @ self.axes.T

    def project(self, points: ArrayLike) -> Floats:
        """(..., 3): x and y in pixels, and depth. What is behind the camera has NaN for x and y."""
        x, y, depth = np.moveaxis(self.local(points), -1, 0)
        if not self.orthographic:
            ahead = np.where(depth > 0, depth, np.nan)
            x, y = x / ahead, y / ahead
        left, right, bottom, top = self.window
        x, y = (x - left) / (right - left), (top - y) / (top - bottom)
        return np.stack([x * self.size[0], y * self.size[1], depth], axis=-1)

    def project_segment(self, start: ArrayLike, end: ArrayLike) -> Floats | None:
        """(2, 2): the pixels at the ends of the part of a segment that is in the picture."""
        points = np.array([start, end], dtype=np.float64)
        x, y, depth = self.local(points).T
        scale = np.ones(2) if self.orthographic else depth
        left, right, bottom, top = (side * scale for side in self.window)
        first, last = 0.0, 1.0
        for a, b in (x - left, right - x, y - bottom, top - y, scale - ROUNDOFF):
            if not (a >= 0 or b >= 0):
                return None
            first = max(first, a / (a - b)) if a < 0 else first
            last = min(last, a / (a - b)) if b < 0 else last
        ends = self.project(points[0] + np.outer((first, last), points[1] - points[0]))[:, :2]
        return ends if first <= last and np.isfinite(ends).all() else None

    def rays(self, pixels: ArrayLike) -> tuple[Floats, Floats]:
        """Origins and directions through (..., 2) places. A distance along one is a depth."""
        x, y = np.moveaxis(np.asarray(pixels, dtype=np.float64) / self.size, -1, 0)
        left, right, bottom, top = self.window
        across, up = left + x * (right - left), top - y * (top - bottom)
        offsets = across[..., None] * self.axes[0] + up[..., None] * self.axes[1]
        if self.orthographic:
            return self.position + offsets, np.broadcast_to(self.axes[2], offsets.shape)
        return np.broadcast_to(self.position, offsets.shape), self.axes[2] + offsets

    def pixel_at(self, depth: float) -> float:
        """The height of a pixel in metres."""
        _, _, bottom, top = self.window
        return (top - bottom) / self.size[1] * (1 if self.orthographic else depth)

    def cropped(self, x: int, y: int, width: int, height: int) -> Camera:
        """The camera that draws just those pixels of this one's picture."""
        left, right, bottom, top = self.window
        across, down = (right - left) / self.size[0], (top - bottom) / self.size[1]
        left, top = left + x * across, top - y * down
        window = (left, left + width * across, top - height * down, top)
        return replace(self, window=window, size=(width, height))


def axes_along(forward: Floats, up: Floats) -> Floats:
    """A camera's right, up and forward. Looking along `up`, its right is along X if it can be."""
    forward = forward / np.linalg.norm(forward)
    right = np.cross(forward, up)
    if np.linalg.norm(right) < ROUNDOFF:
        right = np.eye(3)[1 if abs(forward[0]) > 0.9 else 0]
    right = right / np.linalg.norm(right)
    return np.array([right, np.cross(right, forward), forward])


def framed(
    points: Floats, axes: Floats, bounds: Floats, size: Size, orthographic: bool, fill: float
) -> Camera:
    """The points span `fill` of the picture. An orthographic camera stands outside `bounds`."""
    centre = box_of(points).mean(axis=0)
    local = (points - centre) @ axes.T
    low, high = box_of(local)
    reach = float(np.linalg.norm(high - low)) or 1e-3 * float(np.ptp(bounds)) or 1.0
    shape = np.array(size) / min(size)
    if orthographic:
        x, y = shape * max(((high - low)[:2] / shape).max(), reach * 1e-3) / (2 * fill)
        start = min(((corners(bounds) - centre) @ axes[2]).min(), low[2]) - reach
        position = centre + np.append((low + high)[:2] / 2, start) @ axes
        return Camera(position, axes, (-x, x, -y, y), size, orthographic=True)
    x, y = slopes = shape * np.tan(np.radians(FIELD_OF_VIEW / 2))
    # Each pair of the frustum's sides is slid in until both touch a point.
    allowed = local[:, 2:] * slopes * fill
    upper, lower = (local[:, :2] - allowed).max(axis=0), (local[:, :2] + allowed).min(axis=0)
    back = max(((upper - lower) / (2 * slopes * fill)).max(), 0.25 * reach - low[2])
    middle, depths = (upper + lower) / 2, local[:, 2:] + back
    for _ in range(3):  # Centre the points between the pair that has room to spare.
        seen = (local[:, :2] - middle) / depths
        nearest = np.minimum(depths[seen.argmin(axis=0), 0], depths[seen.argmax(axis=0), 0])
        middle = middle + (seen.min(axis=0) + seen.max(axis=0)) / 2 * nearest
    position = centre + np.append(middle, -back) @ axes
    return Camera(position, axes, (-x, x, -y, y), size)
