"""A glTF mesh as one USD mesh, with its morph targets and skin applied to its points."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from pxr import Sdf

from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.mesh import TriMesh
from sceneproof.scene.conversion.gltf_file import FAN, STRIP, TRIANGLES, Entry, GltfFile
from sceneproof.scene.conversion.gltf_materials import base_color, coordinates_name
from sceneproof.scene.conversion.gltf_motion import GltfAnimation
from sceneproof.scene.conversion.source import MalformedFileError
from sceneproof.scene.conversion.tree import FaceBindings


@dataclass
class GltfMesh:
    """The primitives of a glTF mesh, joined."""

    surface: TriMesh | None = None
    primvars: dict[str, Floats] = field(default_factory=dict)
    """A value for each point: `normals`, `displayColor` and sets of texture coordinates."""
    bindings: FaceBindings = ()
    double_sided: bool = False
    loose_points: Floats = field(default_factory=lambda: np.zeros((0, 3)))
    """The points of lines and of point clouds."""
    primitives: list[tuple[Entry, Ints]] = field(default_factory=list)
    """Each primitive of triangles, with the indices of the vertices that it uses."""


def read_mesh(
    file: GltfFile, index: int, material_path: Callable[[int, bool], Sdf.Path]
) -> GltfMesh:
    """`material_path` takes a material's index, and whether the faces have vertex colours."""
    mesh = GltfMesh()
    columns: list[dict[str, Floats]] = []
    triangles: list[Ints] = []
    faces_of: dict[tuple[int, bool], list[Ints]] = {}
    point_count = face_count = 0
    for primitive in file.get("meshes", index)["primitives"]:
        if "POSITION" not in primitive["attributes"]:
            continue
        points = file.read(primitive["attributes"]["POSITION"])
        if points.shape[1] != 3:
            raise MalformedFileError(f"the positions of meshes[{index}] are not 3D")
        if primitive.get("mode", TRIANGLES) not in (TRIANGLES, STRIP, FAN):
            mesh.loose_points = np.vstack([mesh.loose_points, points])
            continue
        used, corners = np.unique(_corners(file, primitive, len(points)), return_inverse=True)
        material = file.get("materials", primitive["material"]) if "material" in primitive else {}
        columns.append({"points": points[used], **_primvars(file, primitive, used, material)})
        triangles.append(corners.ravel() + point_count)
        if "material" in primitive:
            key = primitive["material"], "displayColor" in columns[-1]
            faces_of.setdefault(key, []).append(face_count + np.arange(corners.size // 3))
        mesh.double_sided |= bool(material.get("doubleSided"))
        point_count, face_count = point_count + len(used), face_count + corners.size // 3
        mesh.primitives.append((primitive, used))
    if face_count:
        mesh.primvars = _joined(columns)
        mesh.surface = TriMesh(mesh.primvars.pop("points"), np.concatenate(triangles))
        mesh.bindings = [(material_path(*key), np.concatenate(x)) for key, x in faces_of.items()]
    return mesh


def _corners(file: GltfFile, primitive: Entry, count: int) -> Ints:
    order = np.arange(count)
    if "indices" in primitive:
        order = file.read(primitive["indices"]).astype(np.int64).ravel()
    if len(order) and not 0 <= order.min() <= order.max() < count:
        raise MalformedFileError(f"a mesh has indices outside its {count:,} vertices")
    if (mode := primitive.get("mode", TRIANGLES)) == TRIANGLES:
        if len(order) % 3:
            raise MalformedFileError("a mesh's indices do not make whole triangles")
        return order
    at = np.arange(len(order) - 2)
    picks = (at, at + 1 + at % 2, at + 2 - at % 2) if mode == STRIP else (at + 1, at + 2, at * 0)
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


def _joined(columns: list[dict[str, Floats]]) -> dict[str, Floats]:
    widths = {name: values.shape[1] for column in columns for name, values in column.items()}
    if not all("normals" in column for column in columns):
        widths.pop("normals", None)
    return {
        name: np.vstack([each.get(name, np.ones((len(each["points"]), width))) for each in columns])
        for name, width in widths.items()
    }


class GltfDeformer:
    """The points of a node's mesh at any time: in world space if it is skinned."""

    def __init__(
        self, file: GltfFile, animation: GltfAnimation, index: int, mesh: GltfMesh
    ) -> None:
        assert mesh.surface is not None
        node, self._animation = file.get("nodes", index), animation
        self._rest = mesh.surface.points

        def gathered(accessor_of: Callable[[Entry], int | None], width: int) -> Floats:
            found = ((accessor_of(primitive), used) for primitive, used in mesh.primitives)
            return np.vstack([
                np.zeros((len(used), width)) if each is None else file.read(each)[used]
                for each, used in found
            ])  # fmt: skip

        def target(number: int) -> Floats:
            return gathered(lambda primitive: primitive["targets"][number].get("POSITION"), 3)

        def attribute(name: str) -> Floats:
            return gathered(lambda primitive: primitive["attributes"].get(name), 4)

        self._morph_weights = node.get("weights") or file.get("meshes", node["mesh"]).get(
            "weights", ()
        )
        self._morph_channel = animation.channels.get(index, {}).get("weights")
        count = len(mesh.primitives[0][0].get("targets", ()))
        is_morphed = self._morph_channel or any(self._morph_weights)
        self._targets = [target(number) for number in range(count) if is_morphed]
        self.keys = list(self._morph_channel.keys) if self._morph_channel and count else []
        self.joints: list[int] = []
        names = {name for primitive, _ in mesh.primitives for name in primitive["attributes"]}
        sets = sorted(name[7:] for name in names if name.startswith("JOINTS_"))
        if "skin" in node and sets:
            skin = file.get("skins", node["skin"])
            self.joints = skin["joints"]
            self._inverse_binds = np.tile(np.eye(4), (len(self.joints), 1, 1))
            if "inverseBindMatrices" in skin:
                matrices = file.read(skin["inverseBindMatrices"]).reshape(-1, 4, 4)
                self._inverse_binds = matrices[: len(self.joints)]
            self._joint_indices = np.hstack([attribute(f"JOINTS_{n}") for n in sets]).astype(int)
            self._joint_weights = np.hstack([attribute(f"WEIGHTS_{n}") for n in sets])
            self._joint_weights /= self._joint_weights.sum(axis=1, keepdims=True)
            for driver in {
                each for joint in self.joints for each in animation.with_ancestors(joint)
            }:
                for channel in animation.channels.get(driver, {}).values():
                    self.keys += channel.keys

    @property
    def deforms(self) -> bool:
        return bool(self._targets or self.joints)

    def at(self, time: float) -> Floats:
        points = self._rest
        if self._targets:
            weights = self._morph_channel.at(time) if self._morph_channel else self._morph_weights
            points = points + sum(w * each for w, each in zip(weights, self._targets, strict=True))
        if not self.joints:
            return points
        cache: dict[int, Floats] = {}
        poses = self._inverse_binds @ [
            self._animation.world(joint, time, cache) for joint in self.joints
        ]
        blended = np.einsum(
            "pk,pkij->pij", self._joint_weights, poses[:, :, :3][self._joint_indices]
        )
        return np.array(np.einsum("pi,pij->pj", points, blended[:, :3]) + blended[:, 3])
