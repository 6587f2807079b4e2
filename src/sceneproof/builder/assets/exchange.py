"""Exchange with other tools: any USD, glTF or OBJ file in, and one .usdz or .glb out."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Sdf, UsdUtils

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError, LimitError
from sceneproof.builder.assets.layer import (
    AssetLayer,
    Origin,
    origin_of,
    part_name,
    replacing,
    unique_name,
)
from sceneproof.builder.assets.reading import Y_TO_Z, Primvars, SceneMeshes, read_scene
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.tolerances import MATRIX_ROUNDING
from sceneproof.render.meshes import triangle_count
from sceneproof.scene.diagnostics import quiet
from sceneproof.scene.files.locations import USD_SUFFIXES
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import form_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shading.material import WHITE, Material, TextureMap

_EMISSIVE_STRENGTH = "KHR_materials_emissive_strength"
SUFFIXES = (*USD_SUFFIXES, ".glb", ".gltf", ".obj")
_TRIANGLE_LIMIT = 2_000_000


def import_asset(path: Path, root: Path | None = None, origin: Origin | None = None) -> AssetLayer:
    """It may use files within `root`, by default its own folder. `origin` overrides the file's.

    The file is flattened rather than referenced, so that its lights, cameras, animation and physics
    stay out of the world, and the asset needs nothing from the folder that it came from.
    """
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        kinds = wording.listing(SUFFIXES, most=len(SUFFIXES), joiner="or")
        raise InputError(f"{path.name} is not an asset. Give a {kinds} file.")
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    scene = read_scene(path, root)
    source = SceneMeshes(scene)
    if sum(triangle_count(form_of(part, 0.0)) for part in source.parts) > _TRIANGLE_LIMIT:
        raise LimitError(f"{path.name} has over {_TRIANGLE_LIMIT:,} triangles. Simplify it.")
    asset = AssetLayer(origin or origin_of(scene.stage))
    upright = np.eye(4) if scene.up == 2 else Y_TO_Z
    for part in source.parts:
        for mesh, material, primvars in source.of(part, part.pose.at(0.0) @ upright):
            if not np.isfinite(mesh.points).all():
                raise InputError(f"{path.name} cannot be read: some of its points are not numbers.")
            welded = mesh if suffix in USD_SUFFIXES else _welded(mesh)
            asset.add_mesh(part_name(part.prim), welded, material, primvars)
    asset.textures = source.textures
    return asset


def _welded(mesh: TriMesh) -> TriMesh:
    """glTF and OBJ split a point at every seam, which would leave solids open."""
    points, indices = np.unique(mesh.points, axis=0, return_inverse=True)
    return TriMesh(points, indices.ravel()[mesh.triangles])


def export_scene(scene_path: Path, out: Path) -> None:
    """Write a .usdz or a .glb. All that the scene uses must lie within its folder."""
    suffix = out.suffix.lower()
    if suffix not in (".usdz", ".glb"):
        raise InputError(f"{out} cannot be exported to. End its name with .usdz or .glb.")
    if not scene_path.is_file() or scene_path.suffix.lower() not in USD_SUFFIXES:
        raise InputError(f"{scene_path} is not a USD file. Check the path.")
    scene = read_scene(scene_path)
    if out.resolve() in {scene.bundle.root / file.path for file in scene.bundle.files}:
        raise InputError(f"{out} is a file of the scene. Export to another name.")
    with replacing(out) as partial, quiet():
        if suffix == ".glb":
            partial.write_bytes(_GlbWriter(scene).write())
        elif scene_path.suffix.lower() == ".usdz":
            partial.write_bytes(scene_path.read_bytes())
        elif not UsdUtils.CreateNewUsdzPackage(Sdf.AssetPath(str(scene.bundle.path)), str(partial)):
            raise InputError(f"{scene_path} cannot be packaged. Run `sceneproof check` on it.")


class _GlbWriter:
    """A scene at its start as binary glTF: Y up, metres, each mesh and image stored once."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._source = scene, SceneMeshes(scene)
        self._nodes: list[dict[str, Any]] = []
        """trimesh's edges. The key of each node ends in its prim's path."""
        self._frames = {"/": np.eye(4)}
        """The world matrix of each group's node."""
        self._geometries: dict[Hashable, list[str]] = {}
        self._arrays: dict[str, dict[str, Any]] = {}
        self._materials: dict[str, Material] = {}
        self._taken: set[str] = set()

    def write(self) -> bytes:
        import trimesh  # It is slow to import.

        self._node("/", "world", Y_TO_Z.T if self._scene.up == 2 else np.eye(4))
        for part in self._source.parts:
            self._add(part)
        out = trimesh.Scene(base_frame="world")
        for name, arrays in self._arrays.items():
            out.geometry[name] = trimesh.Trimesh(**arrays, process=False)
        for node in self._nodes:
            out.graph.update(**node)
        return trimesh.exchange.gltf.export_glb(  # type: ignore[no-untyped-call, no-any-return]
            out, buffer_postprocessor=self._write_materials, tree_postprocessor=self._finish
        )

    def _add(self, part: Part) -> None:
        parent = self._group(part.name.rpartition("/")[0] or "/")
        local = part.pose.at(0.0) @ np.linalg.inv(self._frames[parent])
        key, baked = self._source.instance_key(part), np.eye(4)
        if not _is_orthogonal(local):  # glTF forbids a sheared node.
            key, baked, local = part, local, np.eye(4)
        if key not in self._geometries:
            meshes = self._source.of(part, baked)
            self._geometries[key] = [self._geometry(part.prim.GetName(), *each) for each in meshes]
        for geometry in self._geometries[key]:
            self._node(f"{geometry}{part.name}", parent, local, geometry=geometry)

    def _write_materials(self, buffers: dict[Any, bytes], tree: dict[str, Any]) -> None:
        """trimesh's own materials have 8-bit colours, and compress every JPEG again for each."""
        paths = list(self._source.textures)
        for path, image in self._source.textures.items():
            mime_type = "image/png" if path.endswith(".png") else "image/jpeg"
            tree["textures"].append({"source": len(tree["images"])})
            tree["images"].append({"bufferView": len(buffers), "mimeType": mime_type})
            buffers[path] = image + bytes(-len(image) % 4)
        numbers = {each: n for n, each in enumerate(dict.fromkeys(self._materials.values()))}
        tree["materials"] = [_material_entry(material, paths) for material in numbers]
        if any("extensions" in entry for entry in tree["materials"]):
            tree["extensionsUsed"] = [_EMISSIVE_STRENGTH]
        for mesh in tree["meshes"]:
            (primitive,) = mesh["primitives"]
            primitive["material"] = numbers[self._materials[mesh["name"]]]
            # trimesh marks the attributes that it was handed as custom ones.
            attributes = primitive["attributes"].items()
            primitive["attributes"] = {name.lstrip("_"): index for name, index in attributes}

    def _finish(self, tree: dict[str, Any]) -> None:
        """Name the nodes, and leave each image's padding out of its buffer view."""
        images = self._source.textures.values()
        for entry, image in zip(tree.get("images", ()), images, strict=True):
            tree["bufferViews"][entry["bufferView"]]["byteLength"] = len(image)
        for node in tree["nodes"]:
            node["name"] = node["name"].rpartition("/")[2] or self._scene.bundle.path.stem

    def _group(self, path: str) -> str:
        if path not in self._frames:
            parent = self._group(path.rpartition("/")[0] or "/")
            node, outer = self._scene.layout.nodes.get(path), self._frames[parent]
            own = node.pose.at(0.0) if node else outer
            # Beneath an uneven scale, a turned child would be sheared.
            self._frames[path] = own if _is_orthogonal(own, uniform=True) else outer
            self._node(path, parent, self._frames[path] @ np.linalg.inv(outer))
        return path

    def _node(self, path: str, parent: str, matrix: Floats, **more: str) -> None:
        self._nodes.append({"frame_to": path, "frame_from": parent, "matrix": matrix.T, **more})

    def _geometry(self, name: str, mesh: TriMesh, material: Material, primvars: Primvars) -> str:
        columns = {"POSITION": mesh.points[mesh.triangles], "NORMAL": primvars["normals"]}
        if "st" in primvars:
            columns["TEXCOORD_0"] = primvars["st"] * (1, -1) + (0, 1)
        if "displayColor" in primvars:
            columns["COLOR_0"] = primvars["displayColor"].clip(0, 1)
        # glTF has one index for all attributes, so a vertex is a distinct row of them all.
        rows = np.dstack(list(columns.values())).reshape(mesh.triangles.size, -1).astype("<f4")
        keys = rows.view(f"V{rows[0].nbytes}").ravel()
        _, first, indices = np.unique(keys, return_index=True, return_inverse=True)
        values = {key: each.reshape(len(rows), -1)[first] for key, each in columns.items()}
        points, name = values.pop("POSITION"), unique_name(name, self._taken)
        faces = indices.reshape(-1, 3)
        self._arrays[name] = {"vertices": points, "faces": faces, "vertex_attributes": values}
        self._materials[name] = material
        return name


