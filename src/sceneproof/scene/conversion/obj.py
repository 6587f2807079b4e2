"""Wavefront OBJ and its materials. Polygons stay whole, and objects and groups become prims.

trimesh's loader does not serve: it skips damaged faces and lines with no error, and counts negative
indices from the end of the file, which gives one object the vertices of another.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pxr import Sdf

from sceneproof.basics.errors import InputError
from sceneproof.basics.files import read_text
from sceneproof.scene.authoring import write_primvar
from sceneproof.scene.conversion.registry import Converter
from sceneproof.scene.conversion.source import (
    MalformedFileError,
    PrimTree,
    SourceFiles,
    unitless_tree,
)
from sceneproof.scene.files.locations import Location
from sceneproof.scene.shading.material import Material, TextureMap, srgb_to_linear

# The field of a Material that each statement sets.
_COLORS = {"kd": "color", "ke": "emission"}
_NUMBERS = {"d": "opacity", "pr": "roughness", "pm": "metal", "ni": "ior"}
_MAPS = {"map_kd": "color", "map_ke": "emission", "map_pr": "roughness", "map_pm": "metal"}
_OPTION = re.compile(r"-(\w+)((?:\s+(?:[-+]?[\d.]+(?:e[-+]?\d+)?|on|off|[rgbmlz]|sphere))+)\s+")
_WIDTHS = {"v": 3, "vt": 2, "vn": 3}
_IGNORED = {"s", "mg", "vp", "lod", "bevel", "usemap", "maplib", "c_interp", "d_interp"}
_FREE_FORM = {
    "bmat", "call", "con", "cstype", "ctech", "curv", "curv2", "deg", "end", "hole", "parm", "scrv",
    "sp", "stech", "step", "surf", "trim",
}  # fmt: skip


def convert_obj(source: SourceFiles, layer: Sdf.Layer) -> None:
    reader = _ObjReader(source, unitless_tree(source, layer, 1.0, "Y"))
    for number, keyword, rest in _statements(source.scene):
        try:
            reader.read(keyword, rest)
        except ValueError:
            statement = f"{keyword[:20]} {rest[:60]}"
            raise MalformedFileError(f'line {number}: "{statement}" is not valid OBJ') from None
    reader.write()


def _statements(place: Location) -> Iterator[tuple[int, str, str]]:
    """Each line's number, its keyword in lower case, and the rest."""
    try:
        text = read_text(place.file)
    except InputError:
        raise MalformedFileError(f"{place.name} is not text") from None
    continued = ""
    for number, line in enumerate(re.split(r"\r\n?|\n", text.rstrip("\0\x1a")), 1):
        line = f"{continued}{line}".strip()
        if line.startswith("#") or not line:
            continue
        continued = f"{line[:-1]} " if line.endswith("\\") else ""
        if not continued:
            keyword, *rest = line.split(None, 1)
            yield number, keyword.lower(), "".join(rest)


@dataclass
class _ObjGroup:
    counts: list[int] = field(default_factory=list)
    corners: list[int] = field(default_factory=list)
    """For each corner its point, texture coordinate and normal, from 1; 0 where it has none."""
    faces: dict[str, list[int]] = field(default_factory=dict)
    """The indices of its faces, by material name."""
    lines: list[int] = field(default_factory=list)
    """The two ends of each in turn."""
    loose_points: list[int] = field(default_factory=list)


class _ObjReader:
    def __init__(self, source: SourceFiles, tree: PrimTree) -> None:
        self._source, self._tree, self._libraries = source, tree, _MaterialLibraries(source)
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
        if keyword == "l" and len(words) > 1:
            group.lines += np.repeat(corners[::3], 2)[1:-1].tolist()
            return
        if keyword != "f":
            group.loose_points += corners[::3]
            return
        group.faces.setdefault(self._material, []).append(len(group.counts))
        group.counts.append(len(words))
        group.corners += corners

    def write(self) -> None:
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
        world = self._tree.world
        for name, groups in self._objects.items():
            if name and len(groups) == 1:
                self._write_group(world, name, *groups.values())
                continue
            parent = self._tree.add(world, name, "Xform") if name else world
            for group_name, group in groups.items():
                self._write_group(parent, group_name or "Mesh", group)

    def _write_group(self, parent: Sdf.PrimSpec, name: str, group: _ObjGroup) -> None:
        tree = self._tree
        points, coordinates, normals = self._tables
        corners = np.array(group.corners, np.int64).reshape(-1, 3)
        sizes = [len(table) for table in self._tables]
        loose = group.lines + group.loose_points
        if (corners >= sizes).any() or max(loose, default=0) >= sizes[0]:
            missing = "a vertex, texture coordinate or normal"
            raise MalformedFileError(f"{name} uses {missing} that is not there")
        if loose:
            parent, name = tree.add(parent, name, "Xform"), "Mesh"
            tree.add_lines_and_points(parent, points[group.lines], points[group.loose_points])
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


