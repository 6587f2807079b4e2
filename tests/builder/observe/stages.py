"""A live stage of coloured boxes, with its staging, made without the verbs."""

import io

import numpy as np
from PIL import Image
from pxr import Gf, Sdf, Usd, UsdGeom
from support import box

from sceneproof.builder.observe.inputs import INWARDS, NamedPrim, Opening, RoomPlan, Staging
from sceneproof.builder.observe.step_image import StepPainter
from sceneproof.scene.scene import Scene

RED, GREEN, GREY = (0.8, 0, 0), (0, 0.6, 0), (0.4, 0.4, 0.4)
SLAB = np.array([[-9, -9, -0.05], [9, 9, 0]])


class BoxStage:
    def __init__(self, folder, up="Z", unit=1.0):
        self.stage = Usd.Stage.CreateInMemory()
        UsdGeom.SetStageUpAxis(self.stage, up)
        UsdGeom.SetStageMetersPerUnit(self.stage, unit)
        self._scene = Scene.of_stage(self.stage, [folder])
        self.objects, self.room = {}, None

    @property
    def scene(self):
        self._scene = self._scene.refreshed()
        return self._scene

    def add(self, name, size, center=(0, 0, 0), color=GREY, yaw=0, opacity=1, **more):
        half = np.divide(size, 2)
        source = Sdf.Layer.CreateAnonymous(".usda")
        source.ImportFromString(f"#usda 1.0\n{box('Box', (-half).tolist(), half.tolist())}")
        Sdf.CopySpec(source, "/Box", self.stage.GetRootLayer(), f"/{name}")
        mesh = UsdGeom.Mesh.Get(self.stage, f"/{name}")
        mesh.AddTranslateOp().Set(Gf.Vec3d(*map(float, center)))
        mesh.AddRotateZOp().Set(yaw)
        mesh.CreateDisplayColorAttr([color])
        mesh.CreateDisplayOpacityAttr([opacity])
        turn = np.array(Gf.Matrix3d(Gf.Rotation((0, 0, 1), yaw)))
        kind, asset = name.partition("_copy_")[0], repr((size, color))
        self.objects[name] = NamedPrim(f"/{name}", kind=kind, asset=asset, turn=turn, **more)

    def enclose(self, side=4.0, height=2.5, color=GREY):
        self.add("ceiling", (side, side, 0.1), (0, 0, height + 0.05), color, fixed=True)
        for name, way in INWARDS.items():
            size = (0.1, side, height) if way[0] else (side + 0.2, 0.1, height)
            center = (*(-np.array(way[:2]) * (side / 2 + 0.05)), height / 2)
            self.add(name, size, center, color, fixed=True)
        door = Opening(what="door", wall="wall_west", along=1, width=0.9, bottom=0, top=2)
        self.room = RoomPlan((side, side, height), (door,))

    def staging(self, **more):
        return Staging(dict(self.objects), room=self.room, **{"slab": SLAB, **more})

    def draw(self, without=(), painter=None, code="482", **more):
        return (painter or StepPainter()).draw(self.scene, self.staging(**more), code, without)


def pixels(picture):
    return np.asarray(Image.open(io.BytesIO(picture.png))).astype(int)


def where(image, channel):
    """The pixels that are plainly red (0) or green (1)."""
    return image[..., channel] > np.delete(image, channel, axis=2).max(axis=2) + 70
