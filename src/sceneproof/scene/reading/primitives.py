"""Reading the gprims that have dimensions instead of points: Cube, Sphere, Cylinder and so on."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from pxr import Usd

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.implicit import Implicit
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.steps import Lerp, MotionBounds, Step, scalings
from sceneproof.geometry.motion.timeline import merge
from sceneproof.scene.area import while_sized
from sceneproof.scene.clock import Clock
from sceneproof.scene.reading.meshes import straight_rates
from sceneproof.scene.reading.signals import Signal, numbers
from sceneproof.scene.shapes import EMPTY, Form, Primitive, Shape, Surface, Unmeasurable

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
_TEMPLATE_ERRORS = {"cylinder": 1e-4, "capsule": 1e-3}
"""As a share of the radius. A changing shape keeps one set of triangles throughout."""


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
        least = min(np.min(sides) for _, *sides in curves)
        return _ResizingPrimitive(kind, signals, axis, least), None
    steps: list[Step] = []
    for name, (keys, *sides) in zip(DIMENSIONS[kind], curves, strict=True):
        scaled = np.isin(range(3), _axes_of(kind, name, axis))
        leaving, arriving = (scalings(np.where(scaled, side[:, None], 1.0)) for side in sides)
        steps.append(Lerp.through(keys, leaving, arriving))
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
    return Primitive(*_implicit(kind, sizes, axis)) if _has_area(kind, sizes) else EMPTY


def _has_area(kind: str, sizes: tuple[float, ...]) -> bool:
    """With no height, a cylinder is still a disc and a capsule a sphere."""
    return all(sizes) if kind == "Plane" else any(sizes[:-1] or sizes)


def _implicit(kind: str, sizes: tuple[float, ...], axis: int) -> tuple[Implicit, float]:
    """The shape, and how far along the axis its centre lies."""
    if kind != "Capsule_1" or not sizes[2]:
        return _BUILDERS[kind](*sizes, axis), 0.0
    # The radii are those of the cone's ends. The spheres are the larger ones that touch it there.
    bottom, top, height = sizes
    slope = (bottom - top) / height
    wider = float(np.hypot(1, slope))
    capsule = Implicit.capsule(bottom * wider, top * wider, height * wider**2, axis)
    return capsule, -slope * (bottom + top) / 2


class _ResizingPrimitive(Surface):
    """A primitive whose animated dimensions cannot be expressed as a scaling."""

    def __init__(self, kind: str, signals: Sequence[Signal], axis: int, least_size: float) -> None:
        self._kind, self._signals, self._axis = kind, signals, axis
        self.keys = merge(signal.keys for signal in signals)
        at_keys = np.array([self._is_sized(time, False) for time in self.keys.tolist()])
        self.present = while_sized(self.keys, at_keys, self._is_sized)
        # Points run straight, unless a size passes through 0 or a capsule's seam slides.
        self._straight = least_size >= 0 and (
            kind != "Capsule_1" or all(map(self._has_one_radius, self.keys.tolist()))
        )

    def at(self, time: float, before: bool = False) -> Form:
        sizes = _sizes(self._signals, time, before)
        return _ResizedPrimitive(*_implicit(self._kind, sizes, self._axis))

    def rates(self, starts: Floats, ends: Floats) -> MotionBounds:
        if self._straight:
            return straight_rates(self, starts, ends)
        return MotionBounds.filled(len(starts), np.inf)

    def _is_sized(self, time: float, before: bool) -> bool:
        return _has_area(self._kind, _sizes(self._signals, time, before))

    def _has_one_radius(self, time: float) -> bool:
        return all(len(set(_sizes(self._signals[:2], time, side))) == 1 for side in (False, True))


class _ResizedPrimitive(Primitive):
    """One moment of a changing cylinder or capsule. Its points match those of every other."""

    def __init__(self, implicit: Implicit, shift: float) -> None:
        super().__init__(implicit, shift)
        self._unit = replace(implicit, radii=(1.0, 1.0), height=2.0)
        self._relative_error = _TEMPLATE_ERRORS[implicit.kind]

    def tessellated(self, error: float) -> tuple[TriMesh, Floats]:
        shape, mesh = self.implicit, self._unit.mesh(self._relative_error)
        ends = np.sign(mesh.points[:, shape.axis])
        rays = mesh.points.copy()
        rays[:, shape.axis] -= ends
        if seam := self._seam():
            rises = np.arcsin(np.clip(rays[:, shape.axis], -1, 1))
            latitudes = seam + rises * (1 - ends * seam / (np.pi / 2))
            rays *= (np.cos(latitudes) / np.cos(rises))[:, None]
            rays[:, shape.axis] = np.sin(latitudes)
        points = rays * np.where(ends < 0, *shape.radii)[:, None]
        points[:, shape.axis] += ends * shape.height / 2
        return mesh, points + self.centre

    def error(self, asked: float) -> float:
        # A sphere's rings lie up to twice as far apart once the seam has slid.
        spread = 4 if self._seam() else 1
        return self._unit.error(self._relative_error) * max(self.implicit.radii) * spread

    def _seam(self) -> float:
        """The latitude at which a capsule's side leaves one sphere for the other."""
        (bottom, top), height = self.implicit.radii, self.implicit.height
        if self.implicit.kind != "capsule" or bottom == top:
            return 0.0
        return float(np.arcsin((bottom - top) / max(height, abs(bottom - top))))
