"""The material libraries of an OBJ file."""

import re
from collections.abc import Iterator
from typing import Any

from pxr import Sdf

from sceneproof.basics.errors import InputError
from sceneproof.basics.files import read_text
from sceneproof.scene.conversion.source import MalformedFileError, SourceFiles
from sceneproof.scene.conversion.tree import PrimTree
from sceneproof.scene.files.locations import Location
from sceneproof.scene.shading.material import Material, TextureMap

# The field of a Material that each statement sets.
_COLORS = {"kd": "color", "ke": "emission"}
_NUMBERS = {"d": "opacity", "pr": "roughness", "pm": "metal", "ni": "ior"}
_MAPS = {"map_kd": "color", "map_ke": "emission", "map_pr": "roughness", "map_pm": "metal"}
_OPTION = re.compile(r"-(\w+)((?:\s+(?:[-+]?[\d.]+(?:e[-+]?\d+)?|on|off|[rgbmlz]|sphere))+)\s+")


def statements(place: Location) -> Iterator[tuple[int, str, str]]:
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


class MaterialLibraries:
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
        for number, keyword, rest in statements(place):
            try:
                if keyword == "newmtl":
                    name, fields = rest, {"color": (0.8, 0.8, 0.8)}
                    self._fields[name] = fields
                elif keyword.startswith("map_") or keyword in ("bump", "norm", "disp", "refl"):
                    fields |= self._map(name, keyword, rest, place)
                elif keyword in (*_COLORS, *_NUMBERS, "ns", "tr"):
                    _set_constant(
                        fields, keyword, [float(x) for x in rest.partition("#")[0].split()]
                    )
                elif keyword in ("ka", "ks", "tf"):
                    self._source.notes.lose("Ambient, specular and transmitted colours.")
            except (ValueError, IndexError):
                raise MalformedFileError(
                    f'{place.name}:{number}: "{rest[:60]}" is not valid there'
                ) from None

    def _map(
        self, material: str, keyword: str, rest: str, library: Location
    ) -> dict[str, TextureMap]:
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


def _set_constant(fields: dict[str, Any], keyword: str, numbers: list[float]) -> None:
    """Ns and Tr yield to the direct statements Pr and d, and every constant yields to a map."""
    if keyword == "ns":
        fields.setdefault("roughness", 1 - min(max(numbers[0] / 1000, 0), 1) ** 0.5)
    elif keyword == "tr":
        fields.setdefault("opacity", 1 - numbers[0])
    elif not isinstance(fields.get(name := (_COLORS | _NUMBERS)[keyword]), TextureMap):
        fields[name] = (numbers * 3)[:3] if keyword in _COLORS else numbers[0]
