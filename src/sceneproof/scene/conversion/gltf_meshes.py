"""A glTF mesh as one USD mesh: its materials, and its points under morphs and a skin."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from pxr import Sdf

from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.mesh import TriMesh
from sceneproof.scene.conversion.gltf_file import FAN, STRIP, TRIANGLES, Entry, GltfFile
from sceneproof.scene.conversion.gltf_motion import GltfAnimation
from sceneproof.scene.conversion.source import FaceBindings, MalformedFileError
from sceneproof.scene.shading.material import Material, TextureMap

_WRAPS = {33071: "clamp", 33648: "mirror"}

_LINES, _LINE_LOOP, _LINE_STRIP = 1, 2, 3


@dataclass
class GltfMesh:
    """The primitives of a glTF mesh, joined."""

    surface: TriMesh | None = None
    primvars: dict[str, Floats] = field(default_factory=dict)
    """A value for each point: `normals`, `displayColor` and sets of texture coordinates."""
    bindings: FaceBindings = ()
    double_sided: bool = False
    loose_points: Floats = field(default_factory=lambda: np.zeros((0, 3)))
    lines: Floats = field(default_factory=lambda: np.zeros((0, 3)))
    """The two ends of each in turn."""
    primitives: list[tuple[Entry, Ints]] = field(default_factory=list)
    """Each primitive of triangles, with the indices of the vertices that it uses."""


def read_mesh(file: GltfFile, index: int, path_of: Callable[[int, bool], Sdf.Path]) -> GltfMesh:
    """`path_of` takes a material's index, and whether the faces have vertex colours."""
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
        mode, order = primitive.get("mode", TRIANGLES), _order(file, primitive, len(points))
        if mode in (_LINES, _LINE_LOOP, _LINE_STRIP):
            mesh.lines = np.vstack([mesh.lines, points[_line_ends(order, mode)]])
            continue
        if mode not in (TRIANGLES, STRIP, FAN):
            mesh.loose_points = np.vstack([mesh.loose_points, points[order]])
            continue
        used, corners = np.unique(_corners(order, mode), return_inverse=True)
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
        mesh.bindings = [(path_of(*key), np.concatenate(x)) for key, x in faces_of.items()]
    return mesh


def _order(file: GltfFile, primitive: Entry, count: int) -> Ints:
    order = np.arange(count)
    if "indices" in primitive:
        order = file.read(primitive["indices"]).astype(np.int64).ravel()
    if len(order) and not 0 <= order.min() <= order.max() < count:
        raise MalformedFileError(f"a mesh has indices outside its {count:,} vertices")
    return order


