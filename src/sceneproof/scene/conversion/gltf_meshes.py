"""A glTF mesh as one USD mesh, with its morph targets and skin applied to its points."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.scene.conversion.account import Damaged
from sceneproof.scene.conversion.authoring import MeshData, Spec
from sceneproof.scene.conversion.gltf_file import Entry, GltfFile
from sceneproof.scene.conversion.gltf_looks import base_color, coordinates_name
from sceneproof.scene.conversion.gltf_motion import GltfAnimation

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
Wardrobe = Callable[[int, bool], Spec]
"""The material of an index, for a mesh with colours of its own or without."""


@dataclass
class GltfMesh:
    polygons: MeshData | None
    strays: Floats
    """The points of lines and of point clouds."""
    rows: list[tuple[Entry, Ints]] = field(default_factory=list)
    """Each primitive of triangles, with those of its vertices that it uses."""


def read_mesh(file: GltfFile, index: int, wardrobe: Wardrobe) -> GltfMesh:
    mesh = GltfMesh(None, np.zeros((0, 3)))
    pieces: list[dict[str, Floats]] = []
    triangles: list[Ints] = []
    coats: dict[tuple[int, bool], list[Ints]] = {}
    double_sided, points, faces = False, 0, 0
    for primitive in file.get("meshes", index)["primitives"]:
        if "POSITION" not in primitive["attributes"]:
            continue
        places = file.read(primitive["attributes"]["POSITION"])
        if places.shape[1] != 3:
            raise Damaged(f"the positions of meshes[{index}] are not 3D")
        if primitive.get("mode", _TRIANGLES) not in (_TRIANGLES, _STRIP, _FAN):
            mesh.strays = np.vstack([mesh.strays, places])
            continue
        used, corners = np.unique(_corners(file, primitive, len(places)), return_inverse=True)
        material = file.get("materials", primitive["material"]) if "material" in primitive else {}
        pieces.append({"points": places[used], **_primvars(file, primitive, used, material)})
        triangles.append(corners.ravel() + points)
        if "material" in primitive:
            key = primitive["material"], "displayColor" in pieces[-1]
            coats.setdefault(key, []).append(faces + np.arange(corners.size // 3))
        double_sided |= bool(material.get("doubleSided"))
        points, faces = points + len(used), faces + corners.size // 3
        mesh.rows.append((primitive, used))
    if faces:
        joined = _joined(pieces)
        mesh.polygons = MeshData(
            joined.pop("points"),
            np.full(faces, 3),
            np.concatenate(triangles),
            joined,
            coats=[(wardrobe(*key), np.concatenate(each)) for key, each in coats.items()],
            double_sided=double_sided,
        )
    return mesh


def _corners(file: GltfFile, primitive: Entry, count: int) -> Ints:
    order = np.arange(count)
    if "indices" in primitive:
        order = file.read(primitive["indices"]).astype(np.int64).ravel()
    if len(order) and not 0 <= order.min() <= order.max() < count:
        raise Damaged(f"a mesh has indices outside its {count:,} vertices")
    if (mode := primitive.get("mode", _TRIANGLES)) == _TRIANGLES:
        if len(order) % 3:
            raise Damaged("a mesh's indices do not make whole triangles")
        return order
    at = np.arange(len(order) - 2)
    picks = (at, at + 1 + at % 2, at + 2 - at % 2) if mode == _STRIP else (at + 1, at + 2, at * 0)
    corners = order[np.stack(picks, axis=1)]
    # Strips are joined by triangles that repeat a vertex.
    return np.array(corners[(corners != np.roll(corners, 1, axis=1)).all(axis=1)])


def _primvars(file: GltfFile, primitive: Entry, used: Ints, material: Entry) -> dict[str, Floats]:
    primvars = {}
    for name, accessor in primitive["attributes"].items():
        if name == "NORMAL":
            primvars["normals"] = file.read(accessor)[used].reshape(len(used), 3)
        elif name.startswith("TEXCOORD_"):
            primvars[coordinates_name(int(name[9:]))] = file.read(accessor)[used] * (1, -1) + (0, 1)
        elif name == "COLOR_0" and ((colors := file.read(accessor)[used, :3]) != 1).any():
            factor, texture = base_color(material)
            primvars["displayColor"] = colors * (factor[:3] if texture is None else 1)
    return primvars


def _joined(pieces: list[dict[str, Floats]]) -> dict[str, Floats]:
    widths = {name: values.shape[1] for piece in pieces for name, values in piece.items()}
    if not all("normals" in piece for piece in pieces):
        widths.pop("normals", None)
    return {
        name: np.vstack([each.get(name, np.ones((len(each["points"]), width))) for each in pieces])
        for name, width in widths.items()
    }


class GltfDeformer:
    """The points of a node's mesh at any time: in world space if it is skinned."""

    def __init__(self, file: GltfFile, motion: GltfAnimation, index: int, mesh: GltfMesh) -> None:
        assert mesh.polygons is not None
        node, self._motion = file.get("nodes", index), motion
        self._rest = mesh.polygons.points

        def gathered(accessor_of: Callable[[Entry], int | None], width: int) -> Floats:
            found = ((accessor_of(primitive), used) for primitive, used in mesh.rows)
            return np.vstack([
                np.zeros((len(used), width)) if each is None else file.read(each)[used]
                for each, used in found
            ])  # fmt: skip

        def target(number: int) -> Floats:
            return gathered(lambda primitive: primitive["targets"][number].get("POSITION"), 3)

        def attribute(name: str) -> Floats:
            return gathered(lambda primitive: primitive["attributes"].get(name), 4)

        self._weights = node.get("weights") or file.get("meshes", node["mesh"]).get("weights", ())
        self._morphing = motion.channels.get(index, {}).get("weights")
        count = len(mesh.rows[0][0].get("targets", ()))
        self._targets = list(
            map(target, range(count if self._morphing or any(self._weights) else 0))
        )
        self.keys = list(self._morphing.keys) if self._morphing and count else []
        self.joints: list[int] = []
        names = {name for primitive, _ in mesh.rows for name in primitive["attributes"]}
        sets = sorted(name[7:] for name in names if name.startswith("JOINTS_"))
        if "skin" in node and sets:
            skin = file.get("skins", node["skin"])
            self.joints = skin["joints"]
            self._unbind = np.tile(np.eye(4), (len(self.joints), 1, 1))
            if "inverseBindMatrices" in skin:
                matrices = file.read(skin["inverseBindMatrices"]).reshape(-1, 4, 4)
                self._unbind = matrices[: len(self.joints)]
            self._bones = np.hstack([attribute(f"JOINTS_{n}") for n in sets]).astype(int)
            self._pulls = np.hstack([attribute(f"WEIGHTS_{n}") for n in sets])
            self._pulls /= self._pulls.sum(axis=1, keepdims=True)
            for driver in {each for joint in self.joints for each in motion.lineage(joint)}:
                for channel in motion.channels.get(driver, {}).values():
                    self.keys += channel.keys

    @property
    def deforms(self) -> bool:
        return bool(self._targets or self.joints)

    def at(self, time: float) -> Floats:
        points = self._rest
        if self._targets:
            weights = self._morphing.at(time) if self._morphing else self._weights
            points = points + sum(w * each for w, each in zip(weights, self._targets, strict=True))
        if not self.joints:
            return points
        known: dict[int, Floats] = {}
        poses = self._unbind @ [self._motion.world(joint, time, known) for joint in self.joints]
        blended = np.einsum("pk,pkij->pij", self._pulls, poses[:, :, :3][self._bones])
        return np.array(np.einsum("pi,pij->pj", points, blended[:, :3]) + blended[:, 3])
