"""glTF 2: the nodes of its default scene as prims."""

import math
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from pxr import Gf

from sceneproof.basics import limits
from sceneproof.geometry.arrays import Floats
from sceneproof.scene.conversion.account import Damaged, SourceFiles, Unsupported
from sceneproof.scene.conversion.authoring import (
    Spec,
    Tree,
    Types,
    identifier,
    put,
    vectors,
    write_mesh,
    write_strays,
)
from sceneproof.scene.conversion.gltf_file import Entry, GltfFile
from sceneproof.scene.conversion.gltf_looks import read_look
from sceneproof.scene.conversion.gltf_meshes import GltfDeformer, GltfMesh, read_mesh
from sceneproof.scene.conversion.gltf_motion import RATE, GltfAnimation, quaternion, sample
from sceneproof.scene.conversion.gltf_size import require_modest
from sceneproof.scene.conversion.shading import write_material

_OPS = {"translation": "xformOp:translate", "rotation": "xformOp:orient", "scale": "xformOp:scale"}
_SPLINE_TOLERANCE, _MOST_SPLINE_SAMPLES = 1e-5, 100_000
_SKIN_TOLERANCE, _MOST_BAKED_POINTS = 1e-4, 20_000_000
_MOST_INSTANCES = 100_000
_EXTRAS = {bool: Types.Bool, int: Types.Int64, float: Types.Double, str: Types.String}


def convert_gltf(source: SourceFiles, layer: Any) -> None:
    source.account.assume("1 unit is 1 m and Y is up, as glTF lays down.")
    _Converter(GltfFile(source), layer).convert()


