"""Edits to one subject, written to the stage's edit target. World axes, metres and seconds."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics, UsdShade

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.rotations import nearest_rotations
from sceneproof.geometry.motion.steps import embedded, translations
from sceneproof.geometry.tolerances import SLACK
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.scene import Scene
from sceneproof.scene.shading.material import Material, write_material
from sceneproof.scene.shapes import Surface

_OP, _RESET = "xformOp:transform:sceneproofFault", "!resetXformStack!"
_NEW_PRIM = "SceneproofFault"
_CLEAR = Material(opacity=0.0, opacity_threshold=0.5)
_SPECK = 1e-4
"""Metres."""


class PrimOverride:
    """`original` is the scene as delivered, on a stage of its own. It is only read."""

    def __init__(self, name: str, original: Scene, stage: Usd.Stage) -> None:
        self._name, self._original, self._stage = name, original, stage
        self._prim = original.stage.GetPrimAtPath(name.partition("[")[0])
        self._poses = UsdGeom.XformCache(original.clock.start)

    def move(self, offset: Floats, during: tuple[float, float] | None = None) -> None:
        """With `during`, it is moved only then, and takes a tenth of the start's time to go."""
        change = translations(offset[None] / self._original.meters_per_unit)[0]
        for prim in _outermost_xformables(self._prim):
            order = _order_of(prim)
            at = len(order) - order[::-1].index(_RESET) if _RESET in order else 0
            frame = np.eye(4) if at else np.array(self._poses.GetParentToWorldTransform(prim))
            self._add_op(prim, _in_frame(frame, change), [*order[:at], _OP, *order[at:]])
            if during:
                op, ramp = self._editable(prim).GetAttribute(_OP), during[0] / 10
                moved, home = op.Get(), Gf.Matrix4d(1)
                times = (during[0] - ramp, *during, during[1] + ramp)
                for time, matrix in zip(times, (home, moved, moved, home), strict=True):
                    if time <= self._original.clock.duration:
                        op.Set(matrix, self._original.clock.code(time))

    def reshape(self, linear: Floats, pivot: Floats) -> None:
        """As seen at time 0. The change follows the prim as it moves."""
        there = translations(pivot[None] / self._original.meters_per_unit)[0]
        change = np.linalg.inv(there) @ embedded(linear) @ there
        for prim in _outermost_xformables(self._prim):
            frame = np.array(self._poses.GetLocalToWorldTransform(prim))
            self._add_op(prim, _in_frame(frame, change), [*_order_of(prim), _OP])

    def pin(self) -> None:
        """It stays where it is at time 0."""
        for prim in _outermost_xformables(self._prim):
            self._add_op(prim, np.array(self._poses.GetLocalToWorldTransform(prim)), [_RESET, _OP])

    def remove(self) -> None:
        self._editable(self._prim).SetActive(False)

    def delay(self, seconds: float) -> None:
        clock = self._original.clock
        frames = np.arange(clock.start, clock.end + SLACK, clock.frame * clock.rate).tolist()
        for prim in Usd.PrimRange(self._prim, Usd.TraverseInstanceProxies()):
            for source in filter(Usd.Attribute.ValueMightBeTimeVarying, prim.GetAttributes()):
                attribute = self._editable(prim).GetAttribute(source.GetName())
                for code in source.GetTimeSamples() or frames:
                    value = source.Get(code)
                    held = Sdf.ValueBlock() if value is None else value
                    attribute.Set(held, code + seconds * clock.rate)

    def hide(self, during: tuple[float, float] | None = None) -> None:
        visibility = UsdGeom.Imageable(self._editable(self._prim)).CreateVisibilityAttr("invisible")
        if during:
            for time, token in zip(
                (0, *during), ("inherited", "invisible", "inherited"), strict=True
            ):
                visibility.Set(token, self._original.clock.code(time))

    def rename(self) -> None:
        path = self._editable(self._prim).GetPath()
        copy = self._stage.DefinePrim(path.ReplaceName(_NEW_PRIM))
        copy.GetReferences().AddInternalReference(path)
        copy.SetActive(True)
        self.remove()

    def empty(self) -> None:
        prim = self._editable(self._prim)
        prim.SetInstanceable(False)
        prim.SetTypeName("Xform")
        for child in prim.GetChildren():
            child.SetActive(False)

    def fade(self) -> None:
        self.bind(_CLEAR)

    def add_speck(self, place: Floats) -> None:
        prim, unit = self._editable(self._prim), self._original.meters_per_unit
        prim.SetInstanceable(False)
        speck = UsdGeom.Cube.Define(self._stage, prim.GetPath().AppendChild(_NEW_PRIM))
        speck.CreateSizeAttr(_SPECK / unit)
        speck.AddTranslateOp().Set(Gf.Vec3d(*place / unit))
        speck.SetResetXformStack(True)

    def set_gravity(self, gravity: float) -> None:
        found = [it for it in self._stage.Traverse() if it.IsA(UsdPhysics.Scene)]
        for prim in found or [self._stage.DefinePrim(f"/{_NEW_PRIM}", "PhysicsScene")]:
            UsdPhysics.Scene(prim).CreateGravityMagnitudeAttr(
                gravity / self._original.meters_per_unit
            )

    def end_at(self, time: float) -> None:
        self._stage.SetEndTimeCode(self._original.clock.code(time))

    def block_scheme(self, mesh: Usd.Prim) -> None:
        self._editable(mesh).GetAttribute("subdivisionScheme").Block()

    def mirror_uvs(self, mesh: Usd.Prim) -> None:
        uvs = np.array(mesh.GetAttribute("primvars:st").Get(self._original.clock.start) or [[0, 0]])
        uvs[:, 0] = uvs[:, 0].min() + uvs[:, 0].max() - uvs[:, 0]
        self._editable(mesh).GetAttribute("primvars:st").Set(list(map(tuple, uvs.tolist())))

    def strip_physics(self, prim: Usd.Prim) -> None:
        for name in prim.GetAppliedSchemas():
            if "Physics" in name:
                self._editable(prim).RemoveAppliedSchema(name)

    def bind(self, material: str | Material) -> None:
        """To the material at a path, or to a new one."""
        layer = self._stage.GetEditTarget().GetLayer()
        if isinstance(material, Material):
            material = str(write_material(layer.pseudoRoot, _NEW_PRIM, material))
        bound = UsdShade.Material.Get(self._stage, material)
        binding = UsdShade.MaterialBindingAPI.Apply(self._editable(self._prim))
        for purpose in (UsdShade.Tokens.allPurpose, UsdShade.Tokens.full):
            binding.Bind(bound, UsdShade.Tokens.strongerThanDescendants, purpose)

    def _editable(self, prim: Usd.Prim) -> Usd.Prim:
        """USD ignores an override inside an instance, so the instances around it are undone."""
        for path in prim.GetPath().GetPrefixes()[:-1]:
            if (ancestor := self._stage.GetPrimAtPath(path)).IsInstance():
                ancestor.SetInstanceable(False)
        return self._stage.GetPrimAtPath(prim.GetPath())

    def _add_op(self, source: Usd.Prim, matrix: Floats, order: list[str]) -> None:
        prim = self._editable(source)
        prim.CreateAttribute(_OP, Sdf.ValueTypeNames.Matrix4d).Set(Gf.Matrix4d(matrix.tolist()))
        UsdGeom.Xformable(prim).CreateXformOpOrderAttr(order)


