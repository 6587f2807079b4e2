"""A composed stage, with its units, clock and layout."""

from __future__ import annotations

import math
from functools import cached_property

from pxr import Usd, UsdGeom

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import union
from sceneproof.scene.bundle import Bundle
from sceneproof.scene.clock import Clock, may_be_animated, read_clock
from sceneproof.scene.layout import Layout, Part, read_layout
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.shapes import Surface


class Scene:
    """Everything is read when first asked for, and once."""

    def __init__(self, bundle: Bundle, stage: Usd.Stage) -> None:
        self.bundle, self.stage = bundle, stage
        unit = UsdGeom.GetStageMetersPerUnit(stage)
        self.meters_per_unit: float = unit if math.isfinite(unit) and unit > 0 else 0.01
        self.up: int = 2 if UsdGeom.GetStageUpAxis(stage) == "Z" else 1
        """The index of the up axis."""
        self.revealed: dict[Part, Part] = {}
        """Hidden parts as `hidden: include` sees them."""

    @cached_property
    def clock(self) -> Clock:
        animated = any(map(may_be_animated, self.bundle.layers))
        return read_clock(self.stage, animated)

    @cached_property
    def layout(self) -> Layout:
        return read_layout(self.stage, self.clock, self.meters_per_unit)

    @cached_property
    def visible_parts(self) -> list[Part]:
        """The gprims shown at time 0, instances counted."""
        return [part for part in self.layout.parts if part.shown.at(0.0)]

    @cached_property
    def bounds(self) -> Floats | None:
        """The box around all that can be measured at time 0."""
        parts = [part for part in self.visible_parts if isinstance(part.shape, Surface)]
        return union(boxes_of(parts, 0.0)) if parts else None
