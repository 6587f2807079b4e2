"""Wavefront OBJ. Polygons stay whole, and objects and groups become prims."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sceneproof.scene.conversion.account import Damaged, SourceFiles
from sceneproof.scene.conversion.authoring import (
    MeshData,
    Spec,
    Tree,
    unitless_tree,
    write_mesh,
    write_strays,
)
from sceneproof.scene.conversion.mtl import Libraries, statements

_WIDTHS = {"v": 3, "vt": 2, "vn": 3}
_HARMLESS = {"s", "mg", "vp", "lod", "bevel", "usemap", "maplib", "c_interp", "d_interp"}
_FREE_FORM = {
    "bmat", "call", "con", "cstype", "ctech", "curv", "curv2", "deg", "end", "hole", "parm", "scrv",
    "sp", "stech", "step", "surf", "trim",
}  # fmt: skip


@dataclass
class _Group:
    counts: list[int] = field(default_factory=list)
    corners: list[int] = field(default_factory=list)
    """For each corner its point, texture coordinate and normal, from 1; 0 where it has none."""
    faces: dict[str, list[int]] = field(default_factory=dict)
    """By material."""
    strays: list[int] = field(default_factory=list)


def convert_obj(source: SourceFiles, layer: Any) -> None:
    tree, reader = unitless_tree(source, layer, 1.0, "Y"), _Reader(source)
    for number, keyword, rest in statements(source.scene):
        try:
            reader.read(keyword, rest)
        except ValueError:
            raise Damaged(f'line {number}: "{keyword[:20]} {rest[:60]}" is not valid OBJ') from None
    reader.write(tree)


class _Reader:
    def __init__(self, source: SourceFiles) -> None:
        self._source, self._libraries = source, Libraries(source)
        self._values: dict[str, list[list[float]]] = {keyword: [] for keyword in _WIDTHS}
        self._colors: dict[int, list[float]] = {}
        self._objects: dict[str, dict[str, _Group]] = {}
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
            self._source.account.lose("Free-form curves and surfaces.")
            self._source.doubt("has free-form geometry, which is not read. Export it as polygons.")
        elif keyword not in _HARMLESS:
            if not (keyword.isascii() and keyword.isidentifier()):
                raise ValueError
            self._source.account.lose("Statements that are no part of OBJ.")

    def _vertex(self, keyword: str, numbers: list[float]) -> None:
        if len(numbers) < (1 if keyword == "vt" else 3):
            raise ValueError
        if keyword == "v" and len(numbers) >= 6:
            self._colors[len(self._values["v"])] = numbers[3:6]
        self._values[keyword].append([*numbers, 0.0][: _WIDTHS[keyword]])

    def _element(self, keyword: str, words: list[str]) -> None:
        groups = self._objects.setdefault(self._object, {})
        group = groups.get(self._group) or groups.setdefault(self._group, _Group())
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
            group.strays += corners[::3]
            return
        group.faces.setdefault(self._material, []).append(len(group.counts))
        group.counts.append(len(words))
        group.corners += corners

    def write(self, tree: Tree) -> None:
        # Row 0 stands for a value that is not given.
        self._tables = [
            np.array([[0.0] * width, *self._values[keyword]]) for keyword, width in _WIDTHS.items()
        ]
        self._paint = np.ones_like(self._tables[0])
        if self._colors:
            colors = np.array(list(self._colors.values()))
            colors = (colors / (255 if colors.max() > 1 else 1)).clip(0, 1)
            linear = np.where(colors > 0.04045, ((colors + 0.055) / 1.055) ** 2.4, colors / 12.92)
            self._paint[np.array(list(self._colors)) + 1] = linear
            self._source.account.assume("The colours of vertices are sRGB.")
        for name, groups in self._objects.items():
            if name and len(groups) == 1:
                self._write_group(tree, tree.world, name, *groups.values())
                continue
            parent = tree.add(tree.world, name, "Xform") if name else tree.world
            for group_name, group in groups.items():
                self._write_group(tree, parent, group_name or "Mesh", group)

    def _write_group(self, tree: Tree, parent: Spec, name: str, group: _Group) -> None:
        points, coordinates, normals = self._tables
        corners = np.array(group.corners, np.int64).reshape(-1, 3)
        sizes = [len(table) for table in self._tables]
        if (corners >= sizes).any() or max(group.strays, default=0) >= sizes[0]:
            raise Damaged(f"{name} uses a vertex, texture coordinate or normal that is not there")
        if group.strays:
            parent, name = tree.add(parent, name, "Xform"), "Mesh"
            write_strays(tree, parent, points[np.unique(group.strays)])
        if not group.counts:
            return
        used, indices = np.unique(corners[:, 0], return_inverse=True)
        mesh = MeshData(points[used], np.array(group.counts), indices, {}, "faceVarying")
        if corners[:, 1].any():
            mesh.primvars["st"] = coordinates[corners[:, 1]]
        if corners[:, 2].all():
            mesh.primvars["normals"] = normals[corners[:, 2]]
        if self._colors:
            mesh.primvars["displayColor"] = self._paint[corners[:, 0]]
        prim = tree.add(parent, name, "Mesh")
        for material_name, faces in group.faces.items():
            if material := self._libraries.material(material_name, tree):
                mesh.coats.append((material, np.array(faces)))
        write_mesh(tree, prim, mesh)
