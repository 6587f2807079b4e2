"""A camera and its picture: world frame, metres; pixels from the top left corner."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from sceneproof.geometry.arrays import Floats

Size = tuple[int, int]
"""Width and height in pixels."""
DEFAULT_SIZE: Size = (1280, 720)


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
        return (
            (self.window[3] - self.window[2]) / self.size[1] * (1 if self.orthographic else depth)
        )

    def cropped(self, x: int, y: int, width: int, height: int) -> Camera:
        """The camera that draws just those pixels of this one's picture."""
        left, right, bottom, top = self.window
        across, down = (right - left) / self.size[0], (top - bottom) / self.size[1]
        left, top = left + x * across, top - y * down
        window = (left, left + width * across, top - height * down, top)
        return replace(self, window=window, size=(width, height))


def axes_along(forward: Floats, up: Floats) -> Floats:
    """Looking straight up or down, the scene's front is at the picture's top or bottom."""
    forward = forward / np.linalg.norm(forward)
    right = np.cross(forward, up)
    if np.linalg.norm(right) < 1e-9:
        right = np.eye(3)[1 if abs(forward[0]) > 0.9 else 0]
    right = right / np.linalg.norm(right)
    return np.array([right, np.cross(right, forward), forward])
