"""Findings as a USD layer of cameras and markers over the scene."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import corners
from sceneproof.render.overlays import BOX_EDGES
from sceneproof.render.pen import Color
from sceneproof.report import text
from sceneproof.report.drawing.locating import LocatedFinding, Mark
from sceneproof.scene.scene import Scene

_ROOT = "SceneproofFindings"
_FOCAL_LENGTH = 50.0
_MOST_IN_THE_WAY = 50


def write_layer(scene: Scene, findings: Sequence[LocatedFinding], folder: Path) -> str:
    """The text of a layer that is to lie in `folder`. Findings are numbered from 1."""
    stage, clock = Usd.Stage.CreateInMemory(), scene.clock
    # A stage takes all of these from its root layer, and never from a sublayer.
    UsdGeom.SetStageMetersPerUnit(stage, scene.meters_per_unit)
    UsdGeom.SetStageUpAxis(stage, "XYZ"[scene.up])
    stage.SetTimeCodesPerSecond(clock.rate)
    stage.SetFramesPerSecond(round(1 / clock.frame, 9))
    stage.SetStartTimeCode(clock.start)
    stage.SetEndTimeCode(clock.end)
    name = _ROOT
    while scene.stage.GetPrimAtPath(f"/{name}"):
        name += "_"
    UsdGeom.Scope.Define(stage, f"/{name}")
    for number, located in enumerate(findings, 1):
        # An id is the user's text, and a prim's name is an identifier.
        label = re.sub(r"[^A-Za-z0-9]+", "_", located.row.id)[:40]
        _FindingWriter(stage, scene, located, f"/{name}/F{number}_{label}").write()
    layer = Sdf.Layer.CreateAnonymous(".usda")
    layer.TransferContent(stage.GetRootLayer())
    layer.defaultPrim = scene.stage.GetRootLayer().defaultPrim or name
    layer.customLayerData = {"sceneproof": 1, "revision": scene.bundle.revision}
    layer.subLayerPaths.append(_relative(scene.bundle.path, folder))
    return str(layer.ExportToString())


def _relative(path: Path, folder: Path) -> str:
    try:
        relative = Path(os.path.relpath(path, folder.resolve())).as_posix()
    except ValueError:  # Another drive.
        return path.as_posix()
    return relative if relative.startswith("../") else f"./{relative}"


class _FindingWriter:
    """Authors one finding's camera and markers. Thicknesses are in pixels of its picture."""

    def __init__(self, stage: Any, scene: Scene, located: LocatedFinding, path: str) -> None:
        self._stage, self._scene, self._located, self._path = stage, scene, located, path
        self._unit = scene.meters_per_unit
        self._pixel = located.camera.pixel_at(located.distance)

    def write(self) -> None:
        located, finding = self._located, self._located.finding
        prim = UsdGeom.Xform.Define(self._stage, self._path).GetPrim()
        words = {
            "id": finding.id,
            "requirement": located.row.id,
            "status": finding.status.value,
            "message": f"{finding.subject} {finding.message}",
        }
        for name, value in words.items():
            kind = Sdf.ValueTypeNames.String
            prim.CreateAttribute(f"sceneproof:{name}", kind).Set(text.visible(value))
        code = prim.CreateAttribute("sceneproof:timeCode", Sdf.ValueTypeNames.TimeCode)
        code.Set(Sdf.TimeCode(self._scene.clock.code(located.time)))
        for name, paths in (
            ("culprits", [each.name for each in located.highlights]),
            ("inTheWay", [part.name for part in located.ghost[:_MOST_IN_THE_WAY]]),
        ):
            if targets := list(dict.fromkeys(path.partition("[")[0] for path in paths)):
                prim.CreateRelationship(f"sceneproof:{name}").SetTargets(targets)
        self._camera()
        for index, mark in enumerate(located.marks, 1):
            self._mark(f"{mark.kind.title()}{index}", mark)
        if located.highlights and not located.close:
            self._wire_box("Subject", located.highlights[0].box, located.highlights[0].color, 1.0)

    def _camera(self) -> None:
        located, view = self._located, self._located.camera
        camera = UsdGeom.Camera.Define(self._stage, f"{self._path}/Camera")
        matrix = np.eye(4)
        matrix[:3, :3], matrix[3, :3] = view.axes * [[1], [1], [-1]], view.position / self._unit
        camera.AddTransformOp().Set(Gf.Matrix4d(matrix.tolist()))
        # USD gives a lens in tenths of a stage unit.
        focal = _FOCAL_LENGTH * 0.01 / self._unit
        left, right, bottom, top = view.window
        camera.CreateFocalLengthAttr(focal)
        camera.CreateHorizontalApertureAttr((right - left) * focal)
        camera.CreateVerticalApertureAttr((top - bottom) * focal)
        near = located.distance / 100
        if located.ghost:  # Other tools cannot see through what is in the way, so it is cut away.
            whole_subject = located.highlights and not located.close
            held = located.highlights[0].box if whole_subject else located.frame
            points = np.vstack([corners(held), *(mark.points for mark in located.marks)])
            near = max(near, float(view.local(points)[:, 2].min()) - 12 * self._pixel)
        far = 1000 * located.distance
        camera.CreateClippingRangeAttr(Gf.Vec2f(near / self._unit, far / self._unit))
        camera.CreateFocusDistanceAttr(located.distance / self._unit)

    def _mark(self, name: str, mark: Mark) -> None:
        start, end = mark.points[0], mark.points[-1]
        if mark.kind == "box":
            self._wire_box(name, mark.points, mark.color, 1.5)
        elif mark.kind == "point":
            self._sphere(name, start, mark.color, 8)
        elif mark.kind == "segment":
            self._cylinder(name, start, end, mark.color, 2.5)
            self._sphere(f"{name}Start", start, mark.color, 5)
            self._sphere(f"{name}End", end, mark.color, 5)
        else:
            neck = end + (start - end) * min(0.5, 20 * self._pixel / mark.length)
            self._cylinder(name, start, neck, mark.color, 2.5)
            self._cylinder(f"{name}Head", neck, end, mark.color, 7, UsdGeom.Cone)

    def _wire_box(self, name: str, box: Floats, color: Color, pixels: float) -> None:
        UsdGeom.Scope.Define(self._stage, f"{self._path}/{name}")
        points = corners(box)
        for index, (a, b) in enumerate(BOX_EDGES):
            self._cylinder(f"{name}/Edge{index}", points[a], points[b], color, pixels)

    def _sphere(self, name: str, centre: Floats, color: Color, pixels: float) -> None:
        radius = pixels * self._pixel / self._unit
        sphere = self._gprim(UsdGeom.Sphere, name, centre, color, radius, radius)
        sphere.CreateRadiusAttr(radius)

    def _cylinder(
        self, name: str, start: Floats, end: Floats, color: Color, pixels: float, kind: Any = None
    ) -> None:
        if not (length := float(np.linalg.norm(end - start)) / self._unit):
            return
        radius = pixels * self._pixel / self._unit
        middle = (start + end) / 2
        solid = self._gprim(kind or UsdGeom.Cylinder, name, middle, color, radius, length / 2)
        solid.CreateRadiusAttr(radius)
        solid.CreateHeightAttr(length)
        turn = Gf.Rotation(Gf.Vec3d.ZAxis(), Gf.Vec3d(*(end - start)))
        solid.AddOrientOp(UsdGeom.XformOp.PrecisionDouble).Set(turn.GetQuat())

    def _gprim(
        self, kind: Any, name: str, centre: Floats, color: Color, wide: float, tall: float
    ) -> Any:
        """Markers are solids, since not every tool draws curves."""
        gprim = kind.Define(self._stage, f"{self._path}/{name}")
        gprim.AddTranslateOp().Set(Gf.Vec3d(*(centre / self._unit)))
        gprim.CreateExtentAttr([(-wide, -wide, -tall), (wide, wide, tall)])
        gprim.CreateDisplayColorAttr([tuple(round((each / 255) ** 2.2, 4) for each in color)])
        return gprim
