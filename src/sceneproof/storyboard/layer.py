"""A shot as a USD layer over its staging: one camera, one moment."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdRender

from sceneproof.render.camera import Camera
from sceneproof.scene.scene import Scene
from sceneproof.storyboard.framing import FILM
from sceneproof.storyboard.takes import SCENE

CAMERA = "/Shot/Camera"


def shot_layer(name: str, scene: Scene, camera: Camera, time: float, hidden: Iterable[str]) -> str:
    stage, code = Usd.Stage.CreateInMemory(), scene.clock.code(time)
    UsdGeom.SetStageUpAxis(stage, "XYZ"[scene.up])
    UsdGeom.SetStageMetersPerUnit(stage, scene.meters_per_unit)
    stage.SetTimeCodesPerSecond(scene.clock.rate)
    stage.SetStartTimeCode(code)
    stage.SetEndTimeCode(code)
    UsdGeom.Scope.Define(stage, "/Shot").GetPrim().SetDisplayName(name)
    UsdGeom.Camera.Define(stage, CAMERA).SetFromCamera(_lens(camera, scene.meters_per_unit))
    UsdGeom.Scope.Define(stage, "/Render")
    settings = UsdRender.Settings.Define(stage, "/Render/Shot")
    settings.CreateCameraRel().SetTargets([CAMERA])
    settings.CreateResolutionAttr(Gf.Vec2i(*camera.size))
    stage.SetMetadata("renderSettingsPrimPath", "/Render/Shot")
    for path in hidden:
        # USD ignores opinions inside an instance.
        for above in Sdf.Path(path).GetPrefixes()[:-1]:
            if scene.stage.GetPrimAtPath(above).IsInstance():
                stage.OverridePrim(above).SetInstanceable(False)
        visibility = stage.OverridePrim(path).CreateAttribute(
            "visibility", Sdf.ValueTypeNames.Token, custom=False
        )
        visibility.Set("invisible")
    layer = stage.GetRootLayer()
    if default := scene.stage.GetRootLayer().defaultPrim:
        layer.defaultPrim = default
    # A detached copy, so that the stage does not go looking for the sublayer.
    written = Sdf.Layer.CreateAnonymous(".usda")
    written.TransferContent(layer)
    written.subLayerPaths.append(f"./{SCENE}")
    return str(written.ExportToString())


def _lens(camera: Camera, unit: float) -> Gf.Camera:
    """USD measures a lens in tenths of the stage's unit."""
    left, right, bottom, top = camera.window
    matrix, lens = np.eye(4), Gf.Camera()
    matrix[:3, :3], matrix[3, :3] = camera.axes * [[1], [1], [-1]], camera.position / unit
    lens.transform = Gf.Matrix4d(matrix.tolist())
    if camera.orthographic:
        lens.projection, scale = Gf.Camera.Orthographic, 10 / unit
    else:
        lens.focalLength = scale = FILM / 100 / unit / (right - left)
    lens.horizontalAperture, lens.verticalAperture = (right - left) * scale, (top - bottom) * scale
    lens.horizontalApertureOffset = (right + left) / 2 * scale
    lens.verticalApertureOffset = (top + bottom) / 2 * scale
    lens.clippingRange = Gf.Range1f((camera.near or 0.001) / unit, min(camera.far, 1e5) / unit)
    return lens
