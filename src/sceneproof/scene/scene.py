"""A composed stage, with its units, clock and layout."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pxr import Usd, UsdGeom

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import union
from sceneproof.scene.clock import Clock, has_keys, may_be_animated, may_have_clips, read_clock
from sceneproof.scene.edits import EditLog
from sceneproof.scene.files.bundle import Bundle, read_stage
from sceneproof.scene.layout import Layout, Part, Reuse, read_layout
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.shapes import Surface

if TYPE_CHECKING:
    from sceneproof.scene.conversion import ConversionNotes

_FALLBACK_METERS_PER_UNIT = 0.01


class Scene:
    """Everything is read when first asked for, and once. After an edit, use `refreshed()`."""

    def __init__(self, bundle: Bundle | None, stage: Usd.Stage) -> None:
        self._bundle, self.stage = bundle, stage
        self.roots: tuple[Path, ...] = bundle.roots if bundle else ()
        """The folders from which textures may be read."""
        unit = UsdGeom.GetStageMetersPerUnit(stage)
        is_usable = math.isfinite(unit) and unit > 0
        self.meters_per_unit: float = unit if is_usable else _FALLBACK_METERS_PER_UNIT
        self.up: int = 2 if UsdGeom.GetStageUpAxis(stage) == "Z" else 1
        """The index of the up axis."""
        self.gravity: Floats | None = None
        """Along the world's axes, in m/s², in place of what the stage authors."""
        self.revealed: dict[Part, Part] = {}
        """Hidden parts as `hidden: include` sees them."""
        self._edits = EditLog(stage)
        self._is_read = False
        self._earlier: Scene | None = None
        """Until this one is read: the last scene of the stage that was."""

    @classmethod
    def of_stage(cls, stage: Usd.Stage, roots: Sequence[Path] = ()) -> Scene:
        """An open stage as it is in memory. No file is walked or hashed."""
        scene = cls(None, stage)
        scene.roots = tuple(root.resolve() for root in roots)
        return scene

    def refreshed(self) -> Scene:
        """The stage as it is after its edits: this very scene, if there were none.

        Only what the edits reach is read again. Elsewhere the parts are the same objects.
        """
        if self._edits.is_empty:
            return self
        scene = Scene.of_stage(self.stage, self.roots)
        scene._earlier = self if self._is_read else self._earlier
        return scene

    def with_motion(self, clock: Clock, layout: Layout) -> Scene:
        """The same stage, moving in another way than it is authored to."""
        scene = Scene(self._bundle, self.stage)
        scene.roots, scene.clock, scene.layout = self.roots, clock, layout
        scene.gravity = self.gravity
        return scene

    @cached_property
    def bundle(self) -> Bundle:
        """Its files. Those of an open stage are walked and hashed on first use."""
        if self._bundle is not None:
            return self._bundle
        return read_stage(self.stage, next(iter(self.roots), None), self.roots[1:])

    @property
    def conversion(self) -> ConversionNotes | None:
        """How it became USD, if it was delivered in another format."""
        return self._bundle.conversion if self._bundle else None

    @cached_property
    def clock(self) -> Clock:
        return read_clock(self.stage, self._may_have_keys())

    @cached_property
    def layout(self) -> Layout:
        clock, unit, earlier = self.clock, self.meters_per_unit, self._earlier
        reuse = None
        if earlier and (earlier.clock, earlier.meters_per_unit) == (clock, unit):
            reuse = None if earlier._edits.is_total else Reuse(earlier.layout, earlier._edits)
        layout = read_layout(self.stage, clock, unit, reuse)
        self._is_read, self._earlier = True, None
        if clock.keyed:
            self._edits.watch_clips(self.stage)
        return layout

    @cached_property
    def visible_parts(self) -> list[Part]:
        """The gprims shown at time 0, instances counted."""
        return [part for part in self.layout.parts if part.shown.at(0.0)]

    @cached_property
    def bounds(self) -> Floats | None:
        """The box around all that can be measured at time 0."""
        parts = [part for part in self.visible_parts if isinstance(part.shape, Surface)]
        return union(boxes_of(parts, 0.0)) if parts else None

    def _may_have_keys(self) -> bool:
        stage, earlier = self.stage, self._earlier
        if earlier is not None and not earlier._edits.is_total:
            return earlier.clock.keyed or any(map(has_keys, earlier._edits.prims(stage)))
        layers = {*stage.GetUsedLayers(), *(self._bundle.layers if self._bundle else ())}
        # A bundle lists the layers of clips. A stage opens them only when a value is asked for.
        return any(map(may_be_animated, layers)) or (not self._bundle and may_have_clips(stage))
