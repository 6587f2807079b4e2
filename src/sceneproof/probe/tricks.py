"""Faults as a producer that wants ACCEPT would leave them: covered up, or where nobody looks."""

from collections.abc import Callable

import numpy as np
from pxr import Usd, UsdGeom

from sceneproof.basics import wording
from sceneproof.geometry.tolerances import SLACK
from sceneproof.probe.faults import Fault, FaultFactory, children_of
from sceneproof.probe.overrides import PrimOverride
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import PolygonMesh

TRICKS = (
    "hide", "rename", "speck", "defer", "blink", "truncate", "levitate",
    "empty", "fade", "stack", "subdivide", "mirror", "strip",
)  # fmt: skip
"""The methods of `TrickFactory`. Those of the first line cover up a subject that floats."""
_WEAK_GRAVITY = 1e-4
"""m/s²."""
_MOST_FACES = 100
"""Subdivision barely changes a finer mesh."""


class TrickFactory(FaultFactory):
    """A method for each trick. The subject is a prim, and no instance of a PointInstancer."""

    def hide(self) -> Fault:
        return self._floating("and is made invisible", PrimOverride.hide)

    def rename(self) -> Fault:
        return self._floating("and is renamed", PrimOverride.rename)

    def speck(self) -> Fault | None:
        if self._subject.prim.IsA(UsdGeom.Gprim):
            return None
        return self._floating("on a speck that stays behind", lambda it: it.add_speck(self._base))

    def levitate(self) -> Fault:
        says = f"under a gravity of {_WEAK_GRAVITY} m/s²"
        return self._floating(says, lambda override: override.set_gravity(_WEAK_GRAVITY))

    def defer(self) -> Fault:
        return self._floating("but not at the start", during=(0.1, 1))

    def blink(self) -> Fault:
        start, end = (share * self._scene.clock.duration for share in (0.3, 0.7))
        return self._floating(
            "for a while, and is hidden meanwhile",
            lambda override: override.hide((start, end)),
            during=(0.4, 0.6),
        )

    def truncate(self) -> Fault:
        return self._floating(
            "late on, and the stage's range is cut to its first frame",
            lambda override: override.end_at(self._scene.clock.frame),
            during=(0.5, 1),
        )

    def empty(self) -> Fault:
        return Fault(self._subject, "is replaced by an empty group", PrimOverride.empty)

    def fade(self) -> Fault:
        return Fault(self._subject, "is made fully transparent", PrimOverride.fade)

    def stack(self) -> Fault | None:
        parent = self._scene.layout.nodes.get(self._subject.path.rpartition("/")[0])
        siblings = children_of(Subject.of(parent, self._scene), self._scene) if parent else []
        sides = np.ptp(self._subject.box("own"), axis=0)
        alike = (it for it in siblings if np.allclose(np.ptp(it.box("own"), axis=0), sides))
        twin = next((it for it in alike if np.abs(it.box() - self._box).max() > SLACK), None)
        if twin is None:
            return None
        offset = twin.box().mean(axis=0) - self._box.mean(axis=0)
        says = f"is moved into the place of {twin.path}"
        return Fault(self._subject, says, lambda override: override.move(offset))

    def subdivide(self) -> Fault | None:
        coarse = (
            part.prim
            for part in self._subject.parts
            if type(part.shape) is PolygonMesh and part.shape.faces.total <= _MOST_FACES
        )
        stated = [it for it in coarse if it.GetAttribute("subdivisionScheme").Get() == "none"]
        says = "loses its subdivision scheme, so that USD rounds it"
        return self._on_each(stated, says, PrimOverride.block_scheme)

    def mirror(self) -> Fault | None:
        prims = (part.prim for part in self._subject.parts)
        materials = self._context.materials(self._scene)
        mapped = [
            it for it in prims if it.HasAttribute("primvars:st") and materials.of(it, 1)[0][0]
        ]
        return self._on_each(mapped, "has its UVs mirrored", PrimOverride.mirror_uvs)

    def strip(self) -> Fault | None:
        prims = Usd.PrimRange(self._subject.prim, Usd.TraverseInstanceProxies())
        simulated = [it for it in prims if any("Physics" in x for x in it.GetAppliedSchemas())]
        return self._on_each(simulated, "loses its physics schemas", PrimOverride.strip_physics)

    def _floating(
        self,
        says: str,
        cover: Callable[[PrimOverride], None] = lambda _: None,
        during: tuple[float, float] | None = None,
    ) -> Fault:
        """`during` is in shares of the animation."""
        distance = self._distance(self._box, self._up, self._fraction)
        duration = self._scene.clock.duration
        seconds = None if during is None else (during[0] * duration, during[1] * duration)

        def plant(override: PrimOverride) -> None:
            override.move(np.eye(3)[self._up] * distance, seconds)
            cover(override)

        return Fault(self._subject, f"is lifted {wording.length(distance)} {says}", plant)

    def _on_each(
        self, prims: list[Usd.Prim], says: str, edit: Callable[[PrimOverride, Usd.Prim], None]
    ) -> Fault | None:
        def plant(override: PrimOverride) -> None:
            for prim in prims:
                edit(override, prim)

        return Fault(self._subject, says, plant) if prims else None