class InstanceOverride(PrimOverride):
    """One instance of a PointInstancer, whose row in each array is edited."""

    def move(self, offset: Floats, during: tuple[float, float] | None = None) -> None:
        assert during is None, "no trick is played on an instance"
        frame = self._original.layout.nodes[self._prim.GetPath().pathString].pose.at(0.0)
        step = Gf.Vec3f(*offset @ np.linalg.pinv(frame[:3, :3]))
        self._edit("positions", Gf.Vec3f(), lambda place, _: place + step)

    def reshape(self, linear: Floats, pivot: Floats) -> None:
        node = node_of(self._name, self._original)
        assert node is not None and node.placing is not None
        frame = node.placing.at(0.0)
        before, after = frame[:3, :3], frame[:3, :3] @ linear
        if np.linalg.matrix_rank(before) < 3:
            return
        factors = np.linalg.norm(after, axis=1) / np.linalg.norm(before, axis=1)
        turn = nearest_rotations(_normalised(after) @ _normalised(before).T)
        spin = Gf.Matrix3d(turn.tolist()).ExtractRotation().GetQuat()
        self._edit("scales", Gf.Vec3f(1), lambda scale, _: Gf.CompMult(scale, Gf.Vec3f(*factors)))
        self._edit(self._orientations, Gf.Quath(1), lambda old, _: type(old)(Gf.Quatd(old) * spin))
        self.move((frame[3, :3] - pivot) @ (linear - np.eye(3)))

    def pin(self) -> None:
        self._retime(lambda _: self._original.clock.start)

    def remove(self) -> None:
        hidden = self._prim.GetMetadata("inactiveIds")
        ids = [*(hidden.ApplyOperations([]) if hidden else ()), self._id]
        self._editable(self._prim).SetMetadata("inactiveIds", Sdf.Int64ListOp.CreateExplicit(ids))

    def delay(self, seconds: float) -> None:
        self._retime(lambda code: code - seconds * self._original.clock.rate)

    def bind(self, material: str | Material) -> None:
        """An instance has no binding of its own."""

    @property
    def _id(self) -> int:
        return int(self._name.partition("[")[2].rstrip("]"))

    @property
    def _orientations(self) -> str:
        precise = self._prim.GetAttribute("orientationsf")
        return "orientationsf" if precise and precise.HasAuthoredValue() else "orientations"

    def _row(self, code: Any) -> int | None:
        ids = list(self._prim.GetAttribute("ids").Get(code) or range(self._count(code)))
        return ids.index(self._id) if self._id in ids else None

    def _count(self, code: Any) -> int:
        return len(self._prim.GetAttribute("protoIndices").Get(code) or ())

    def _retime(self, source_time: Callable[[float], float]) -> None:
        for name in ("positions", self._orientations, "scales"):
            source = self._prim.GetAttribute(name)

            def then(value: Any, code: float, source: Usd.Attribute = source) -> Any:
                row, values = self._row(source_time(code)), source.Get(source_time(code)) or ()
                return values[row] if row is not None and row < len(values) else value

            if source.GetNumTimeSamples() > 1:
                self._edit(name, None, then)

    def _edit(self, name: str, neutral: Any, change: Callable[[Any, float], Any]) -> None:
        source = self._prim.GetAttribute(name)
        timing = source if source.HasAuthoredValue() else self._prim.GetAttribute("protoIndices")
        samples = timing.GetTimeSamples()
        for code in samples or [self._original.clock.start]:
            values = list(source.Get(code) or [neutral] * self._count(code))
            if (row := self._row(code)) is not None and row < len(values):
                values[row] = change(values[row], code)
            time = code if samples else Usd.TimeCode.Default()
            self._editable(self._prim).GetAttribute(name).Set(values, time)


