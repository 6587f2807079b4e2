"""glTF 2: the nodes of its default scene as prims."""

import math
from functools import cache

import numpy as np
from pxr import Gf, Sdf

from sceneproof.basics import limits
from sceneproof.geometry.arrays import Floats
from sceneproof.scene.authoring import Types, add_attribute, vector_array, write_primvar
from sceneproof.scene.conversion.gltf_file import Entry, GltfFile
from sceneproof.scene.conversion.gltf_materials import read_material
from sceneproof.scene.conversion.gltf_meshes import GltfDeformer, GltfMesh, read_mesh
from sceneproof.scene.conversion.gltf_motion import (
    TIME_CODES_PER_SECOND,
    GltfAnimation,
    quaternion,
    sample,
)
from sceneproof.scene.conversion.source import MalformedFileError, SourceFiles, UnsupportedFileError
from sceneproof.scene.conversion.tree import PrimTree, identifier

_OPS = {"translation": "xformOp:translate", "rotation": "xformOp:orient", "scale": "xformOp:scale"}
_SPLINE_TOLERANCE, _MOST_SPLINE_SAMPLES = 1e-5, 100_000
_SKIN_TOLERANCE, _MOST_BAKED_POINTS = 1e-4, 20_000_000
_MOST_INSTANCES = 100_000
_FARTHEST = 1e6
"""The far plane of a camera that glTF gives an infinite one."""
_EXTRAS = {bool: Types.Bool, int: Types.Int64, float: Types.Double, str: Types.String}


def convert_gltf(source: SourceFiles, layer: Sdf.Layer) -> None:
    source.notes.assume("1 unit is 1 m and Y is up, as glTF lays down.")
    _GltfConverter(GltfFile(source), layer).convert()


class _GltfConverter:
    def __init__(self, file: GltfFile, layer: Sdf.Layer) -> None:
        self._file, self._notes, self._animation = file, file.source.notes, GltfAnimation(file)
        self._tree = PrimTree(layer, self._notes, 1.0, "Y")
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
            layer.startTimeCode, layer.endTimeCode = (
                0,
                round(animation.duration * TIME_CODES_PER_SECOND, 9),
            )
            self._notes.assume("All animations play once, together, from 0 s; a frame is 1/24 s.")

    def _add_node(self, index: int, parent: Sdf.PrimSpec) -> None:
        node, tree = self._file.get("nodes", index), self._tree
        limits.require("nesting", parent.path.pathElementCount + 1, self._name)
        mesh = self._mesh(node["mesh"]) if "mesh" in node else GltfMesh()
        mesh_name = self._file.get("meshes", node["mesh"]).get("name") if "mesh" in node else None
        # USD allows no geometry beneath a mesh, and a skinned mesh does not follow its node.
        needs_xform = (
            node.get("children") or len(mesh.loose_points) or {"camera", "skin"} & node.keys()
        )
        instancing = node.get("extensions", {}).get("EXT_mesh_gpu_instancing")
        kind = "Mesh" if mesh.surface and not (needs_xform or instancing) else "Xform"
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
        if len(mesh.loose_points):
            self._tree.add_loose_points(parent, mesh.loose_points)

    def _write_pose(self, index: int, node: Entry, prim: Sdf.PrimSpec) -> None:
        order, channels = [], self._animation.channels.get(index, {})
        if not np.isfinite([x for key in ("matrix", *_OPS) for x in node.get(key, ())]).all():
            raise MalformedFileError(f"the pose of nodes[{index}] is not finite")
        if "matrix" in node:
            order.append("xformOp:transform")
            matrix = np.array(node["matrix"], np.float64).reshape(4, 4)
            add_attribute(prim, order[0], Types.Matrix4d, Gf.Matrix4d(matrix.tolist()))
        for path, name in _OPS.items():
            if "matrix" in node or not (path in node or path in channels):
                continue
            order.append(name)
            kind, cast = _OP_TYPES[path]
            op = add_attribute(prim, name, kind, cast(self._animation.value(index, path, 0.0)))
            if channel := channels.get(path):
                for code, value in self._samples(index, path).items():
                    prim.layer.SetTimeSample(op.path, code, cast(value))
                if channel.interpolation == "STEP":
                    self._notes.assume("A step takes 0.01 ms.")
        if order:
            add_attribute(prim, "xformOpOrder", Types.TokenArray, order, uniform=True)

    def _samples(self, index: int, path: str) -> dict[float, Floats]:
        channel = self._animation.channels[index][path]
        if channel.interpolation != "CUBICSPLINE":  # USD blends these as glTF does.
            return {
                round(time * TIME_CODES_PER_SECOND, 9): channel.at(time) for time in channel.keys
            }
        self._notes.assume("Splines are cut into straight pieces, within about 0.01 mm.")
        samples = sample(channel.at, channel.keys, _SPLINE_TOLERANCE, _MOST_SPLINE_SAMPLES)
        if samples is None:
            raise UnsupportedFileError(
                "has a spline too long to convert. Export it with linear keys."
            )
        return samples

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
            add_attribute(
                prim, "xformOpOrder", Types.TokenArray, ["!resetXformStack!"], uniform=True
            )
        if not deformer.keys:
            return
        count = len(points)
        if baked := sample(
            deformer.at, deformer.keys, _SKIN_TOLERANCE, self._bakeable_points // count
        ):
            self._bakeable_points -= len(baked) * count
            for code, moved in baked.items():
                prim.layer.SetTimeSample(prim.attributes["points"].path, code, vector_array(moved))
        else:
            self._notes.lose(f"The deformation of {prim.path}, which is too large to bake.")
            self._notes.unplayed = f"{prim.path} is held still; deliver its animation as USD"

    def _add_instances(
        self, index: int, mesh: GltfMesh, parent: Sdf.PrimSpec, accessors: Entry
    ) -> None:
        given = {path: accessors[path.upper()] for path in _OPS if path.upper() in accessors}
        columns = [self._file.read(accessor).tolist() for accessor in given.values()]
        if not columns or len(columns[0]) > _MOST_INSTANCES:
            raise UnsupportedFileError(
                f"has over {_MOST_INSTANCES:,} instances, or none. Deliver it as USD."
            )
        for number, values in enumerate(zip(*columns, strict=True)):
            prim = self._tree.add(parent, f"Instance_{number}", "Xform")
            for path, value in zip(given, values, strict=True):
                kind, cast = _OP_TYPES[path]
                add_attribute(prim, _OPS[path], kind, cast(np.array(value)))
            add_attribute(
                prim, "xformOpOrder", Types.TokenArray, [_OPS[x] for x in given], uniform=True
            )
            self._add_geometry(index, mesh, prim)


def _vector(value: Floats) -> Gf.Vec3d:
    return Gf.Vec3d(*value.reshape(3).tolist())


_OP_TYPES = {
    "translation": (Types.Double3, _vector),
    "rotation": (Types.Quatd, quaternion),
    "scale": (Types.Double3, _vector),
}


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
    add_attribute(
        prim, "clippingRange", Types.Float2, Gf.Vec2f(lens["znear"], lens.get("zfar", _FARTHEST))
    )
