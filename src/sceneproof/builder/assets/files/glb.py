"""A scene at its start as binary glTF: Y up, metres, each mesh and image stored once."""

import json
import struct
from collections import defaultdict
from typing import Any

import numpy as np

from sceneproof.builder.assets import pictures
from sceneproof.builder.assets.asset import Material, Mesh
from sceneproof.builder.assets.files.usd import Y_TO_Z, drawn
from sceneproof.geometry.arrays import Floats
from sceneproof.scene.scene import Scene

_FLOAT, _UNSIGNED = 5126, 5125
_VERTICES, _INDICES = 34962, 34963
_STRENGTH = "KHR_materials_emissive_strength"
_SQUARE = 1e-6


def glb_of(scene: Scene) -> bytes:
    file = _File()
    root = {"name": scene.bundle.path.stem}
    file.node(root, None, Y_TO_Z.T if scene.up == 2 else np.eye(4))
    groups: dict[str, tuple[dict[str, Any], Floats]] = {"": (root, np.eye(4))}
    for part, meshes in drawn(scene):
        names, above = part.name.split("/"), ""
        for name in names[1:-1]:
            path = f"{above}/{name}"
            if path not in groups:
                parent, frame = groups[above]
                node = scene.layout.nodes.get(path)
                own = node.pose.at(0.0) if node else frame
                # Beneath an uneven scale a turned child would be sheared, which glTF forbids.
                own = own if _is_square(own, even=True) else frame
                groups[path] = file.node({"name": name}, parent, own @ np.linalg.inv(frame)), own
            above = path
        parent, frame = groups[above]
        local = part.pose.at(0.0) @ np.linalg.inv(frame)
        if not _is_square(local):
            meshes, local = tuple(mesh.moved(local) for mesh in meshes), np.eye(4)
        if meshes:
            file.node({"name": names[-1], "mesh": file.mesh(meshes)}, parent, local)
    return file.packed()


def _is_square(matrix: Floats, even: bool = False) -> bool:
    """Whether its axes are at right angles, and perhaps of one length."""
    products = matrix[:3, :3] @ matrix[:3, :3].T
    lengths = np.diag(products)
    wanted = np.eye(3) * (lengths.mean() if even else lengths)
    return bool(lengths.min() > 0 and np.abs(products - wanted).max() <= _SQUARE * lengths.min())


class _File:
    def __init__(self) -> None:
        self._lists: dict[str, list[Any]] = defaultdict(list)
        self._data = bytearray()
        self._numbers: dict[object, int] = {}

    def node(
        self, node: dict[str, Any], parent: dict[str, Any] | None, matrix: Floats
    ) -> dict[str, Any]:
        if not np.allclose(matrix, np.eye(4), rtol=0, atol=1e-12):
            # Rows of a row-vector matrix are the columns that glTF lists.
            node["matrix"] = (matrix.round(12) + 0.0).ravel().tolist()
        number = self._add("nodes", node)
        if parent is not None:
            parent.setdefault("children", []).append(number)
        return node

    def mesh(self, meshes: tuple[Mesh, ...]) -> int:
        if meshes not in self._numbers:
            entry = {"name": meshes[0].name, "primitives": [self._primitive(m) for m in meshes]}
            self._numbers[meshes] = self._add("meshes", entry)
        return self._numbers[meshes]

    def packed(self) -> bytes:
        data = bytes(self._data) + bytes(-len(self._data) % 4)
        if data:
            self._add("buffers", {"byteLength": len(data)})
        head = {"asset": {"version": "2.0", "generator": "Sceneproof"}, "scene": 0}
        text = json.dumps(head | {"scenes": [{"nodes": [0]}]} | self._lists).encode()
        text += b" " * (-len(text) % 4)
        body = struct.pack("<I4s", len(text), b"JSON") + text
        if data:
            body += struct.pack("<I4s", len(data), b"BIN\0") + data
        return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body

    def _primitive(self, mesh: Mesh) -> dict[str, Any]:
        columns = {"POSITION": mesh.points[mesh.triangles], "NORMAL": mesh.normals}
        if mesh.uvs is not None:
            columns["TEXCOORD_0"] = mesh.uvs * (1, -1) + (0, 1)
        if mesh.colors is not None:
            columns["COLOR_0"] = mesh.colors.clip(0, 1)
        corners = np.concatenate(list(columns.values()), axis=2).astype("<f4")
        rows = corners.reshape(mesh.triangles.size, -1)
        keys = rows.view(f"V{rows.shape[1] * 4}").ravel()
        _, firsts, indices = np.unique(keys, return_index=True, return_inverse=True)
        ends = np.cumsum([each.shape[2] for each in columns.values()])[:-1]
        attributes = {}
        for name, values in zip(columns, np.hsplit(rows[firsts], ends), strict=True):
            span = {"min": values.min(axis=0).tolist(), "max": values.max(axis=0).tolist()}
            kind = f"VEC{values.shape[1]}"
            attributes[name] = self._accessor(values, kind, _FLOAT, _VERTICES, span)
        return {
            "attributes": attributes,
            "indices": self._accessor(indices.astype("<u4"), "SCALAR", _UNSIGNED, _INDICES, {}),
            "material": self._material(mesh.material),
        }

    def _material(self, material: Material) -> int:
        if material in self._numbers:
            return self._numbers[material]
        surface: dict[str, Any] = {
            "baseColorFactor": np.clip([*material.color, material.opacity], 0, 1).tolist(),
            "metallicFactor": min(max(material.metal, 0), 1),
            "roughnessFactor": min(max(material.roughness, 0), 1),
        }
        entry: dict[str, Any] = {"pbrMetallicRoughness": surface, "doubleSided": True}
        if material.image is not None:
            surface["baseColorTexture"] = {"index": self._texture(material.image)}
        if material.opacity < 1 or material.cutout:
            entry["alphaMode"] = "BLEND"
        if (strength := max(material.emission)) > 0:
            entry["emissiveFactor"] = [max(c, 0) / max(strength, 1) for c in material.emission]
        if strength > 1:
            entry["extensions"] = {_STRENGTH: {"emissiveStrength": strength}}
            self._lists["extensionsUsed"] = [_STRENGTH]
        return self._numbers.setdefault(material, self._add("materials", entry))

    def _texture(self, image: bytes) -> int:
        if image not in self._numbers:
            kind = "image/png" if pictures.suffix_of(image) == ".png" else "image/jpeg"
            source = self._add("images", {"bufferView": self._view(image, {}), "mimeType": kind})
            self._numbers[image] = self._add("textures", {"source": source})
        return self._numbers[image]

    def _accessor(
        self, values: Any, kind: str, component: int, target: int, span: dict[str, Any]
    ) -> int:
        view = self._view(values.tobytes(), {"target": target})
        entry = {"bufferView": view, "componentType": component, "count": len(values), "type": kind}
        return self._add("accessors", entry | span)

    def _view(self, data: bytes, more: dict[str, int]) -> int:
        self._data += bytes(-len(self._data) % 4)
        entry = {"buffer": 0, "byteOffset": len(self._data), "byteLength": len(data)}
        self._data += data
        return self._add("bufferViews", entry | more)

    def _add(self, kind: str, entry: dict[str, Any]) -> int:
        self._lists[kind].append(entry)
        return len(self._lists[kind]) - 1