def override_of(name: str, original: Scene, stage: Usd.Stage) -> PrimOverride:
    return (InstanceOverride if "[" in name else PrimOverride)(name, original, stage)


def node_of(name: str, scene: Scene) -> Node | None:
    """A prim, or an instance like `/Instancer[3]`."""
    node = scene.layout.nodes.get(name.partition("[")[0])
    if node is None or node.path == name:
        return node
    return next((each for each in node.instances or () if each.path == name), None)


def parts_of(node: Node | None, scene: Scene) -> list[Part]:
    """The node's parts that can be measured, whether they are visible or not."""
    parts = scene.layout.parts[node.start : node.stop] if node else []
    return [part for part in parts if isinstance(part.shape, Surface)]


def _outermost_xformables(prim: Usd.Prim) -> Iterator[Usd.Prim]:
    """A Scope has no transform, so its children are moved."""
    if prim.IsA(UsdGeom.Xformable):
        yield prim
        return
    for child in prim.GetFilteredChildren(Usd.TraverseInstanceProxies()):
        yield from _outermost_xformables(child)


def _order_of(prim: Usd.Prim) -> list[str]:
    return list(UsdGeom.Xformable(prim).GetXformOpOrderAttr().Get() or ())


def _in_frame(frame: Floats, change: Floats) -> Floats:
    """A world-space change in a frame's coordinates; the identity if the frame is singular."""
    if np.linalg.matrix_rank(frame[:3, :3]) < 3:
        return np.eye(4)
    matrix = frame @ change @ np.linalg.inv(frame)
    matrix[:, 3] = (0, 0, 0, 1)
    return np.asarray(matrix)


def _normalised(rows: Floats) -> Floats:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))
