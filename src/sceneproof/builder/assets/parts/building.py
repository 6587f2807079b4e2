"""Parts to an asset. So far: boxes and cylinders."""

import numpy as np
from manifold3d import Manifold

from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.asset import Asset, Material, Mesh
from sceneproof.builder.assets.colors import read_color
from sceneproof.builder.assets.normals import corner_normals


def build_parts(parts: object) -> Asset:
    if not isinstance(parts, list) or not parts:
        raise InputError("parts must be a list of shapes.")
    meshes = []
    for number, part in enumerate(parts, 1):
        try:
            if part["shape"] == "box":
                solid = Manifold.cube(part["size"], True)
            elif part["shape"] == "cylinder":
                solid = Manifold.cylinder(part["height"], part["radius"], center=True, quality=32)
            else:
                raise ValueError("its shape must be box or cylinder")
            raw = solid.translate(part.get("at", (0, 0, 0))).to_mesh64()
            material = Material(read_color(part.get("color", "grey")))
        except Exception as error:
            raise InputError(f"part {number}: {error}.") from None
        points, triangles = np.array(raw.vert_properties), np.array(raw.tri_verts, np.int32)
        name = part.get("name", f"{part['shape']}_{number}")
        normals = corner_normals(points, triangles)
        meshes.append(Mesh(name, points, triangles, normals, None, material))
    return Asset(tuple(meshes))
