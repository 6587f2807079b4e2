"""What the example machines are built from: solids, materials, keys and cameras.

Lengths are metres, angles degrees and times seconds. Z is up, and the front is towards -Y.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade

Point = Sequence[float]
Outline = Sequence[tuple[float, float]]

ORIGIN = (0.0, 0.0, 0.0)
LOOKS = {  # linear colour, metallic, roughness
    "Concrete": ((0.36, 0.37, 0.38), 0, 0.9),
    "Tile": ((0.16, 0.24, 0.30), 0, 0.6),
    "Steel": ((0.55, 0.57, 0.60), 0.6, 0.35),
    "Stainless": ((0.74, 0.76, 0.79), 0.5, 0.3),
    "Brass": ((0.80, 0.52, 0.16), 0.6, 0.3),
    "Graphite": ((0.06, 0.065, 0.075), 0, 0.5),
    "Rubber": ((0.02, 0.02, 0.022), 0, 0.8),
    "White": ((0.82, 0.82, 0.80), 0, 0.5),
    "Blue": ((0.03, 0.14, 0.42), 0, 0.4),
    "Teal": ((0.03, 0.22, 0.24), 0, 0.4),
    "Green": ((0.04, 0.50, 0.12), 0, 0.4),
    "Yellow": ((0.90, 0.60, 0.02), 0, 0.5),
    "Orange": ((0.90, 0.22, 0.02), 0, 0.4),
    "Red": ((0.60, 0.03, 0.02), 0, 0.4),
    "Wood": ((0.45, 0.29, 0.13), 0, 0.8),
    "Cardboard": ((0.55, 0.35, 0.17), 0, 0.9),
}


def tidy(values: Iterable[float]) -> tuple[float, ...]:
    """Rounded to a micrometre, so that every platform writes the same file."""
    return tuple(round(value, 6) + 0.0 for value in values)


def polar(radius: float, angle: float) -> tuple[float, float]:
    return radius * math.cos(math.radians(angle)), radius * math.sin(math.radians(angle))


def arc(
    centre: tuple[float, float], radius: float, start: float, stop: float, steps: int = 6
) -> list[tuple[float, float]]:
    offsets = (polar(radius, start + (stop - start) * i / steps) for i in range(steps + 1))
    return [(centre[0] + u, centre[1] + v) for u, v in offsets]


def _along(axis: str, u: float, v: float, w: float) -> Point:
    """`w` lies along the axis; `u` and `v` are the other two, in alphabetical order."""
    return {"x": (w, u, v), "y": (u, w, v), "z": (u, v, w)}[axis]


def _cap(points: Sequence[Gf.Vec3f], ring: list[int]) -> list[list[int]]:
    """Faces that fill a flat ring. Many viewers draw a concave face wrongly, so it is cut up."""
    normal = sum(
        (Gf.Cross(points[a], points[b]) for a, b in pairwise([*ring, ring[0]])), Gf.Vec3f()
    ).GetNormalized()

    def turns_left(a: int, b: int, c: int) -> bool:
        return Gf.Dot(Gf.Cross(points[b] - points[a], points[c] - points[b]), normal) > -1e-8

    faces = []
    while True:
        corners = [(ring[i - 2], ring[i - 1], ring[i]) for i in range(len(ring))]
        if all(turns_left(*corner) for corner in corners):
            return [*faces, ring]
        a, b, c = next(
            (a, b, c)
            for a, b, c in corners
            if not turns_left(c, b, a)
            and not any(
                turns_left(a, b, p) and turns_left(b, c, p) and turns_left(c, a, p)
                for p in set(ring) - {a, b, c}
            )
        )
        faces.append([a, b, c])
        ring = [index for index in ring if index != b]


class Node:
    """A prim. Each method that makes a child returns it."""

    def __init__(self, prim: Usd.Prim) -> None:
        self.prim, self.stage = prim, prim.GetStage()

    def _child(self, name: str, type_name: str) -> Node:
        return Node(self.stage.DefinePrim(self.prim.GetPath().AppendChild(name), type_name))

    def group(self, name: str, at: Point = ORIGIN, turn: float = 0, kind: str = "") -> Node:
        node = self._child(name, "Xform")
        if kind:
            Usd.ModelAPI(node.prim).SetKind(kind)
        if any(at):
            node.move(at)
        return node.turn("z", turn) if turn else node

    def component(self, name: str, at: Point = ORIGIN, turn: float = 0) -> Node:
        return self.group(name, at, turn, "component")

    def template(self, name: str) -> Node:
        """A class prim: it is drawn only through its instances."""
        return Node(self.stage.CreateClassPrim(self.prim.GetPath().AppendChild(f"_{name}")))

    def instance(
        self, name: str, of: Node, at: Point, turn: float = 0, kind: str = "component"
    ) -> Node:
        node = self.group(name, at, turn, kind)
        node.prim.GetReferences().AddInternalReference(of.prim.GetPath())
        node.prim.SetInstanceable(True)
        return node

    def move(self, to: Point | Mapping[float, Point], suffix: str = "") -> Node:
        """Adds a translation: one value, or a key for each time."""
        op = UsdGeom.Xformable(self.prim).AddTranslateOp(opSuffix=suffix)
        if isinstance(to, Mapping):
            return self.key(op.GetAttr(), {time: tidy(point) for time, point in to.items()})
        op.Set(tidy(to))
        return self

    def turn(self, axis: str, angle: float | Mapping[float, float]) -> Node:
        """Adds a rotation: one value, or a key for each time."""
        op = getattr(UsdGeom.Xformable(self.prim), f"AddRotate{axis.upper()}Op")()
        if isinstance(angle, Mapping):
            return self.key(op.GetAttr(), dict(zip(angle, tidy(angle.values()), strict=True)))
        op.Set(*tidy([angle]))
        return self

    def key(self, attribute: Usd.Attribute, keys: Mapping[float, object]) -> Node:
        for time, value in keys.items():
            attribute.Set(value, round(time * self.stage.GetTimeCodesPerSecond(), 6))
        return self

    def label(self, name: str, value: str | Mapping[float, str]) -> Node:
        """Adds an attribute of the plant's own, such as a tag or a state."""
        attribute = self.prim.CreateAttribute(name, Sdf.ValueTypeNames.Token)
        if isinstance(value, Mapping):
            return self.key(attribute, value)
        attribute.Set(value)
        return self

    def paint(self, look: str) -> Node:
        """Binds one of LOOKS, and defines it on first use."""
        path = f"/World/Looks/{look}"
        if not (material := UsdShade.Material.Get(self.stage, path)):
            material = UsdShade.Material.Define(self.stage, path)
            shader = UsdShade.Shader.Define(self.stage, f"{path}/Surface")
            shader.CreateIdAttr("UsdPreviewSurface")
            colour, metallic, roughness = LOOKS[look]
            shader.CreateInput("diffuseColor", Sdf.ValueTypeNames.Color3f).Set(colour)
            shader.CreateInput("metallic", Sdf.ValueTypeNames.Float).Set(metallic)
            shader.CreateInput("roughness", Sdf.ValueTypeNames.Float).Set(roughness)
            surface = shader.CreateOutput("surface", Sdf.ValueTypeNames.Token)
            material.CreateSurfaceOutput().ConnectToSource(surface)
        UsdShade.MaterialBindingAPI.Apply(self.prim).Bind(material)
        return self

    def box(self, name: str, look: str, size: Point, foot: Point = ORIGIN) -> Node:
        """`foot` is the middle of its underside."""
        node = self._child(name, "Cube").move((foot[0], foot[1], foot[2] + size[2] / 2))
        UsdGeom.Xformable(node.prim).AddScaleOp().Set(tidy(side / 2 for side in size))
        return node.paint(look)

    def rod(self, name: str, look: str, radius: float, start: Point, axis: str, run: float) -> Node:
        """A cylinder that runs from `start` along an axis; backwards if `run` is negative."""
        node = self._child(name, "Cylinder")
        cylinder = UsdGeom.Cylinder(node.prim)
        cylinder.CreateAxisAttr(axis.upper())
        cylinder.CreateRadiusAttr(radius)
        cylinder.CreateHeightAttr(*tidy([abs(run)]))
        corner = Gf.Vec3f(*tidy(_along(axis, radius, radius, abs(run) / 2)))
        cylinder.CreateExtentAttr([-corner, corner])
        return node.move(Gf.Vec3d(*start) + Gf.Vec3d(*_along(axis, 0, 0, run / 2))).paint(look)

    def loft(
        self, name: str, look: str, rings: Sequence[Sequence[Point]], loop: bool = False
    ) -> Node:
        """A closed mesh over rings of points: capped at both ends, or joined up in a `loop`."""
        count, sides = len(rings), len(rings[0])
        points = [Gf.Vec3f(*tidy(point)) for ring in rings for point in ring]
        faces = [
            [a * sides + i, a * sides + (i + 1) % sides, b * sides + (i + 1) % sides, b * sides + i]
            for a, b in pairwise([*range(count), 0] if loop else range(count))
            for i in range(sides)
        ]
        if not loop:
            faces += _cap(points, [*reversed(range(sides))])
            faces += _cap(points, [*range(len(points) - sides, len(points))])
        volume = sum(
            Gf.Dot(points[face[0]], Gf.Cross(points[b], points[c]))
            for face in faces
            for b, c in pairwise(face[1:])
        )
        if volume < 0:  # wound inside out
            faces = [face[::-1] for face in faces]
        node = self._child(name, "Mesh")
        mesh = UsdGeom.Mesh(node.prim)
        mesh.CreatePointsAttr(points)
        mesh.CreateFaceVertexCountsAttr([len(face) for face in faces])
        mesh.CreateFaceVertexIndicesAttr([index for face in faces for index in face])
        mesh.CreateExtentAttr(UsdGeom.PointBased.ComputeExtent(points))
        mesh.CreateSubdivisionSchemeAttr("none")
        return node.paint(look)

    def plate(
        self, name: str, look: str, outline: Outline, axis: str, start: float, stop: float
    ) -> Node:
        """An outline, extruded along an axis."""
        rings = [[_along(axis, u, v, w) for u, v in outline] for w in (start, stop)]
        return self.loft(name, look, rings)

    def lathe(
        self,
        name: str,
        look: str,
        profile: Outline,
        axis: str = "z",
        bored: bool = False,
        sides: int = 32,
    ) -> Node:
        """A profile of (radius, height), turned about an axis. A `bored` one is a ring."""
        angles = [360 * i / sides for i in range(sides)]
        rings = [[_along(axis, *polar(r, angle), w) for angle in angles] for r, w in profile]
        return self.loft(name, look, rings, loop=bored)

    def tube(
        self, name: str, look: str, radius: float, route: Sequence[Point], sides: int = 12
    ) -> Node:
        """A pipe along a route, with an elbow at each corner. Corners are right angles."""
        stops = [Gf.Vec3d(*point) for point in route]
        ways = [(b - a).GetNormalized() for a, b in pairwise(stops)]
        stations, bend = [(stops[0], ways[0])], 2.5 * radius
        for corner, (before, after) in zip(stops[1:], pairwise(ways), strict=False):
            centre = corner + (after - before) * bend
            for cos, sin in arc((0, 0), 1, 0, 90, 3):
                way = before * cos + after * sin
                stations.append((centre + (before * sin - after * cos) * bend, way))
        stations.append((stops[-1], ways[-1]))
        across, heading, rings = ways[0].BuildOrthonormalFrame()[0], ways[0], []
        for centre, way in stations:
            # Carrying one vector along keeps the rings from twisting.
            across, heading = Gf.Rotation(heading, way).TransformDir(across), way
            circle = (polar(radius, 360 * i / sides) for i in range(sides))
            rings.append([centre + across * u + Gf.Cross(way, across) * v for u, v in circle])
        return self.loft(name, look, rings)

    def camera(self, name: str, eye: Point, aim: Point, focal_length: float = 35) -> Node:
        """A 16:9 camera; the focal length is as on a 36 mm sensor."""
        node = self._child(name, "Camera").move(eye)
        x, y, z = Gf.Vec3d(*aim) - Gf.Vec3d(*eye)
        node.turn("z", math.degrees(math.atan2(-x, y)))
        node.turn("x", 90 + math.degrees(math.atan2(z, math.hypot(x, y))))
        camera = UsdGeom.Camera(node.prim)
        # USD states lenses in tenths of a scene unit.
        camera.CreateFocalLengthAttr(focal_length / 100)
        camera.CreateHorizontalApertureAttr(0.36)
        camera.CreateVerticalApertureAttr(0.2025)
        camera.CreateClippingRangeAttr((0.05, 1000))
        return node

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.stage.GetRootLayer().Export(str(path))


def new_world(seconds: float = 0, rate: float = 30) -> Node:
    """/World, on a stage that states its units, its up axis and, if it plays, its clock."""
    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    UsdGeom.SetStageUpAxis(stage, "Z")
    if seconds:
        stage.SetTimeCodesPerSecond(rate)
        stage.SetStartTimeCode(0)
        stage.SetEndTimeCode(seconds * rate)
    world = Node(stage.GetPseudoRoot()).group("World", kind="assembly")
    stage.SetDefaultPrim(world.prim)
    UsdGeom.Scope.Define(stage, "/World/Looks")
    return world
