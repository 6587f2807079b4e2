"""glTF and OBJ, read through trimesh. Both are taken as metres, with Y up and the front at +Z."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from sceneproof.basics.errors import InputError, LimitError
from sceneproof.builder.assets import pictures
from sceneproof.builder.assets.asset import WHITE, Asset, Material, Mesh, Rgb
from sceneproof.builder.assets.colors import linear
from sceneproof.builder.assets.files.usd import Y_TO_Z
from sceneproof.builder.assets.normals import corner_normals
from sceneproof.geometry.topology import area_vectors
from sceneproof.scene.diagnostics import cause

FOREIGN_SUFFIXES = (".glb", ".gltf", ".obj")
MOST_TRIANGLES = 2_000_000


class _Neighbours(Mapping[str, bytes]):
    """The buffers, materials and images that a file names, if they lie within the root."""

    def __init__(self, place: tuple[Path, Path] | None) -> None:
        self._place = place

    def __getitem__(self, name: str) -> bytes:
        if self._place is not None:
            folder, root = self._place
            path = (folder / unquote(name).strip().replace("\\", "/")).resolve()
            if path.is_relative_to(root.resolve()) and path.is_file():
                return path.read_bytes()
        raise FileNotFoundError(f"{name} is not in its folder")

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 1  # trimesh passes over a resolver that is false.


def read_foreign(data: bytes, name: str, place: tuple[Path, Path] | None = None) -> Asset:
    """`place` is the file's folder, and the root that what it names must lie within."""
    import trimesh

    kind = name.rpartition(".")[2].lower()
    neighbours: Any = _Neighbours(place)
    try:
        scene: Any = trimesh.load_scene(BytesIO(data), kind, neighbours, process=False)
        nodes = [(node, *scene.graph[node]) for node in scene.graph.nodes_geometry]
        placed = [
            (str(node), matrix, scene.geometry[key])
            for node, matrix, key in nodes
            if len(getattr(scene.geometry[key], "faces", ()))
        ]
        if sum(len(shape.faces) for _, _, shape in placed) > MOST_TRIANGLES:
            raise LimitError(f"{name} has over {MOST_TRIANGLES:,} triangles. Simplify it.")
        images: dict[int, bytes] = {}
        meshes = [
            _mesh(node, shape, kind, images).moved(matrix.T @ Y_TO_Z)
            for node, matrix, shape in placed
        ]
    except InputError:
        raise
    except Exception as error:  # trimesh lets through whatever a damaged file provokes.
        raise InputError(f"{name} cannot be read: {cause(error)}.") from error
    if not all(np.isfinite(mesh.points).all() for mesh in meshes):
        raise InputError(f"{name} cannot be read: some of its points are not numbers.")
    return Asset(tuple(mesh for mesh in meshes if len(mesh.triangles)), "library")


def _mesh(name: str, shape: Any, kind: str, images: dict[int, bytes]) -> Mesh:
    vertices, faces = np.asarray(shape.vertices, np.float64), np.asarray(shape.faces)
    faces = faces[area_vectors(vertices[faces]).any(axis=1)]
    # These formats split a point at every seam, which would leave solids open.
    used, corners = np.unique(faces, return_inverse=True)
    points, welded = np.unique(vertices[used], axis=0, return_inverse=True)
    triangles = welded.ravel()[corners].reshape(-1, 3).astype(np.int32)
    given = shape._cache.cache.get("vertex_normals")  # The property would invent them.
    if given is not None and len(given) == len(vertices):
        normals = np.nan_to_num(np.asarray(given, np.float64)[faces])
    else:
        normals = corner_normals(points, triangles) if len(faces) else np.zeros((0, 3, 3))
    mesh = Mesh(name, points, triangles, normals, None, Material())
    visual, painted = shape.visual, None
    if visual.kind == "vertex":
        painted = visual.vertex_colors
    elif visual.kind == "texture":
        material, image = _material(visual.material)
        mesh = replace(mesh, material=material)
        if image is not None and visual.uv is not None and len(visual.uv) == len(vertices):
            if id(image) not in images:
                images[id(image)] = pictures.encoded(image)
            uvs = np.nan_to_num(np.asarray(visual.uv, np.float64)[faces])
            return replace(mesh, uvs=uvs, material=replace(material, image=images[id(image)]))
        painted = visual.vertex_attributes.get("color")
    if painted is None:
        return mesh
    painted = np.asarray(painted)
    colors = painted[faces, :3] / (np.iinfo(painted.dtype).max if painted.dtype.kind == "u" else 1)
    material = mesh.material if visual.kind == "texture" else Material(WHITE)
    return replace(mesh, colors=linear(colors) if kind == "obj" else colors, material=material)


def _material(given: Any) -> tuple[Material, Any]:
    """With its image, if it has one."""
    if not hasattr(given, "baseColorFactor"):
        # trimesh gives a tiny grey image to a mesh that has UVs and no material.
        image = given.image if given.image is not None and max(given.image.size) > 2 else None
        return Material(WHITE if image else _rgb(given.diffuse[:3] / 255)), image
    factor = np.ones(4) if given.baseColorFactor is None else given.baseColorFactor / 255
    sheer, mapped = given.alphaMode in ("BLEND", "MASK"), given.metallicRoughnessTexture
    _, rough, metal = np.asarray(mapped.convert("RGB")).mean((0, 1)) / 255 if mapped else (1, 1, 1)
    glows = given.emissiveFactor is not None and given.emissiveTexture is None
    material = Material(
        color=_rgb(factor[:3]),
        metal=float(metal * (1 if given.metallicFactor is None else given.metallicFactor)),
        roughness=float(rough * (1 if given.roughnessFactor is None else given.roughnessFactor)),
        opacity=float(factor[3]) if sheer else 1.0,
        emission=_rgb(given.emissiveFactor if glows else (0, 0, 0)),
        cutout=sheer and given.baseColorTexture is not None,
    )
    return material, given.baseColorTexture


def _rgb(values: Any) -> Rgb:
    return float(values[0]), float(values[1]), float(values[2])
