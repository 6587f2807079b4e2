"""Any USD, glTF or OBJ file as an asset."""

from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError, LimitError
from sceneproof.builder.assets.asset import Asset, Mesh, Origin
from sceneproof.builder.assets.files.saving import ORIGIN_KEY
from sceneproof.builder.assets.files.usd import Y_TO_Z, drawn, open_usd
from sceneproof.scene.locations import USD_SUFFIXES

SUFFIXES = (*USD_SUFFIXES, ".glb", ".gltf", ".obj")
MOST_TRIANGLES = 2_000_000


def load_asset(path: Path, root: Path | None = None) -> Asset:
    """In metres with Z up. It may use files within `root`, by default its own folder."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        kinds = wording.listing(SUFFIXES, most=len(SUFFIXES), joiner="or")
        raise InputError(f"{path.name} is not an asset. Give a {kinds} file.")
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    scene = open_usd(path, root)
    upright = np.eye(4) if scene.up == 2 else Y_TO_Z
    placed = [(mesh, part.pose.at(0.0)) for part, meshes in drawn(scene) for mesh in meshes]
    if sum(len(mesh.triangles) for mesh, _ in placed) > MOST_TRIANGLES:
        raise LimitError(f"{path.name} has over {MOST_TRIANGLES:,} triangles. Simplify it.")
    meshes = [mesh.moved(matrix @ upright) for mesh, matrix in placed]
    if not all(np.isfinite(mesh.points).all() for mesh in meshes):
        raise InputError(f"{path.name} cannot be read: some of its points are not numbers.")
    default = scene.stage.GetDefaultPrim()
    saved = default.GetCustomDataByKey(ORIGIN_KEY) if default else None
    origin: Origin = next((each for each in get_args(Origin) if each == saved), "library")
    return Asset(tuple(meshes if suffix in USD_SUFFIXES else map(_welded, meshes)), origin)


def _welded(mesh: Mesh) -> Mesh:
    """glTF and OBJ split a point at every seam, which would leave solids open."""
    points, places = np.unique(mesh.points, axis=0, return_inverse=True)
    return replace(mesh, points=points, triangles=places.ravel()[mesh.triangles].astype(np.int32))
