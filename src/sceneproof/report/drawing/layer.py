"""Findings as a USD layer of cameras and markers over the scene."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import corners
from sceneproof.report import text
from sceneproof.report.drawing.marks import Color, Mark
from sceneproof.report.drawing.spots import Spot
from sceneproof.scene.scene import Scene

_ROOT = "SceneproofFindings"
_FOCAL_LENGTH = 50.0
_EDGES = [(a, b) for a, b in combinations(range(8), 2) if a ^ b in (1, 2, 4)]
_MOST_IN_THE_WAY = 50


def write_layer(scene: Scene, spots: Sequence[Spot], folder: Path) -> str:
    """The text of a layer that is to lie in `folder`. Spots are numbered from 1."""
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
    for number, spot in enumerate(spots, 1):
        # An id is the user's text, and a prim's name is an identifier.
        label = re.sub(r"[^A-Za-z0-9]+", "_", spot.row.id)[:40]
        _Finding(stage, scene, spot, f"/{name}/F{number}_{label}").write()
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


class _Finding:
    def __init__(self, stage: Any, scene: Scene, spot: Spot, path: str) -> None:
        self._stage, self._scene, self._spot, self._path = stage, scene, spot, path
        self._unit = scene.meters_per_unit
        self._pixel = spot.camera.pixel_at(spot.distance)

    def write(self) -> None:
        spot, finding = self._spot, self._spot.finding
        prim = UsdGeom.Xform.Define(self._stage, self._path).GetPrim()
        words = {
            "id": finding.id,
            "requirement": spot.row.id,
            "status": finding.status.value,
            "message": f"{finding.subject} {finding.message}",
        }
        for name, value in words.items():
            kind = Sdf.ValueTypeNames.String
            prim.CreateAttribute(f"sceneproof:{name}", kind).Set(text.visible(value))
        code = prim.CreateAttribute("sceneproof:timeCode", Sdf.ValueTypeNames.TimeCode)
        code.Set(Sdf.TimeCode(self._scene.clock.code(spot.time)))
        for name, paths in (
            ("culprits", [each.name for each in spot.culprits]),
            ("inTheWay", [part.name for part in spot.ghost[:_MOST_IN_THE_WAY]]),
        ):
            if targets := list(dict.fromkeys(path.partition("[")[0] for path in paths)):
                prim.CreateRelationship(f"sceneproof:{name}").SetTargets(targets)
        self._camera()
        for index, mark in enumerate(spot.marks, 1):
            self._mark(f"{mark.kind.title()}{index}", mark)
        if spot.culprits and not spot.close:
            self._cage("Subject", spot.culprits[0].box, spot.culprits[0].color, 1.0)

    def _camera(self) -> None:
        spot, view = self._spot, self._spot.camera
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
        near = spot.distance / 100
        if spot.ghost:  # Other tools cannot see through what is in the way, so it is cut away.
            held = spot.frame if spot.close or not spot.culprits else spot.culprits[0].box
            points = np.vstack([corners(held), *(mark.points for mark in spot.marks)])
            near = max(near, float(view.local(points)[:, 2].min()) - 12 * self._pixel)
        far = 1000 * spot.distance
        camera.CreateClippingRangeAttr(Gf.Vec2f(near / self._unit, far / self._unit))
        camera.CreateFocusDistanceAttr(spot.distance / self._unit)

    def _mark(self, name: str, mark: Mark) -> None:
        start, end = mark.points[0], mark.points[-1]
        if mark.kind == "box":
            self._cage(name, mark.points, mark.color, 1.5)
        elif mark.kind == "point":
            self._ball(name, start, mark.color, 8)
        elif mark.kind == "segment":
            self._rod(name, start, end, mark.color, 2.5)
            self._ball(f"{name}Start", start, mark.color, 5)
            self._ball(f"{name}End", end, mark.color, 5)
        else:
            neck = end + (start - end) * min(0.5, 20 * self._pixel / mark.length)
            self._rod(name, start, neck, mark.color, 2.5)
            self._rod(f"{name}Head", neck, end, mark.color, 7, UsdGeom.Cone)

    def _cage(self, name: str, box: Floats, color: Color, pixels: float) -> None:
        UsdGeom.Scope.Define(self._stage, f"{self._path}/{name}")
        points = corners(box)
        for index, (a, b) in enumerate(_EDGES):
            self._rod(f"{name}/Edge{index}", points[a], points[b], color, pixels)

    def _ball(self, name: str, centre: Floats, color: Color, pixels: float) -> None:
        radius = pixels * self._pixel / self._unit
        ball = self._gprim(UsdGeom.Sphere, name, centre, color, radius, radius)
        ball.CreateRadiusAttr(radius)

    def _rod(
        self, name: str, start: Floats, end: Floats, color: Color, pixels: float, kind: Any = None
    ) -> None:
        if not (length := float(np.linalg.norm(end - start)) / self._unit):
            return
        radius = pixels * self._pixel / self._unit
        middle = (start + end) / 2
        rod = self._gprim(kind or UsdGeom.Cylinder, name, middle, color, radius, length / 2)
        rod.CreateRadiusAttr(radius)
        rod.CreateHeightAttr(length)
        turn = Gf.Rotation(Gf.Vec3d.ZAxis(), Gf.Vec3d(*(end - start)))
        rod.AddOrientOp(UsdGeom.XformOp.PrecisionDouble).Set(turn.GetQuat())

    def _gprim(
        self, kind: Any, name: str, centre: Floats, color: Color, wide: float, tall: float
    ) -> Any:
        """Solids, since not every tool draws curves."""
        gprim = kind.Define(self._stage, f"{self._path}/{name}")
        gprim.AddTranslateOp().Set(Gf.Vec3d(*(centre / self._unit)))
        gprim.CreateExtentAttr([(-wide, -wide, -tall), (wide, wide, tall)])
        gprim.CreateDisplayColorAttr([tuple(round((each / 255) ** 2.2, 4) for each in color)])
        return gprim