class _Converter:
    def __init__(self, file: GltfFile, layer: Any) -> None:
        self._file, self._account, self._motion = file, file.source.account, GltfAnimation(file)
        self._tree = Tree(layer, self._account, 1.0, "Y")
        self._room, self._name = _MOST_BAKED_POINTS, file.source.scene.name

        @cache
        def material(index: int, painted: bool) -> Spec:
            return write_material(self._tree, replace(read_look(file, index), painted=painted))

        self._mesh = cache(lambda index: read_mesh(file, index, material))

    def convert(self) -> None:
        file, motion, layer = self._file, self._motion, self._tree.layer
        roots = [each for each in range(len(file.all("nodes"))) if each not in motion.parents]
        if scenes := file.all("scenes"):
            roots = file.get("scenes", file.json.get("scene", 0)).get("nodes", [])
        if len(scenes) > 1:
            self._account.lose(f"All but the default of its {len(scenes):,} scenes.")
        require_modest(file, roots)
        for root in dict.fromkeys(roots):
            if root in motion.parents:
                raise Damaged(f"nodes[{root}] is a root of the scene, and has a parent")
            self._node(root, self._tree.world)
        if motion.channels:
            layer.timeCodesPerSecond = layer.framesPerSecond = RATE
            layer.startTimeCode, layer.endTimeCode = 0, round(motion.duration * RATE, 9)
            self._account.assume("All animations play once, together, from 0 s; a frame is 1/24 s.")

    def _node(self, index: int, parent: Spec) -> None:
        node, tree = self._file.get("nodes", index), self._tree
        limits.require("nesting", parent.path.pathElementCount + 1, self._name)
        mesh = self._mesh(node["mesh"]) if "mesh" in node else GltfMesh(None, np.zeros((0, 3)))
        unnamed = self._file.get("meshes", node["mesh"]).get("name") if "mesh" in node else None
        # USD allows no geometry beneath a mesh, and a skinned mesh does not follow its node.
        holds = node.get("children") or len(mesh.strays) or {"camera", "skin"} & node.keys()
        repeats = node.get("extensions", {}).get("EXT_mesh_gpu_instancing")
        kind = "Mesh" if mesh.polygons and not (holds or repeats) else "Xform"
        if "camera" in node and "mesh" not in node and not node.get("children"):
            kind = "Camera"
        prim = tree.add(parent, node.get("name") or unnamed or f"Node_{index}", kind)
        self._pose(index, node, prim)
        _annotate(node, prim)
        for child in node.get("children", ()):
            self._node(child, prim)
        if kind == "Mesh":
            self._shape(index, mesh, prim)
        elif repeats:
            self._instances(index, mesh, prim, repeats["attributes"])
        else:
            self._geometry(index, mesh, prim)
        if "camera" in node:
            camera = prim if kind == "Camera" else tree.add(prim, "Camera", "Camera")
            _write_camera(self._file.get("cameras", node["camera"]), camera)

    def _geometry(self, index: int, mesh: GltfMesh, parent: Spec) -> None:
        if mesh.polygons:
            self._shape(index, mesh, self._tree.add(parent, "Mesh", "Mesh"))
        if len(mesh.strays):
            write_strays(self._tree, parent, mesh.strays)

    def _pose(self, index: int, node: Entry, prim: Spec) -> None:
        order, channels = [], self._motion.channels.get(index, {})
        if not np.isfinite([x for key in ("matrix", *_OPS) for x in node.get(key, ())]).all():
            raise Damaged(f"the pose of nodes[{index}] is not finite")
        if "matrix" in node:
            order.append("xformOp:transform")
            matrix = np.array(node["matrix"], np.float64).reshape(4, 4)
            put(prim, order[0], Types.Matrix4d, Gf.Matrix4d(matrix.tolist()))
        for path, name in _OPS.items():
            if "matrix" in node or not (path in node or path in channels):
                continue
            order.append(name)
            kind, cast = _KINDS[path]
            put(prim, name, kind, cast(self._motion.value(index, path, 0.0)))
            if channel := channels.get(path):
                samples = self._samples(index, path)
                self._tree.animate(prim, name, kind, {t: cast(x) for t, x in samples.items()})
                if channel.interpolation == "STEP":
                    self._account.assume("A step takes 0.01 ms.")
        if order:
            put(prim, "xformOpOrder", Types.TokenArray, order, uniform=True)

    def _samples(self, index: int, path: str) -> dict[float, Floats]:
        channel = self._motion.channels[index][path]
        if channel.interpolation != "CUBICSPLINE":  # USD blends these as glTF does.
            return {round(time * RATE, 9): channel.at(time) for time in channel.keys}
        self._account.assume("Splines are cut into straight pieces, within about 0.01 mm.")
        samples = sample(channel.at, channel.keys, _SPLINE_TOLERANCE, _MOST_SPLINE_SAMPLES)
        if samples is None:
            raise Unsupported("has a spline too long to convert. Export it with linear keys.")
        return samples

    def _shape(self, index: int, mesh: GltfMesh, prim: Spec) -> None:
        assert mesh.polygons is not None
        polygons, deformer = mesh.polygons, GltfDeformer(self._file, self._motion, index, mesh)
        if deformer.deforms:
            primvars = {name: x for name, x in polygons.primvars.items() if name != "normals"}
            polygons = replace(polygons, points=deformer.at(0.0), primvars=primvars)
            self._account.assume("Skins and morphs are baked into points, within about 0.1 mm.")
        write_mesh(self._tree, prim, polygons)
        if deformer.joints:
            put(prim, "xformOpOrder", Types.TokenArray, ["!resetXformStack!"], uniform=True)
        if not deformer.keys:
            return
        count = len(polygons.points)
        if baked := sample(deformer.at, deformer.keys, _SKIN_TOLERANCE, self._room // count):
            self._room -= len(baked) * count
            samples = {code: vectors(points) for code, points in baked.items()}
            self._tree.animate(prim, "points", Types.Point3fArray, samples)
        else:
            self._account.lose(f"The deformation of {prim.path}, which is too large to bake.")
            self._account.unplayed = f"{prim.path} is held still; deliver its animation as USD"

    def _instances(self, index: int, mesh: GltfMesh, parent: Spec, accessors: Entry) -> None:
        given = {path: accessors[path.upper()] for path in _OPS if path.upper() in accessors}
        columns = [self._file.read(accessor).tolist() for accessor in given.values()]
        if not columns or len(columns[0]) > _MOST_INSTANCES:
            raise Unsupported(
                f"has over {_MOST_INSTANCES:,} instances, or none. Deliver it as USD."
            )
        for number, values in enumerate(zip(*columns, strict=True)):
            prim = self._tree.add(parent, f"Instance_{number}", "Xform")
            for path, value in zip(given, values, strict=True):
                kind, cast = _KINDS[path]
                put(prim, _OPS[path], kind, cast(np.array(value)))
            put(prim, "xformOpOrder", Types.TokenArray, [_OPS[x] for x in given], uniform=True)
            self._geometry(index, mesh, prim)


def _vector(value: Floats) -> Gf.Vec3d:
    return Gf.Vec3d(*value.reshape(3).tolist())


_KINDS = {
    "translation": (Types.Double3, _vector),
    "rotation": (Types.Quatd, quaternion),
    "scale": (Types.Double3, _vector),
}


def _annotate(node: Entry, prim: Spec) -> None:
    if node.get("extensions", {}).get("KHR_node_visibility", {}).get("visible") is False:
        put(prim, "visibility", Types.Token, "invisible")
    extras = node.get("extras")
    for key, value in extras.items() if isinstance(extras, dict) else ():
        name = f"extras:{identifier(key)}"
        if isinstance(value, int) and abs(value) >= 2**63:
            value = str(value)
        if type(value) in _EXTRAS and name not in prim.attributes:
            put(prim, name, _EXTRAS[type(value)], value).custom = True


def _write_camera(camera: Entry, prim: Spec) -> None:
    lens = camera[camera["type"]]
    # USD gives a lens in tenths of a stage unit.
    if camera["type"] == "orthographic":
        put(prim, "projection", Types.Token, "orthographic")
        width, height = 20 * lens["xmag"], 20 * lens["ymag"]
    else:
        put(prim, "focalLength", Types.Float, 0.5)
        height = math.tan(lens["yfov"] / 2)
        width = height * lens.get("aspectRatio", 16 / 9)
    put(prim, "horizontalAperture", Types.Float, float(width))
    put(prim, "verticalAperture", Types.Float, float(height))
    put(prim, "clippingRange", Types.Float2, Gf.Vec2f(lens["znear"], lens.get("zfar", 1e6)))
