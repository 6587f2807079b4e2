"""glTF 2: the nodes of its default scene as prims."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from pxr import Gf, Sdf

from sceneproof.basics import limits, wording
from sceneproof.geometry.arrays import Floats
from sceneproof.scene.authoring import Types, add_attribute, vector_array, write_primvar
from sceneproof.scene.conversion.gltf_file import Entry, GltfFile
from sceneproof.scene.conversion.gltf_meshes import GltfDeformer, GltfMesh, read_material, read_mesh
from sceneproof.scene.conversion.gltf_motion import (
    TIME_CODES_PER_SECOND,
    AnimationChannel,
    GltfAnimation,
    quaternion,
    sample,
    time_code,
)
from sceneproof.scene.conversion.registry import Converter
from sceneproof.scene.conversion.source import (
    MalformedFileError,
    PrimTree,
    SourceFiles,
    UnsupportedFileError,
    identifier,
)

_TRS = ("translation", "rotation", "scale")
_OPS: dict[str, tuple[str, Any, Callable[[Floats], Any]]] = {
    "matrix": ("xformOp:transform", Types.Matrix4d, lambda it: Gf.Matrix4d(it.reshape(4, 4))),
    "translation": ("xformOp:translate", Types.Double3, lambda it: Gf.Vec3d(*it.reshape(3))),
    "rotation": ("xformOp:orient", Types.Quatd, quaternion),
    "scale": ("xformOp:scale", Types.Double3, lambda it: Gf.Vec3d(*it.reshape(3))),
}
"""For each key of a node's pose: its op, the op's type, and the cast to that."""
_SPLINE_TOLERANCE, _MOST_SPLINE_SAMPLES = 1e-5, 100_000
_SKIN_TOLERANCE, _MOST_BAKED_POINTS = 1e-4, 20_000_000
_MOST_INSTANCES = 100_000
_FARTHEST = 1e6
"""The far plane of a camera that glTF gives an infinite one."""
_EXTRAS = {bool: Types.Bool, int: Types.Int64, float: Types.Double, str: Types.String}


def convert_gltf(source: SourceFiles, layer: Sdf.Layer) -> None:
    unit, up = source.convention.meters_per_unit or 1.0, (source.convention.up or "Y").upper()
    who = "glTF lays down" if (unit, up) == (1.0, "Y") else "the contract says"
    source.notes.assume(f"1 unit is {wording.length(unit)} and {up} is up, as {who}.")
    _GltfConverter(GltfFile(source), PrimTree(source, layer, unit, up)).convert()


class _GltfConverter:
    def __init__(self, file: GltfFile, tree: PrimTree) -> None:
        self._file, self._notes, self._animation = file, file.source.notes, GltfAnimation(file)
        self._tree = tree
        self._bakeable_points, self._name = _MOST_BAKED_POINTS, file.source.scene.name

        @cache
        def material(index: int, vertex_colors: bool) -> Sdf.Path:
            name = file.get("materials", index).get("name") or f"Material_{index}"
            return self._tree.add_material(name, read_material(file, index, vertex_colors))

        self._mesh = cache(lambda index: read_mesh(file, index, material))

    def convert(self) -> None:
        file, animation, layer = self._file, self._animation, self._tree.layer
        roots = [each for each in range(len(file.all("nodes"))) if each not in animation.parents]
        if scenes := file.all("scenes"):
            roots = file.get("scenes", file.json.get("scene", 0)).get("nodes", [])
        if len(scenes) > 1:
            self._notes.lose(f"All but the default of its {len(scenes):,} scenes.")
        file.require_within_limits(roots)
        for root in dict.fromkeys(roots):
            if root in animation.parents:
                raise MalformedFileError(f"nodes[{root}] is a root of the scene, and has a parent")
            self._add_node(root, self._tree.world)
        if animation.channels:
            layer.timeCodesPerSecond = layer.framesPerSecond = TIME_CODES_PER_SECOND
            layer.startTimeCode, layer.endTimeCode = 0, time_code(animation.duration)
            self._notes.assume("All animations play once, together, from 0 s; a frame is 1/24 s.")

    def _add_node(self, index: int, parent: Sdf.PrimSpec) -> None:
        node, tree = self._file.get("nodes", index), self._tree
        limits.require("nesting", parent.path.pathElementCount + 1, self._name)
        mesh = self._mesh(node["mesh"]) if "mesh" in node else GltfMesh()
        mesh_name = self._file.get("meshes", node["mesh"]).get("name") if "mesh" in node else None
        instancing = node.get("extensions", {}).get("EXT_mesh_gpu_instancing")
        # USD allows no geometry beneath a mesh, and a skinned mesh does not follow its node.
        holds_more = node.get("children") or len(mesh.loose_points) or len(mesh.lines) or instancing
        needs_xform = holds_more or "camera" in node or "skin" in node
        kind = "Mesh" if mesh.surface and not needs_xform else "Xform"
        if "camera" in node and "mesh" not in node and not node.get("children"):
            kind = "Camera"
        prim = tree.add(parent, node.get("name") or mesh_name or f"Node_{index}", kind)
        self._write_pose(index, node, prim)
        _write_visibility_and_extras(node, prim)
        for child in node.get("children", ()):
            self._add_node(child, prim)
        if kind == "Mesh":
            self._write_mesh(index, mesh, prim)
        elif instancing:
            self._add_instances(index, mesh, prim, instancing["attributes"])
        else:
            self._add_geometry(index, mesh, prim)
        if "camera" in node:
            camera = prim if kind == "Camera" else tree.add(prim, "Camera", "Camera")
            _write_camera(self._file.get("cameras", node["camera"]), camera)

    def _add_geometry(self, index: int, mesh: GltfMesh, parent: Sdf.PrimSpec) -> None:
        if mesh.surface:
            self._write_mesh(index, mesh, self._tree.add(parent, "Mesh", "Mesh"))
        if len(mesh.lines) or len(mesh.loose_points):
            self._tree.add_lines_and_points(parent, mesh.lines, mesh.loose_points)
            node = self._file.get("nodes", index)
            primitives = self._file.get("meshes", node["mesh"])["primitives"]
            if "skin" in node or any(each.get("targets") for each in primitives):
                self._notes.lose(f"The deformation of the lines and points of {parent.path}.")
                self._notes.unplayed = f"{parent.path} is held still; deliver it as USD"

    def _write_pose(self, index: int, node: Entry, prim: Sdf.PrimSpec) -> None:
        if not np.isfinite([x for key in ("matrix", *_TRS) for x in node.get(key, ())]).all():
            raise MalformedFileError(f"the pose of nodes[{index}] is not finite")
        if "matrix" in node:
            _write_ops(prim, {"matrix": np.array(node["matrix"], np.float64)})
            return
        channels = self._animation.channels.get(index, {})
        paths = [path for path in _TRS if path in node or path in channels]
        _write_ops(prim, {path: self._animation.value(index, path, 0.0) for path in paths})
        for path in filter(channels.get, paths):
            name, _, cast = _OPS[path]
            for code, value in self._samples(channels[path]).items():
                prim.layer.SetTimeSample(prim.path.AppendProperty(name), code, cast(value))

    def _samples(self, channel: AnimationChannel) -> dict[float, Floats]:
        if channel.interpolation == "STEP":
            self._notes.assume("A step takes 0.01 ms.")
        if channel.interpolation != "CUBICSPLINE":  # USD blends these as glTF does.
            return {time_code(time): channel.at(time) for time in channel.keys}
        self._notes.assume("Splines are cut into straight pieces, within about 0.01 mm.")
        if samples := sample(channel.at, channel.keys, _SPLINE_TOLERANCE, _MOST_SPLINE_SAMPLES):
            return samples
        raise UnsupportedFileError("has a spline too long to convert. Export it with linear keys.")

    def _write_mesh(self, index: int, mesh: GltfMesh, prim: Sdf.PrimSpec) -> None:
        assert mesh.surface is not None
        points, triangles = mesh.surface.points, mesh.surface.triangles
        deformer = GltfDeformer(self._file, self._animation, index, mesh)
        if deformer.deforms:
            points = deformer.at(0.0)
            self._notes.assume("Skins and morphs are baked into points, within about 0.1 mm.")
        counts = np.full(len(triangles), 3)
        self._tree.write_mesh(prim, points, counts, triangles, mesh.bindings, mesh.double_sided)
        for name, values in mesh.primvars.items():
            if name != "normals" or not deformer.deforms:
                write_primvar(prim, name, values, "vertex")
        if deformer.joints:
            _write_op_order(prim, ["!resetXformStack!"])
        if not deformer.keys:
            return
        most = self._bakeable_points // len(points)
        if baked := sample(deformer.at, deformer.keys, _SKIN_TOLERANCE, most):
            self._bakeable_points -= len(baked) * len(points)
            for code, moved in baked.items():
                prim.layer.SetTimeSample(prim.attributes["points"].path, code, vector_array(moved))
        else:
            self._notes.lose(f"The deformation of {prim.path}, which is too large to bake.")
            self._notes.unplayed = f"{prim.path} is held still; deliver its animation as USD"

    def _add_instances(self, index: int, mesh: GltfMesh, node: Sdf.PrimSpec, poses: Entry) -> None:
        paths = [path for path in _TRS if path.upper() in poses]
        columns = [self._file.read(poses[path.upper()]) for path in paths]
        if not columns or len(columns[0]) > _MOST_INSTANCES:
            fact = f"has over {_MOST_INSTANCES:,} instances, or none"
            raise UnsupportedFileError(f"{fact}. Deliver it as USD.")
        for number, values in enumerate(zip(*columns, strict=True)):
            prim = self._tree.add(node, f"Instance_{number}", "Xform")
            _write_ops(prim, dict(zip(paths, values, strict=True)))
            self._add_geometry(index, mesh, prim)


def _write_ops(prim: Sdf.PrimSpec, pose: dict[str, Floats]) -> None:
    for path, value in pose.items():
        name, value_type, cast = _OPS[path]
        add_attribute(prim, name, value_type, cast(value))
    if pose:
        _write_op_order(prim, [_OPS[path][0] for path in pose])


def _write_op_order(prim: Sdf.PrimSpec, names: list[str]) -> None:
    add_attribute(prim, "xformOpOrder", Types.TokenArray, names, uniform=True)


def _write_visibility_and_extras(node: Entry, prim: Sdf.PrimSpec) -> None:
    if node.get("extensions", {}).get("KHR_node_visibility", {}).get("visible") is False:
        add_attribute(prim, "visibility", Types.Token, "invisible")
    extras = node.get("extras")
    for key, value in extras.items() if isinstance(extras, dict) else ():
        name = f"extras:{identifier(key)}"
        if isinstance(value, int) and abs(value) >= 2**63:
            value = str(value)
        if type(value) in _EXTRAS and name not in prim.attributes:
            add_attribute(prim, name, _EXTRAS[type(value)], value).custom = True


def _write_camera(camera: Entry, prim: Sdf.PrimSpec) -> None:
    lens = camera[camera["type"]]
    # USD gives a lens in tenths of a stage unit.
    if camera["type"] == "orthographic":
        add_attribute(prim, "projection", Types.Token, "orthographic")
        width, height = 20 * lens["xmag"], 20 * lens["ymag"]
    else:
        add_attribute(prim, "focalLength", Types.Float, 0.5)
        height = math.tan(lens["yfov"] / 2)
        width = height * lens.get("aspectRatio", 16 / 9)
    add_attribute(prim, "horizontalAperture", Types.Float, float(width))
    add_attribute(prim, "verticalAperture", Types.Float, float(height))
    clipping = Gf.Vec2f(lens["znear"], lens.get("zfar", _FARTHEST))
    add_attribute(prim, "clippingRange", Types.Float2, clipping)


CONVERTER = Converter("glTF", convert_gltf)
