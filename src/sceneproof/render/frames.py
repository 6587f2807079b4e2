"""Rendering a snapshot through a camera."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.render.camera import Camera
from sceneproof.render.exposure import BACKDROP, Lighting, Quality, expose
from sceneproof.render.kernels import tracing
from sceneproof.render.kernels.jit import Array
from sceneproof.render.renderer import RenderScene
from sceneproof.scene.layout import Part

__all__ = ["Frame", "Quality", "render"]


@dataclass(frozen=True, eq=False)
class Frame:
    snapshot: RenderScene
    camera: Camera
    color: Array
    """(rows, columns, 3) bytes of sRGB."""
    ids: Ints
    """The nearest part at each pixel's centre, as an index into the snapshot's; -1 for none."""
    depth: Floats
    """That part's distance along the direction of view; infinite for none."""
    solid_ids: Ints
    """The same as `ids`, but seeing through what lets more than half of the light pass."""

    @property
    def image(self) -> Image.Image:
        return Image.fromarray(self.color)

    def pixels_of(self, parts: Iterable[Part]) -> Flags:
        """Where these parts are seen, directly or through glass."""
        mask = np.append(self.snapshot.mask(parts), False)
        seen: Flags = mask[self.ids] | mask[self.solid_ids]
        return seen


def render(
    snapshot: RenderScene,
    camera: Camera,
    *,
    ghost: Iterable[Part] = (),
    hide: Iterable[Part] = (),
    quality: Quality = "normal",
    ground: bool | float = True,
    backdrop: tuple[float, float, float] = BACKDROP,
) -> Frame:
    """Ghosts are a faint veil, and in no buffer but the colour.

    The ground only takes shadows. It lies at the lowest point, unless its height is given.
    """
    roles = snapshot.roles.copy()
    roles[snapshot.mask(ghost)] = tracing.GHOST
    roles[snapshot.mask(hide)] = 0
    level = None if ground is False else snapshot.ground if ground is True else ground
    studio = Lighting(snapshot.scene.up, level, backdrop)
    return Frame(snapshot, camera, *expose(snapshot, camera, roles, studio, quality))
