"""STEP, through cascadio, which has Open CASCADE tessellate it as glTF."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from pxr import Gf, Sdf

from sceneproof.basics import limits, wording
from sceneproof.geometry.facets import FACET_ANGLE
from sceneproof.scene.authoring import Types, add_attribute
from sceneproof.scene.conversion.cad import DEFLECTION_SHARE, SolidWriter, TessellatedSolid, place
from sceneproof.scene.conversion.gltf_file import Entry, GltfFile
from sceneproof.scene.conversion.gltf_meshes import read_material
from sceneproof.scene.conversion.part21 import read_exchange_file
from sceneproof.scene.conversion.registry import Converter, import_extra
from sceneproof.scene.conversion.source import MalformedFileError, SourceFiles, UnsupportedFileError

_USUAL_ERROR = 1e-4
_TEXT_AND_COMMENTS = re.compile(r"'[^']*+'|/\*.*?\*/", re.DOTALL)
_SHELL = re.compile(r"\b(?:CLOSED|OPEN)_SHELL\s*\(([^;]*);")
_NUMBER, _DEFINITION = re.compile(r"#(\d+)"), re.compile(r"#(\d+)\s*=")
_FACES = "TM_brep_faces"


def convert_step(source: SourceFiles, layer: Sdf.Layer) -> None:
    import_extra("cascadio", "step", source.scene.name)
    import cascadio

    text = read_exchange_file(source.scene.read(), source.scene.name, is_ifc=False)
    faces = _count_faces(text)
    up = source.convention.up or "Z"
    writer = SolidWriter(source, layer, _USUAL_ERROR, up)
    who = "the contract says" if source.convention.up else "it is assumed"
    source.notes.assume(f"STEP states no up axis: {who} that {up} is up.")
    with _silenced():
        glb = cascadio.load(
            text.encode(),
            tol_linear=1000 * DEFLECTION_SHARE * writer.error,
            tol_angular=FACET_ANGLE,
            include_brep=True,
        )
    file = GltfFile(source, glb) if glb else None
    if file is None or not file.all("meshes"):
        if faces:
            raise MalformedFileError("Open CASCADE can read none of its faces")
        raise UnsupportedFileError("has no solids or surfaces. Export it with them.")
    assembly = _Assembly(file, writer)
    for root in file.get("scenes", 0)["nodes"]:
        assembly.add(root, writer.tree.world)
    if (missing := faces - assembly.faces) > 0:
        fact = f"has {wording.counted(missing, 'face')}, of {faces:,}, that could not be converted"
        source.report_unread(f"{fact}. Heal the model in its CAD program, and export it again.")


def _count_faces(text: str) -> int:
    """Those of its shells. It also refuses what Open CASCADE would pass over."""
    code = _TEXT_AND_COMMENTS.sub("", text)
    if lacking := {*_NUMBER.findall(code)} - {*_DEFINITION.findall(code)}:
        raise MalformedFileError(f"it refers to #{min(map(int, lacking))}, which is not there")
    if re.search(r"\b(DOCUMENT_FILE|APPLIED_EXTERNAL_IDENTIFICATION_ASSIGNMENT)\b", code):
        raise UnsupportedFileError("refers to other files, which are not read. Export it as one.")
    if "LENGTH_UNIT" not in code:
        raise MalformedFileError("it states no unit of length")
    return len({face for shell in _SHELL.findall(code) for face in _NUMBER.findall(shell)})


@contextmanager
def _silenced() -> Iterator[None]:
    """Open CASCADE prints its remarks to standard output, which may be carrying JSON."""
    sys.stdout.flush()
    kept = os.dup(1)
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 1)
        yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


class _Assembly:
    def __init__(self, file: GltfFile, writer: SolidWriter) -> None:
        self._file, self._writer = file, writer
        self._solids: dict[tuple[int, int, int | None], TessellatedSolid] = {}
        self._faces: dict[int, int] = {}
        self._material = cache(
            lambda at: writer.tree.add_material(f"Color_{at + 1}", read_material(file, at, False))
        )

    @property
    def faces(self) -> int:
        """How many have triangles. The copies of a part count once."""
        return sum(self._faces.values())

    def add(self, index: int, parent: Sdf.PrimSpec) -> None:
        file, node = self._file, self._file.get("nodes", index)
        limits.require("nesting", parent.path.pathElementCount + 1, file.source.scene.name)
        mesh = file.get("meshes", node["mesh"]) if "mesh" in node else {}
        # An occurrence with no name of its own gets its label's address, or a serial number.
        name = node.get("name", "")
        if re.fullmatch(r"|=>.*|NAUO\d+|\d+", name):
            name = mesh.get("name") or ("Part" if mesh else "Assembly")
        prim = self._writer.tree.add(parent, name, "Xform")
        prim.kind = "component" if mesh else "assembly"
        place(prim, _matrix(node))
        for key, value in (("name", name), ("product", mesh.get("name"))):
            if value:
                add_attribute(prim, f"step:{key}", Types.String, value).custom = True
        for primitive in mesh.get("primitives", ()):
            self._add_solid(primitive, prim)
        for child in node.get("children", ()):
            self.add(child, prim)

    def _add_solid(self, primitive: Entry, prim: Sdf.PrimSpec) -> None:
        file, material = self._file, primitive.get("material")
        if primitive.get("mode", 4) != 4:
            file.source.notes.lose("Curves and points.")
            return
        positions, brep = primitive["attributes"]["POSITION"], primitive.get("extensions", {})
        if (key := (positions, primitive["indices"], material)) not in self._solids:
            triangles = file.read(primitive["indices"]).astype(np.int64).reshape(-1, 3)
            materials = [None if material is None else self._material(material)]
            self._solids[key] = TessellatedSolid(
                file.read(positions), triangles, materials, np.zeros(len(triangles), np.int64)
            )
            if _FACES in brep:
                self._faces[positions] = len(np.unique(file.read(brep[_FACES]["faceIndices"])))
        surfaces: list[Any] = brep.get(_FACES, {}).get("faces") or [None]
        is_curved = any(not each or each["type"] != "plane" for each in surfaces)
        self._writer.add(prim, key, self._solids[key], is_curved)


def _matrix(node: Entry) -> Any:
    if "matrix" in node:
        return np.array(node["matrix"], np.float64).reshape(4, 4)
    x, y, z, w = node.get("rotation", (0, 0, 0, 1))
    matrix = np.array(Gf.Matrix4d().SetRotate(Gf.Quatd(w, x, y, z).GetNormalized()))
    matrix[:3] *= np.array(node.get("scale", (1, 1, 1)))[:, None]
    matrix[3, :3] = node.get("translation", (0, 0, 0))
    return matrix


CONVERTER = Converter("STEP", convert_step, ("up", "tessellation"))
