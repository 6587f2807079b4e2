"""An asset: a USD layer and its texture files. Metres, Z up, front -Y.

The default prim, /Asset, is a component with no transform of its own. Each part is one triangle
mesh beneath it, and the materials are in /Asset/Looks.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from pxr import Sdf, Tf, Usd, UsdGeom

from sceneproof.basics import files
from sceneproof.basics.errors import InputError, WriteError
from sceneproof.builder.assets.normals import corner_normals
from sceneproof.builder.assets.reading import material_of, read_scene
from sceneproof.builder.assets.textures import texture_path
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_of, union
from sceneproof.geometry.mesh import TriMesh
from sceneproof.scene.authoring import (
    Types,
    add_attribute,
    apply_schemas,
    define_prim,
    int_array,
    vector_array,
    write_polygons,
    write_primvar,
)
from sceneproof.scene.diagnostics import cause
from sceneproof.scene.shading.material import Material, TextureMap, bind_material, write_material

Origin = Literal["parts", "library", "generated", "model"]
_PRIMVAR_DECIMALS = 4
KEY_LENGTH = 16


class AssetLayer:
    def __init__(self, origin: Origin = "parts") -> None:
        self.layer = Sdf.Layer.CreateAnonymous()
        self.textures: dict[str, bytes] = {}
        """PNG and JPEG files, by the asset paths that the materials give them."""
        self._materials: dict[Material, Sdf.Path] = {}
        self._names = {"Looks"}
        self.layer.pseudoRoot.SetInfo("upAxis", "Z")
        self.layer.pseudoRoot.SetInfo("metersPerUnit", 1.0)
        self.layer.defaultPrim = "Asset"
        root = define_prim(self.layer.pseudoRoot, "Asset", "Xform")
        root.kind = "component"
        root.customData["sceneproof"] = {"origin": origin}
        define_prim(root, "Looks", "Scope")

    @classmethod
    def open(cls, path: Path) -> AssetLayer:
        """An editable copy of a file that `save` wrote. For any other, use `import_asset`."""
        scene, asset = read_scene(path), cls()
        asset.layer.TransferContent(scene.stage.GetRootLayer())
        has_root = asset.layer.defaultPrim == "Asset" and asset.layer.GetPrimAtPath("/Asset/Looks")
        if not (has_root and all(map(_is_triangle_mesh, asset.prims))):
            raise InputError(f"{path} is damaged, or is not an asset of a world. Restore it.")
        asset._names |= {prim.GetName() for prim in asset.prims}
        for name in {file.path for file in scene.bundle.files} - {path.name}:
            asset.textures[f"./{name}"] = (scene.bundle.root / name).read_bytes()
        return asset

    def save(self, path: Path) -> None:
        """Write a .usda, .usdc or .usd file, and its images into `textures/` beside it."""
        for name, image in self.textures.items():
            files.write_whole(path.parent / name, image)
        with replacing(path) as partial:
            self.layer.Export(str(partial))

    @cached_property
    def stage(self) -> Usd.Stage:
        return Usd.Stage.Open(self.layer)

    @property
    def origin(self) -> Origin:
        return origin_of(self.stage)

    @property
    def prims(self) -> list[Usd.Prim]:
        """The mesh prims."""
        children = self.stage.GetDefaultPrim().GetChildren()
        return [prim for prim in children if prim.IsA(UsdGeom.Mesh)]

    @property
    def meshes(self) -> list[tuple[str, TriMesh]]:
        """Each part's name and geometry."""
        return [(part_name(prim), _geometry(UsdGeom.Mesh(prim))) for prim in self.prims]

    @property
    def box(self) -> Floats:
        """(2, 3): the lowest corner, then the highest. All zero when it is empty."""
        boxes = [mesh.box for _, mesh in self.meshes]
        return union(np.array(boxes)) if boxes else np.zeros((2, 3))

    @property
    def key(self) -> str:
        """A hash of its content. Textures count too, since their names are hashes."""
        digest = hashlib.sha256()

        def add(path: Sdf.Path) -> None:
            spec = self.layer.GetObjectAtPath(path)
            for field in sorted(spec.ListInfoKeys()) if spec else ():
                value = spec.GetInfo(field)
                is_array = field == "default" and spec.typeName.isArray
                digest.update(f"{path} {field}".encode())
                digest.update(np.asarray(value).tobytes() if is_array else str(value).encode())

        self.layer.Traverse("/Asset", add)
        return digest.hexdigest()[:KEY_LENGTH]

    def add_texture(self, image: bytes) -> str:
        """Keep a PNG or JPEG file, and return the path to give a `TextureMap`."""
        path = texture_path(image)
        self.textures[path] = image
        return path

    def add_mesh(
        self,
        name: str,
        mesh: TriMesh,
        material: Material,
        primvars: Mapping[str, Floats] | None = None,
    ) -> None:
        """Add a part, with a collider.

        `name` follows those of the part's groups, as in `frame/leg`, and need not be unique.
        `primvars` has a value for each corner of each triangle: `normals` (computed if absent),
        `st` and `displayColor`.
        """
        root = self.layer.GetPrimAtPath("/Asset")
        prim = define_prim(root, unique_name(_identifier(name), self._names), "Mesh")
        prim.customData["sceneproof"] = {"part": name}
        write_polygons(prim, mesh.points, np.full(len(mesh.triangles), 3), mesh.triangles)
        add_attribute(prim, "extent", Types.Float3Array, vector_array(box_of(mesh.points)))
        primvars = dict(primvars or {})
        if "normals" not in primvars:
            primvars["normals"] = corner_normals(mesh.points, mesh.triangles)
        for primvar, corners in primvars.items():
            _write_indexed_primvar(prim, primvar, corners)
        apply_schemas(prim, "PhysicsCollisionAPI", "PhysicsMeshCollisionAPI")
        # Unlike bare triangles, this still works when a user makes the object a rigid body.
        approximation = "convexDecomposition"
        add_attribute(prim, "physics:approximation", Types.Token, approximation, uniform=True)
        self._bind(prim, material)

    def set_materials(self, changes: Mapping[Usd.Prim, Material]) -> None:
        """Give some of `prims` new materials. Materials and textures left unused are dropped."""
        materials = {prim: changes.get(prim) or material_of(prim) for prim in self.prims}
        colors = [material.color for material in materials.values()]
        used = {color.path for color in colors if isinstance(color, TextureMap)}
        self.textures = {path: image for path, image in self.textures.items() if path in used}
        self._materials.clear()
        with Sdf.ChangeBlock():
            self.layer.GetPrimAtPath("/Asset/Looks").nameChildren.clear()
            for prim, material in materials.items():
                self._bind(self.layer.GetPrimAtPath(prim.GetPath()), material)

    def rescale(self, factor: float, offset: Floats) -> None:
        """Scale every point by a positive factor, then add the offset."""
        for prim in self.prims:
            for attribute in map(prim.GetAttribute, ("points", "extent")):
                attribute.Set(vector_array(np.array(attribute.Get(), float) * factor + offset))

    def _bind(self, prim: Sdf.PrimSpec, material: Material) -> None:
        if material not in self._materials:
            looks = self.layer.GetPrimAtPath("/Asset/Looks")
            self._materials[material] = write_material(looks, prim.name, material)
        bind_material(prim, self._materials[material])
        if material.vertex_colors:
            return
        # Viewers that ignore materials show the display colour.
        for name in ("primvars:displayColor", "primvars:displayColor:indices"):
            if stale := prim.attributes.get(name):
                prim.RemoveProperty(stale)
        if not isinstance(material.color, TextureMap):
            write_primvar(prim, "displayColor", np.array([material.color]), "constant")


