"""Writes a chute too shallow for its parcel, and its repair. Usage: python make.py [FOLDER]"""

import sys
from pathlib import Path

from pxr import Usd, UsdGeom, UsdPhysics, UsdShade

FRICTION = 0.5
"""The parcel slides from atan(0.5) = 26.6° on."""


def block(stage: Usd.Stage, path: str, centre: tuple, size: tuple) -> Usd.Prim:
    cube = UsdGeom.Cube.Define(stage, path)
    cube.CreateSizeAttr(1)
    cube.CreateExtentAttr([(-0.5,) * 3, (0.5,) * 3])
    cube.AddTranslateOp().Set(centre)
    cube.AddScaleOp().Set(size)
    UsdPhysics.CollisionAPI.Apply(cube.GetPrim())
    return cube.GetPrim()


def write_ramp(path: Path, degrees: float) -> None:
    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    UsdGeom.SetStageUpAxis(stage, "Z")
    world = UsdGeom.Xform.Define(stage, "/World").GetPrim()
    stage.SetDefaultPrim(world)

    card = UsdShade.Material.Define(stage, "/World/Card")
    grip = UsdPhysics.MaterialAPI.Apply(card.GetPrim())
    grip.CreateStaticFrictionAttr(FRICTION)
    grip.CreateDynamicFrictionAttr(0.4)
    UsdShade.MaterialBindingAPI.Apply(world).Bind(card, materialPurpose="physics")

    block(stage, "/World/Floor", (0, 0, -0.05), (5, 2, 0.1))
    chute = UsdGeom.Xform.Define(stage, "/World/Chute")
    chute.AddTranslateOp().Set((0, 0, 0.02))
    chute.AddRotateYOp().Set(degrees)
    block(stage, "/World/Chute/Bed", (-1, 0, -0.01), (2, 0.6, 0.02))
    block(stage, "/World/Chute/Stop", (-0.01, 0, 0.1), (0.02, 0.6, 0.2))
    parcel = block(stage, "/World/Chute/Parcel", (-1.7, 0, 0.075), (0.4, 0.3, 0.15))
    UsdPhysics.RigidBodyAPI.Apply(parcel)
    UsdPhysics.MassAPI.Apply(parcel).CreateMassAttr(2)
    block(stage, "/World/Spare", (1, 0, 0.075), (0.4, 0.3, 0.15))
    stage.GetRootLayer().Export(str(path))


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    write_ramp(folder / "scene.usda", degrees=25)
    write_ramp(folder / "repaired.usda", degrees=28)