def _line_ends(order: Ints, mode: int) -> Ints:
    if mode == _LINES:
        return order[: len(order) // 2 * 2]
    return np.repeat(np.append(order, order[:1]) if mode == _LINE_LOOP else order, 2)[1:-1]


def _corners(order: Ints, mode: int) -> Ints:
    if mode == TRIANGLES:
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
            primvars[_coordinates_name(int(name[9:]))] = file.read(accessor)[used] * (1, -1) + (
                0,
                1,
            )
        elif name == "COLOR_0" and ((colors := file.read(accessor)[used, :3]) != 1).any():
            factor, texture = _base_color(material)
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

    def __init__(self, file: GltfFile, motion: GltfAnimation, index: int, mesh: GltfMesh) -> None:
        assert mesh.surface is not None
        node, self._motion, self._rest = file.get("nodes", index), motion, mesh.surface.points

        def gathered(name: str, width: int, target: int | None = None) -> Floats:
            """An attribute of all its points, or of a morph target's. Zero where it is absent."""
            blocks = []
            for primitive, used in mesh.primitives:
                given = primitive["attributes"] if target is None else primitive["targets"][target]
                zeros = np.zeros((len(used), width))
                blocks.append(zeros if given.get(name) is None else file.read(given[name])[used])
            return np.vstack(blocks)

        usual_weights = file.get("meshes", node["mesh"]).get("weights", ())
        self._morph_weights = node.get("weights") or usual_weights
        self._morph_channel = motion.channels.get(index, {}).get("weights")
        count = len(mesh.primitives[0][0].get("targets", ()))
        is_morphed = self._morph_channel or any(self._morph_weights)
        self._targets = [gathered("POSITION", 3, number) for number in range(count) if is_morphed]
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
            self._joint_indices = np.hstack([gathered(f"JOINTS_{n}", 4) for n in sets]).astype(int)
            self._joint_weights = np.hstack([gathered(f"WEIGHTS_{n}", 4) for n in sets])
            self._joint_weights /= self._joint_weights.sum(axis=1, keepdims=True)
            for driver in {each for joint in self.joints for each in motion.with_ancestors(joint)}:
                for channel in motion.channels.get(driver, {}).values():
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
        worlds = [self._motion.world(joint, time, cache) for joint in self.joints]
        poses = (self._inverse_binds @ worlds)[:, :, :3]
        blended = np.einsum("pk,pkij->pij", self._joint_weights, poses[self._joint_indices])
        return np.array(np.einsum("pi,pij->pj", points, blended[:, :3]) + blended[:, 3])


def read_material(file: GltfFile, index: int, vertex_colors: bool) -> Material:
    entry = file.get("materials", index)
    pbr, extensions = entry.get("pbrMetallicRoughness", {}), entry.get("extensions", {})

    def value(factor: Sequence[float], texture: Entry | None, channel: str) -> Any:
        """A constant, or a texture scaled by it."""
        if texture is None:
            return tuple(factor) if channel == "rgb" else float(factor[0])
        scale = (*factor, 1) if channel == "rgb" else (factor[0],) * 4
        return replace(_texture_map(file, texture), channel=channel, scale=scale)

    color, texture = _base_color(entry)
    fields = {"color": value(color[:3], texture, "rgb")}
    if (mode := entry.get("alphaMode", "OPAQUE")) != "OPAQUE":
        fields["opacity"] = value(color[3:], texture, "a")
    if mode == "MASK":
        fields["opacity_threshold"] = float(entry.get("alphaCutoff", 0.5))
    if older := extensions.get("KHR_materials_pbrSpecularGlossiness"):
        file.source.notes.lose("Specular colours and glossiness maps.")
        pbr = {"metallicFactor": 0, "roughnessFactor": 1 - older.get("glossinessFactor", 1)}
    packed = pbr.get("metallicRoughnessTexture")
    fields["metal"] = value([pbr.get("metallicFactor", 1)], packed, "b")
    fields["roughness"] = value([pbr.get("roughnessFactor", 1)], packed, "g")
    strength = extensions.get("KHR_materials_emissive_strength", {}).get("emissiveStrength", 1)
    if any(emission := [strength * each for each in entry.get("emissiveFactor", ())]):
        fields["emission"] = value(emission, entry.get("emissiveTexture"), "rgb")
    if "occlusionTexture" in entry:
        fields["occlusion"] = value([1], entry["occlusionTexture"], "r")
    if (normals := entry.get("normalTexture")) is not None:
        normal_map = _texture_map(file, normals)
        fields["normal"] = replace(normal_map, scale=(2, 2, 2, 1), bias=(-1, -1, -1, 0))
    return Material(**fields, vertex_colors=vertex_colors)


def _base_color(material: Entry) -> tuple[Sequence[float], Entry | None]:
    """The factor, with its alpha, and the texture."""
    if older := material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness"):
        return older.get("diffuseFactor", (1, 1, 1, 1)), older.get("diffuseTexture")
    pbr = material.get("pbrMetallicRoughness", {})
    return pbr.get("baseColorFactor", (1, 1, 1, 1)), pbr.get("baseColorTexture")


def _texture_map(file: GltfFile, reference: Entry) -> TextureMap:
    texture = file.get("textures", reference["index"])
    # An extension, such as WebP's, may give the image instead.
    holders = [texture, *texture.get("extensions", {}).values()]
    index = next((each for each in holders if "source" in each), texture)["source"]
    file.get("images", index)
    sampler = file.get("samplers", texture["sampler"]) if "sampler" in texture else {}
    across, down = (_WRAPS.get(sampler.get(key, 0), "repeat") for key in ("wrapS", "wrapT"))
    extension, transform = reference.get("extensions", {}).get("KHR_texture_transform", {}), None
    if extension:
        scale, rotation = extension.get("scale", (1, 1)), extension.get("rotation", 0)
        u, v = extension.get("offset", (0, 0))
        # glTF's v runs down from the top, and USD's t up from the bottom.
        translation = u + scale[1] * math.sin(rotation), 1 - v - scale[1] * math.cos(rotation)
        transform = scale, math.degrees(rotation), translation
    primvar = _coordinates_name(extension.get("texCoord", reference.get("texCoord", 0)))
    return TextureMap(file.images[index], primvar=primvar, wrap=(across, down), transform=transform)


def _coordinates_name(number: int) -> str:
    return f"st{number or ''}"