def origin_of(stage: Usd.Stage) -> Origin:
    """Where a saved asset came from. A file that does not say is from the owner's library."""
    default = stage.GetDefaultPrim()
    saved = default.GetCustomDataByKey("sceneproof:origin") if default else None
    return next((each for each in get_args(Origin) if each == saved), "library")


def part_name(prim: Usd.Prim) -> str:
    """The name that a gprim was given as a part, or else its own."""
    return str(prim.GetCustomDataByKey("sceneproof:part") or prim.GetName())


def unique_name(stem: str, taken: set[str]) -> str:
    """The name or path, numbered if it is taken. The result is added to `taken`."""
    free, number = stem, 1
    while free in taken:
        number += 1
        free = f"{stem}_{number}"
    taken.add(free)
    return free


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary file for USD to write, which then replaces `path` atomically."""
    try:
        with files.replacing(path, path.suffix) as partial:
            yield partial
    except Tf.ErrorException as error:
        raise WriteError(f"{path} cannot be written: {cause(error)}.") from error


def _geometry(mesh: UsdGeom.Mesh) -> TriMesh:
    points, indices = mesh.GetPointsAttr().Get(), mesh.GetFaceVertexIndicesAttr().Get()
    return TriMesh(np.array(points), np.array(indices))


def _is_triangle_mesh(prim: Usd.Prim) -> bool:
    names = "faceVertexIndices", "faceVertexCounts", "points"
    indices, counts, points = (prim.GetAttribute(name).Get() or [] for name in names)
    is_valid, _ = UsdGeom.Mesh.ValidateTopology(indices, counts, len(points))
    return bool(is_valid and len(indices) == 3 * len(counts) > 0)


def _identifier(name: str) -> str:
    stem = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[-60:]
    return stem if stem[:1].isalpha() else f"part_{stem}".rstrip("_")


def _write_indexed_primvar(prim: Sdf.PrimSpec, name: str, corners: Floats) -> None:
    """Each distinct value is stored once."""
    rows = corners.reshape(-1, corners.shape[-1]).round(_PRIMVAR_DECIMALS) + 0.0
    # Several times as fast as np.unique over rows.
    order = np.lexsort(rows.T)
    is_new = np.r_[True, (rows[order][1:] != rows[order][:-1]).any(axis=1)]
    indices = np.empty(len(rows), np.int32)
    indices[order] = np.cumsum(is_new) - 1
    write_primvar(prim, name, rows[order[is_new]], "faceVarying")
    add_attribute(prim, f"primvars:{name}:indices", Types.IntArray, int_array(indices))