def _is_orthogonal(matrix: Floats, uniform: bool = False) -> bool:
    """Whether its axes are at right angles and, if `uniform`, of one length."""
    products = matrix[:3, :3] @ matrix[:3, :3].T
    lengths = np.diag(products)
    error = np.abs(products - np.eye(3) * (lengths.mean() if uniform else lengths)).max()
    return bool(lengths.min() > 0 and error <= MATRIX_ROUNDING * lengths.min())


def _material_entry(material: Material, texture_paths: list[str]) -> dict[str, Any]:
    color, opacity = WHITE if material.vertex_colors else material.color, material.opacity
    factor = color.scale[:3] if isinstance(color, TextureMap) else color
    alpha = opacity.scale[3] if isinstance(opacity, TextureMap) else opacity
    factors = np.array([*factor, alpha, material.metal, material.roughness])
    *base, metal, roughness = factors.clip(0, 1).tolist()
    surface = {"baseColorFactor": base, "metallicFactor": metal, "roughnessFactor": roughness}
    entry: dict[str, Any] = {"pbrMetallicRoughness": surface, "doubleSided": True}
    if isinstance(color, TextureMap):
        surface["baseColorTexture"] = {"index": texture_paths.index(color.path)}
    if base[3] < 1 or isinstance(opacity, TextureMap):
        entry["alphaMode"] = "BLEND"
    if isinstance(material.emission, tuple):
        strength = max(*material.emission, 1)
        entry["emissiveFactor"] = [max(each, 0) / strength for each in material.emission]
        if strength > 1:
            entry["extensions"] = {_EMISSIVE_STRENGTH: {"emissiveStrength": strength}}
    return entry
