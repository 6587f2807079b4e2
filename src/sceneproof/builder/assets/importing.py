"""Makes an asset of any USD, glTF or OBJ file.

The file is flattened rather than referenced, so that its lights, cameras, animation and physics
stay out of the world, and the asset needs nothing from the folder that it came from.
"""

from pathlib import Path

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError, LimitError
from sceneproof.builder.assets.layer import AssetLayer, Origin, origin_of, part_name
from sceneproof.builder.assets.reading import Y_TO_Z, SceneMeshes, read_scene
from sceneproof.geometry.mesh import TriMesh
from sceneproof.render.meshes import triangle_count
from sceneproof.scene.files.locations import USD_SUFFIXES
from sceneproof.scene.placement import form_of

SUFFIXES = (*USD_SUFFIXES, ".glb", ".gltf", ".obj")
_TRIANGLE_LIMIT = 2_000_000


def import_asset(path: Path, root: Path | None = None, origin: Origin | None = None) -> AssetLayer:
    """It may use files within `root`, by default its own folder. `origin` overrides the file's."""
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
