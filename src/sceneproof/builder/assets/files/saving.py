"""An asset as a USD component."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Gf, Kind, Sdf, Tf, Usd, UsdGeom, UsdPhysics, UsdShade, Vt

from sceneproof.basics import files
from sceneproof.basics.errors import InputError, WriteError
from sceneproof.builder.assets import pictures
from sceneproof.builder.assets.asset import Asset, Material, Mesh
from sceneproof.geometry.arrays import Floats
from sceneproof.scene.diagnostics import cause

ORIGIN_KEY, PART_KEY = "sceneproof:origin", "sceneproof:part"
_TYPES = Sdf.ValueTypeNames


def save_asset(asset: Asset, path: Path) -> None:
    """Write a .usda, .usdc or .usd file, and its images into `textures/` beside it.

    The default prim is an Xform with no transform of its own. Images are named by their content,
    so assets in one folder share them.
    """
    if path.suffix not in (".usda", ".usdc", ".usd"):
        raise InputError(f"{path} is no name for an asset. End it with .usda, .usdc or .usd.")
    stage = _stage(asset)
    for image in {mesh.material.image for mesh in asset.meshes}:
        if image is not None:
            files.write_whole(path.parent / _image_path(image), image)
    with replacing(path) as partial:
        stage.GetRootLayer().Export(str(partial))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file for USD to write, which takes the place of `path` whole or not at all."""
    try:
        with files.replacing(path, path.suffix) as partial:
            yield partial
    except Tf.ErrorException as error:
        raise WriteError(f"{path} cannot be written: {cause(error)}.") from error


def _stage(asset: Asset) -> Usd.Stage:
    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageUpAxis(stage, "Z")
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    root = UsdGeom.Xform.Define(stage, "/Asset").GetPrim()
    stage.SetDefaultPrim(root)
    Usd.ModelAPI(root).SetKind(Kind.Tokens.component)
    root.SetCustomDataByKey(ORIGIN_KEY, asset.origin)
    UsdGeom.Scope.Define(stage, "/Asset/Looks")
    looks: dict[tuple[Material, bool], Any] = {}
    taken = {"Looks"}
    for mesh in asset.meshes:
        name = _prim_name(mesh.name, taken)
        look = mesh.material, mesh.colors is not None
        if look not in looks:
            looks[look] = _material(stage, f"/Asset/Looks/{name}", *look)
        prim = _mesh(stage, f"/Asset/{name}", mesh)
        UsdShade.MaterialBindingAPI.Apply(prim).Bind(looks[look])
    return stage


def _prim_name(name: str, taken: set[str]) -> str:
    stem = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[-60:]
    return claim(stem if stem[:1].isalpha() else f"part_{stem}".rstrip("_"), taken)


def claim(stem: str, taken: set[str]) -> str:
    """The name or path, numbered if it is taken. It is then taken too."""
    free, number = stem, 1
    while free in taken:
        number += 1
        free = f"{stem}_{number}"
    taken.add(free)
    return free


def _mesh(stage: Usd.Stage, path: str, mesh: Mesh) -> Usd.Prim:
    shape = UsdGeom.Mesh.Define(stage, path)
    points = mesh.points.astype(np.float32)
    shape.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(points))
    shape.CreateExtentAttr(Vt.Vec3fArray.FromNumpy(np.array([points.min(0), points.max(0)])))
    shape.CreateFaceVertexCountsAttr(Vt.IntArray.FromNumpy(np.full(len(mesh.triangles), 3, "i4")))
    shape.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(mesh.triangles.astype("i4").ravel()))
    shape.CreateSubdivisionSchemeAttr("none")
    _primvar(shape, "normals", _TYPES.Normal3fArray, mesh.normals)
    if mesh.uvs is not None:
        _primvar(shape, "st", _TYPES.TexCoord2fArray, mesh.uvs)
    if mesh.colors is not None:
        _primvar(shape, "displayColor", _TYPES.Color3fArray, mesh.colors * mesh.material.color)
    elif mesh.material.image is None:
        shape.CreateDisplayColorAttr([mesh.material.color])
    prim = shape.GetPrim()
    prim.SetCustomDataByKey(PART_KEY, mesh.name)
    UsdPhysics.CollisionAPI.Apply(prim)
    # Unlike bare triangles, this still works when a user makes the object a rigid body.
    UsdPhysics.MeshCollisionAPI.Apply(prim).CreateApproximationAttr("convexDecomposition")
    return prim


def _primvar(shape: Any, name: str, kind: Any, corners: Floats) -> None:
    """Each distinct value is stored once."""
    width = corners.shape[-1]
    rows = np.ascontiguousarray(corners.reshape(-1, width).round(4) + 0.0, np.float32)
    order = np.lexsort(rows.T)
    fresh = np.r_[True, (rows[order][1:] != rows[order][:-1]).any(axis=1)]
    indices = np.empty(len(rows), np.int32)
    indices[order] = np.cumsum(fresh) - 1
    primvar = UsdGeom.PrimvarsAPI(shape).CreatePrimvar(name, kind, "faceVarying")
    primvar.Set((Vt.Vec2fArray if width == 2 else Vt.Vec3fArray).FromNumpy(rows[order[fresh]]))
    primvar.SetIndices(Vt.IntArray.FromNumpy(indices))


def _material(stage: Usd.Stage, path: str, look: Material, painted: bool) -> Any:
    def shader(name: str, kind: str) -> Any:
        made = UsdShade.Shader.Define(stage, f"{path}/{name}")
        made.CreateIdAttr(kind)
        return made

    def reader(name: str, kind: str, output: Any) -> Any:
        made = shader("Reader", f"UsdPrimvarReader_{kind}")
        made.CreateInput("varname", _TYPES.String).Set(name)
        return made.CreateOutput("result", output)

    material = UsdShade.Material.Define(stage, path)
    surface = shader("Surface", "UsdPreviewSurface")
    material.CreateSurfaceOutput().ConnectToSource(surface.CreateOutput("surface", _TYPES.Token))
    color = surface.CreateInput("diffuseColor", _TYPES.Color3f)
    color.Set(look.color)
    surface.CreateInput("metallic", _TYPES.Float).Set(look.metal)
    surface.CreateInput("roughness", _TYPES.Float).Set(look.roughness)
    opacity = surface.CreateInput("opacity", _TYPES.Float)
    opacity.Set(look.opacity)
    if any(look.emission):
        surface.CreateInput("emissiveColor", _TYPES.Color3f).Set(look.emission)
    if look.image is not None:
        texture = shader("Texture", "UsdUVTexture")
        texture.CreateInput("file", _TYPES.Asset).Set(f"./{_image_path(look.image)}")
        texture.CreateInput("sourceColorSpace", _TYPES.Token).Set("sRGB")
        texture.CreateInput("scale", _TYPES.Float4).Set(Gf.Vec4f(*look.color, look.opacity))
        for wrap in ("wrapS", "wrapT"):
            texture.CreateInput(wrap, _TYPES.Token).Set("repeat")
        place = reader("st", "float2", _TYPES.Float2)
        texture.CreateInput("st", _TYPES.Float2).ConnectToSource(place)
        color.ConnectToSource(texture.CreateOutput("rgb", _TYPES.Float3))
        if look.cutout:
            opacity.ConnectToSource(texture.CreateOutput("a", _TYPES.Float))
    elif painted:
        color.ConnectToSource(reader("displayColor", "float3", _TYPES.Float3))
    return material


def _image_path(image: bytes) -> str:
    return f"textures/{hashlib.sha256(image).hexdigest()[:16]}{pictures.suffix_of(image)}"
