"""How large a glTF scene will be, told from its JSON. Each use of a mesh becomes a copy."""

from functools import cache

from sceneproof.basics import limits
from sceneproof.scene.conversion.gltf_file import GltfFile

_TRIANGLES = 4


def require_modest(file: GltfFile, roots: list[int]) -> None:
    @cache
    def triangles_of(mesh: int) -> int:
        total = 0
        for primitive in file.get("meshes", mesh)["primitives"]:
            if (places := primitive["attributes"].get("POSITION")) is not None:
                corners = length(primitive.get("indices", places))
                total += corners // 3 if primitive.get("mode") in (None, _TRIANGLES) else corners
        return total

    def length(accessor: int) -> int:
        return max(int(file.get("accessors", accessor)["count"]), 0)

    prims = triangles = 0
    pending, seen = list(roots), set()
    while pending:
        if (index := pending.pop()) in seen:
            continue
        seen.add(index)
        node = file.get("nodes", index)
        pending += node.get("children", ())
        repeats = node.get("extensions", {}).get("EXT_mesh_gpu_instancing")
        copies = max(map(length, repeats["attributes"].values()), default=0) if repeats else 0
        prims += 1 + 2 * copies
        triangles += triangles_of(node["mesh"]) * max(copies, 1) if "mesh" in node else 0
    limits.require("prims", prims, file.source.scene.name)
    limits.require("triangles", triangles, file.source.scene.name)