class _MaterialLibraries:
    def __init__(self, source: SourceFiles) -> None:
        self._source = source
        self._fields: dict[str, dict[str, Any]] = {}
        """For each material's name, the arguments of its `Material`."""
        self._written: dict[str, Sdf.Path] = {}

    def load(self, names: str) -> None:
        # The format separates names by spaces, yet exporters write names that contain spaces.
        for name in re.split(r"(?<=\.mtl)\s+", names.replace('"', ""), flags=re.IGNORECASE):
            if name and (place := self._source.fetch(name, self._source.scene, "mtllib")):
                self._read(place)

    def material(self, name: str, tree: PrimTree) -> Sdf.Path | None:
        """Written on first use. None if no library defines it."""
        if name in self._fields and name not in self._written:
            self._source.notes.assume("The colours in the material library are linear.")
            self._written[name] = tree.add_material(name, Material(**self._fields[name]))
        elif name not in self._fields and name.lower() not in ("", "none", "(null)"):
            self._source.notes.lose("Materials that no library defines: their faces are bare.")
        return self._written.get(name)

    def _read(self, place: Location) -> None:
        name, fields = "", dict[str, Any]()
        for number, keyword, rest in _statements(place):
            try:
                if keyword == "newmtl":
                    name, fields = rest, {"color": (0.8, 0.8, 0.8)}
                    self._fields[name] = fields
                elif keyword.startswith("map_") or keyword in ("bump", "norm", "disp", "refl"):
                    fields |= self._map(name, keyword, rest, place)
                elif keyword in (*_COLORS, *_NUMBERS, "ns", "tr"):
                    _set_constant(fields, keyword, rest)
                elif keyword in ("ka", "ks", "tf"):
                    self._source.notes.lose("Ambient, specular and transmitted colours.")
            except (ValueError, IndexError):
                line = f"{place.name}:{number}"
                raise MalformedFileError(f'{line}: "{rest[:60]}" is not valid there') from None

    def _map(self, material: str, keyword: str, rest: str, library: Location) -> dict[str, Any]:
        options = {}
        while found := _OPTION.match(rest):
            options[found[1]], rest = found[2].split(), rest[found.end() :]
        if not (written := rest.strip('"')):
            return {}
        place = self._source.fetch(written, library, f"{material}'s {keyword}")
        if keyword not in _MAPS:
            self._source.notes.lose("Maps other than colour, emission, roughness and metalness.")
            return {}
        place = place or library.beside(written.replace("\\", "/"))
        scale, shift = (
            [float(each) for each in (*options.get(name, ()), default, default)[:2]]
            for name, default in (("s", 1), ("o", 0))
        )
        wrap = "clamp" if options.get("clamp") == ["on"] else "repeat"
        texture = TextureMap(
            f"./{place.relative_to(self._source.scene.file.parent)}",
            "rgb" if _MAPS[keyword] in _COLORS.values() else "r",
            wrap=(wrap, wrap),
            transform=(scale, 0.0, shift) if {"s", "o"} & options.keys() else None,
        )
        if keyword == "map_kd":
            self._source.notes.assume("A colour map replaces Kd, and is not tinted by it.")
        return {_MAPS[keyword]: texture}


def _set_constant(fields: dict[str, Any], keyword: str, rest: str) -> None:
    """Ns and Tr yield to the direct statements Pr and d, and every constant yields to a map."""
    numbers = [float(each) for each in rest.partition("#")[0].split()]
    if keyword == "ns":
        fields.setdefault("roughness", 1 - min(max(numbers[0] / 1000, 0), 1) ** 0.5)
    elif keyword == "tr":
        fields.setdefault("opacity", 1 - numbers[0])
    elif not isinstance(fields.get(name := (_COLORS | _NUMBERS)[keyword]), TextureMap):
        fields[name] = (numbers * 3)[:3] if keyword in _COLORS else numbers[0]


CONVERTER = Converter("OBJ", convert_obj)
