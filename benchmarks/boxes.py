"""Scenes of many boxes that stand apart on a floor, as distinct meshes or as point instances."""

import itertools
import math
from pathlib import Path

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade, Vt

PAINTS, GROUP = 20, 100
_QUADS = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
_SIGNS = np.array(list(itertools.product((-1, 1), repeat=3)))


def write_meshes(path: Path, count: int) -> None:
    """Each has its own size, an extent, a transform, a kind and one of twenty materials."""
    stage, side = _yard(path, count)
    stage.Save()
    del stage  # Copying specs is far quicker with no stage to recompose.
    layer = Sdf.Layer.FindOrOpen(str(path))
    halves = np.random.default_rng(1).uniform(0.1, 0.4, (count, 3))
    with Sdf.ChangeBlock():
        for index, half in enumerate(halves):
            if index % GROUP == 0:
                name = f"Row_{index // GROUP}"
                row = Sdf.PrimSpec(layer.GetPrimAtPath("/Yard"), name, Sdf.SpecifierDef, "Xform")
                row.kind = "group"
            box = row.path.AppendChild(f"Box_{index}")
            Sdf.CopySpec(layer, "/Yard/Floor", layer, box)
            spec = layer.GetPrimAtPath(box)
            points = Vt.Vec3fArray.FromNumpy(_SIGNS * half)
            spec.attributes["points"].default = points
            spec.attributes["extent"].default = Vt.Vec3fArray([points[0], points[-1]])
            y, x = divmod(index, side)
            spec.attributes["xformOp:translate"].default = Gf.Vec3d(x + 0.5, y + 0.5, half[2])
            targets = spec.relationships["material:binding"].targetPathList
            targets.explicitItems = [f"/Yard/Looks/Paint_{index % PAINTS}"]
    layer.Save()


def write_instances(path: Path, count: int) -> None:
    """Three prototypes, each a mesh raised within a group. Every instance is turned and scaled."""
    stage, side = _yard(path, count)
    instancer, chance = (
        UsdGeom.PointInstancer.Define(stage, "/Yard/Crates"),
        np.random.default_rng(1),
    )
    for kind, height in enumerate((0.1, 0.2, 0.3)):
        prototype = UsdGeom.Xform.Define(stage, f"/Yard/Crates/Kinds/Crate_{kind}").GetPath()
        _box(stage, f"{prototype}/Body", (0.3, 0.2, height), (0, 0, height))
        instancer.GetPrototypesRel().AddTarget(prototype)
    y, x = np.divmod(np.arange(count), side)
    angles, turns = chance.uniform(0, math.pi, count), np.zeros((count, 4), np.float32)
    turns[:, 2], turns[:, 3] = np.sin(angles), np.cos(angles)
    instancer.CreateProtoIndicesAttr(Vt.IntArray.FromNumpy(chance.integers(0, 3, count)))
    instancer.CreatePositionsAttr(Vt.Vec3fArray.FromNumpy(np.stack((x + 0.5, y + 0.5, 0 * x), 1)))
    instancer.CreateOrientationsfAttr(Vt.QuatfArray.FromNumpy(turns))
    instancer.CreateScalesAttr(Vt.Vec3fArray.FromNumpy(chance.uniform(0.7, 1.2, (count, 3))))
    stage.Save()


def _yard(path: Path, count: int) -> tuple[Usd.Stage, int]:
    stage, side = Usd.Stage.CreateNew(str(path)), math.ceil(math.sqrt(count))
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    UsdGeom.SetStageUpAxis(stage, "Z")
    stage.SetDefaultPrim(UsdGeom.Xform.Define(stage, "/Yard").GetPrim())
    stage.GetDefaultPrim().SetKind("assembly")
    UsdGeom.Scope.Define(stage, "/Yard/Looks")
    for index in range(PAINTS):
        paint = UsdShade.Material.Define(stage, f"/Yard/Looks/Paint_{index}")
        shader = UsdShade.Shader.Define(stage, paint.GetPath().AppendChild("Surface"))
        shader.CreateIdAttr("UsdPreviewSurface")
        shader.CreateInput("diffuseColor", Sdf.ValueTypeNames.Color3f).Set((index / PAINTS,) * 3)
        paint.CreateSurfaceOutput().ConnectToSource(shader.ConnectableAPI(), "surface")
    floor = _box(stage, "/Yard/Floor", (side / 2, side / 2, 0.05), (side / 2, side / 2, -0.05))
    floor.SetKind("component")
    UsdShade.MaterialBindingAPI.Apply(floor).Bind(paint)
    return stage, side


def _box(stage: Usd.Stage, path: str, half: tuple[float, ...], at: tuple[float, ...]) -> Usd.Prim:
    mesh, points = UsdGeom.Mesh.Define(stage, path), Vt.Vec3fArray.FromNumpy(_SIGNS * half)
    mesh.CreatePointsAttr(points)
    mesh.CreateExtentAttr([points[0], points[-1]])
    mesh.CreateFaceVertexCountsAttr([len(quad) for quad in _QUADS])
    mesh.CreateFaceVertexIndicesAttr([corner for quad in _QUADS for corner in quad])
    mesh.CreateSubdivisionSchemeAttr("none")
    mesh.AddTranslateOp().Set(at)
    return mesh.GetPrim()
