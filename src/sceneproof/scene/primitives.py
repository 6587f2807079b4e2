"""Reading the gprims that have dimensions in place of points."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from pxr import Usd

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.implicit import Implicit
from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.steps import Blend, Rates, Step, scalings
from sceneproof.geometry.motion.timeline import merge
from sceneproof.scene.clock import Clock
from sceneproof.scene.shapes import Form, Primitive, Shape, Surface, Unmeasurable
from sceneproof.scene.signals import Signal, numbers

_TAPERED = ("radiusBottom", "radiusTop", "height")
DIMENSIONS: dict[str, tuple[str, ...]] = {
    "Cube": ("size",),
    "Sphere": ("radius",),
    "Cylinder": ("radius", "height"),
    "Cone": ("radius", "height"),
    "Capsule": ("radius", "height"),
    "Cylinder_1": _TAPERED,
    "Capsule_1": _TAPERED,
    "Plane": ("width", "length"),
}
_BUILDERS: dict[str, Callable[..., Implicit]] = {
    "Cube": lambda size, axis: Implicit.cube(size),
    "Sphere": lambda radius, axis: Implicit.sphere(radius),
    "Cylinder": lambda radius, height, axis: Implicit.cylinder(radius, radius, height, axis),
    "Cone": lambda radius, height, axis: Implicit.cylinder(radius, 0.0, height, axis),
    "Capsule": lambda radius, height, axis: Implicit.capsule(radius, radius, height, axis),
    "Cylinder_1": Implicit.cylinder,
    "Capsule_1": Implicit.capsule,
    "Plane": Implicit.plane,
}
_NOT_A_NUMBER = np.array(np.nan)
_COARSE = 1e-4
"""Of a changing capsule's size: the error of its triangles where no tolerance is known."""


def read_primitive(prim: Usd.Prim, kind: str, clock: Clock) -> tuple[Shape, Pose | None]:
    """The shape, and where its dimensions are animated, the scaling that does the same."""
    axis = 2 if kind in ("Cube", "Sphere") else "XY".find(str(prim.GetAttribute("axis").Get())) % 3
    signals = [Signal(prim.GetAttribute(name), clock) for name in DIMENSIONS[kind]]
    if not any(len(signal.keys) for signal in signals):
        return _primitive(kind, _sizes(signals, 0.0, False), axis), None
    curves = [signal.curve(lambda value: numbers(value, _NOT_A_NUMBER)) for signal in signals]
    if not all(np.isfinite(values).all() for curve in curves for values in curve):
        return _primitive(kind, (np.nan,), axis), None
    if kind in ("Capsule", "Capsule_1", "Cylinder_1"):
        return _Resizing(kind, signals, axis), None
    steps: list[Step] = []
    for name, (keys, *sides) in zip(DIMENSIONS[kind], curves, strict=True):
        scaled = np.isin(range(3), _axes_of(kind, name, axis))
        leaving, arriving = (scalings(np.where(scaled, side[:, None], 1.0)) for side in sides)
        steps.append(Blend.through(keys, leaving, arriving))
    return _primitive(kind, (1.0,) * len(signals), axis), Pose.of(steps)


def _axes_of(kind: str, dimension: str, axis: int) -> list[int]:
    """The own axes along which a dimension scales the shape."""
    if kind in ("Cube", "Sphere"):
        return [0, 1, 2]
    return {
        "height": [axis],
        "radius": [other for other in range(3) if other != axis],
        "width": [2 if axis == 0 else 0],
        "length": [2 if axis == 1 else 1],
    }[dimension]


def _sizes(signals: Sequence[Signal], time: float, before: bool) -> tuple[float, ...]:
    return tuple(abs(float(numbers(each.at(time, before), _NOT_A_NUMBER))) for each in signals)


@lru_cache(4096)
def _primitive(kind: str, sizes: tuple[float, ...], axis: int) -> Shape:
    if not np.isfinite(sizes).all():
        return Unmeasurable("has dimensions that are not finite numbers", broken=True)
    return Primitive(_BUILDERS[kind](*sizes, axis))


class _Resizing(Surface):
    """A shape whose animated dimensions are no scaling. It can be sampled, but has no bound."""

    def __init__(self, kind: str, signals: Sequence[Signal], axis: int) -> None:
        self._kind, self._signals, self._axis = kind, signals, axis
        self.keys = merge(signal.keys for signal in signals)

    def at(self, time: float, before: bool = False) -> Form:
        sizes = _sizes(self._signals, time, before)
        return Primitive(_BUILDERS[self._kind](*sizes, self._axis))

    def points_at(self, time: float, before: bool = False) -> Floats:
        form = self.at(time, before)
        return form.tessellated(_COARSE * float(np.ptp(form.box)))[1]

    def rates(self, starts: Floats, ends: Floats) -> Rates:
        return Rates.filled(len(starts), np.inf)
