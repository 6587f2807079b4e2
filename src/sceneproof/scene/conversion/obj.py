"""Wavefront OBJ. Polygons stay whole, and objects and groups become prims.

trimesh's loader does not serve: it skips damaged faces and lines with no error, and counts negative
indices from the end of the file, which gives one object the vertices of another.
"""

from dataclasses import dataclass, field

import numpy as np
from pxr import Sdf

from sceneproof.scene.authoring import write_primvar
from sceneproof.scene.conversion.mtl import MaterialLibraries, statements
from sceneproof.scene.conversion.source import MalformedFileError, SourceFiles
from sceneproof.scene.conversion.tree import PrimTree, unitless_tree
from sceneproof.scene.shading.material import srgb_to_linear

_WIDTHS = {"v": 3, "vt": 2, "vn": 3}
_IGNORED = {"s", "mg", "vp", "lod", "bevel", "usemap", "maplib", "c_interp", "d_interp"}
_FREE_FORM = {
    "bmat", "call", "con", "cstype", "ctech", "curv", "curv2", "deg", "end", "hole", "parm", "scrv",
    "sp", "stech", "step", "surf", "trim",
}  # fmt: skip


@dataclass
class _ObjGroup:
    counts: list[int] = field(default_factory=list)
    corners: list[int] = field(default_factory=list)
    """For each corner its point, texture coordinate and normal, from 1; 0 where it has none."""
    faces: dict[str, list[int]] = field(default_factory=dict)
    """The indices of its faces, by material name."""
    loose_points: list[int] = field(default_factory=list)


def convert_obj(source: SourceFiles, layer: Sdf.Layer) -> None:
    tree, reader = unitless_tree(source, layer, 1.0, "Y"), _ObjReader(source)
    for number, keyword, rest in statements(source.scene):
        try:
            reader.read(keyword, rest)
        except ValueError:
            raise MalformedFileError(
                f'line {number}: "{keyword[:20]} {rest[:60]}" is not valid OBJ'
            ) from None
    reader.write(tree)


class _ObjReader:
    def __init__(self, source: SourceFiles) -> None:
        self._source, self._libraries = source, MaterialLibraries(source)
        self._values: dict[str, list[list[float]]] = {keyword: [] for keyword in _WIDTHS}
        self._colors: dict[int, list[float]] = {}
        self._objects: dict[str, dict[str, _ObjGroup]] = {}
        self._object = self._group = self._material = ""

    def read(self, keyword: str, rest: str) -> None:
        if keyword in _WIDTHS:
            self._vertex(keyword, [float(each) for each in rest.partition("#")[0].split()])
        elif keyword in ("f", "l", "p"):
            self._element(keyword, rest.partition("#")[0].split())
        elif keyword == "o":
            self._object, self._group = rest, ""
        elif keyword == "g":
            self._group = rest
        elif keyword == "usemtl":
            self._material = rest
        elif keyword == "mtllib":
            self._libraries.load(rest)
        elif keyword in _FREE_FORM:
            self._source.notes.lose("Free-form curves and surfaces.")
            self._source.report_unread(
                "has free-form geometry, which is not read. Export it as polygons."
            )
        elif keyword not in _IGNORED:
            if not (keyword.isascii() and keyword.isidentifier()):
                raise ValueError
            self._source.notes.lose("Statements that are no part of OBJ.")

    def _vertex(self, keyword: str, numbers: list[float]) -> None:
        if len(numbers) < (1 if keyword == "vt" else 3):
            raise ValueError
        if keyword == "v" and len(numbers) >= 6:
            self._colors[len(self._values["v"])] = numbers[3:6]
        self._values[keyword].append([*numbers, 0.0][: _WIDTHS[keyword]])

    def _element(self, keyword: str, words: list[str]) -> None:
        groups = self._objects.setdefault(self._object, {})
        group = groups.get(self._group) or groups.setdefault(self._group, _ObjGroup())
        corners = []
        for word in words:
            for text, values in zip(f"{word}//".split("/"), self._values.values(), strict=False):
                index = int(text or 0)
                if index < -len(values) or index >= 2**31:
                    raise ValueError
                corners.append(index + len(values) + 1 if index < 0 else index)
        if 0 in corners[::3] or (keyword == "f" and len(words) < 3):
            raise ValueError
        if keyword != "f":
            group.loose_points += corners[::3]
            return
        group.faces.setdefault(self._material, []).append(len(group.counts))
        group.counts.append(len(words))
        group.corners += corners

    def write(self, tree: PrimTree) -> None:
        # Row 0 stands for a value that is not given.
        self._tables = [
            np.array([[0.0] * width, *self._values[keyword]]) for keyword, width in _WIDTHS.items()
        ]
        self._color_table = np.ones_like(self._tables[0])
        if self._colors:
            colors = np.array(list(self._colors.values()))
            colors = (colors / (255 if colors.max() > 1 else 1)).clip(0, 1)
            self._color_table[np.array(list(self._colors)) + 1] = srgb_to_linear(colors)
            self._source.notes.assume("The colours of vertices are sRGB.")
        for name, groups in self._objects.items():
            if name and len(groups) == 1:
                self._write_group(tree, tree.world, name, *groups.values())
                continue
            parent = tree.add(tree.world, name, "Xform") if name else tree.world
            for group_name, group in groups.items():
                self._write_group(tree, parent, group_name or "Mesh", group)

    def _write_group(
        self, tree: PrimTree, parent: Sdf.PrimSpec, name: str, group: _ObjGroup
    ) -> None:
        points, coordinates, normals = self._tables
        corners = np.array(group.corners, np.int64).reshape(-1, 3)
        sizes = [len(table) for table in self._tables]
        if (corners >= sizes).any() or max(group.loose_points, default=0) >= sizes[0]:
            raise MalformedFileError(
                f"{name} uses a vertex, texture coordinate or normal that is not there"
            )
        if group.loose_points:
            parent, name = tree.add(parent, name, "Xform"), "Mesh"
            tree.add_loose_points(parent, points[np.unique(group.loose_points)])
        if not group.counts:
            return
        used, indices = np.unique(corners[:, 0], return_inverse=True)
        prim = tree.add(parent, name, "Mesh")
        bindings = [
            (material, np.array(faces))
            for material_name, faces in group.faces.items()
            if (material := self._libraries.material(material_name, tree))
        ]
        tree.write_mesh(prim, points[used], np.array(group.counts), indices, bindings)
        if corners[:, 1].any():
            write_primvar(prim, "st", coordinates[corners[:, 1]], "faceVarying")
        if corners[:, 2].all():
            write_primvar(prim, "normals", normals[corners[:, 2]], "faceVarying")
        if self._colors:
            write_primvar(prim, "displayColor", self._color_table[corners[:, 0]], "faceVarying")
