"""The material libraries of an OBJ file."""

import re
from collections.abc import Iterator

from sceneproof.basics.errors import InputError
from sceneproof.basics.files import read_text
from sceneproof.scene.conversion.account import Damaged, SourceFiles
from sceneproof.scene.conversion.authoring import Spec, Tree
from sceneproof.scene.conversion.shading import Image, Look, write_material
from sceneproof.scene.locations import Location

_COLORS = {"kd": "diffuseColor", "ke": "emissiveColor"}
_NUMBERS = {"d": "opacity", "pr": "roughness", "pm": "metallic", "ni": "ior"}
_MAPS = {"map_kd": "diffuseColor", "map_ke": "emissiveColor"}
_GREY_MAPS = {"map_pr": "roughness", "map_pm": "metallic"}
_OPTION = re.compile(r"-(\w+)((?:\s+(?:[-+]?[\d.]+(?:e[-+]?\d+)?|on|off|[rgbmlz]|sphere))+)\s+")


def statements(place: Location) -> Iterator[tuple[int, str, str]]:
    """Each line's number, its keyword in lower case, and the rest."""
    try:
        text = read_text(place.file)
    except InputError:
        raise Damaged(f"{place.name} is not text") from None
    held = ""
    for number, line in enumerate(re.split(r"\r\n?|\n", text.rstrip("\0\x1a")), 1):
        line = f"{held}{line}".strip()
        if line.startswith("#") or not line:
            continue
        held = f"{line[:-1]} " if line.endswith("\\") else ""
        if not held:
            keyword, *rest = line.split(None, 1)
            yield number, keyword.lower(), "".join(rest)


class Libraries:
    def __init__(self, source: SourceFiles) -> None:
        self._source = source
        self._looks: dict[str, Look] = {}
        self._written: dict[str, Spec] = {}

    def load(self, names: str) -> None:
        # The format parts several names by spaces, and exporters write names that hold spaces.
        for name in re.split(r"(?<=\.mtl)\s+", names.replace('"', ""), flags=re.IGNORECASE):
            if name and (place := self._source.fetch(name, self._source.scene, "mtllib")):
                self._read(place)

    def material(self, name: str, tree: Tree) -> Spec | None:
        if name in self._looks and name not in self._written:
            self._source.account.assume("The colours in the material library are linear.")
            self._written[name] = write_material(tree, self._looks[name])
        elif name not in self._looks and name.lower() not in ("", "none", "(null)"):
            self._source.account.lose("Materials that no library defines: their faces are bare.")
        return self._written.get(name)

    def _read(self, place: Location) -> None:
        look = Look("")
        for number, keyword, rest in statements(place):
            try:
                if keyword == "newmtl":
                    look = self._looks[rest] = Look(rest, {"diffuseColor": (0.8, 0.8, 0.8)})
                elif keyword.startswith("map_") or keyword in ("bump", "norm", "disp", "refl"):
                    self._map(look, keyword, rest, place)
                elif keyword in (*_COLORS, *_NUMBERS, "ns", "tr"):
                    _value(look, keyword, [float(x) for x in rest.partition("#")[0].split()])
                elif keyword in ("ka", "ks", "tf"):
                    self._source.account.lose("Ambient, specular and transmitted colours.")
            except (ValueError, IndexError):
                raise Damaged(f'{place.name}:{number}: "{rest[:60]}" is not valid there') from None

    def _map(self, look: Look, keyword: str, rest: str, library: Location) -> None:
        options = {}
        while found := _OPTION.match(rest):
            options[found[1]], rest = found[2].split(), rest[found.end() :]
        if not (written := rest.strip('"')):
            return
        place = self._source.fetch(written, library, f"{look.name}'s {keyword}")
        if keyword not in _MAPS | _GREY_MAPS:
            self._source.account.lose("Maps other than colour, emission, roughness and metalness.")
            return
        place = place or library.beside(written.replace("\\", "/"))
        scale, shift = (
            [float(each) for each in (*options.get(name, ()), default, default)[:2]]
            for name, default in (("s", 1), ("o", 0))
        )
        wrap = "clamp" if options.get("clamp") == ["on"] else "repeat"
        look.inputs[(_MAPS | _GREY_MAPS)[keyword]] = Image(
            f"./{place.relative_to(self._source.scene.file.parent)}",
            "rgb" if keyword in _MAPS else "r",
            wrap=(wrap, wrap),
            placing=(scale, 0.0, shift) if {"s", "o"} & options.keys() else None,
        )
        if keyword == "map_kd":
            self._source.account.assume("A colour map replaces Kd, and is not tinted by it.")


def _value(look: Look, keyword: str, numbers: list[float]) -> None:
    if keyword == "ns":
        look.inputs.setdefault("roughness", 1 - min(max(numbers[0] / 1000, 0), 1) ** 0.5)
    elif keyword == "tr":
        look.inputs.setdefault("opacity", 1 - numbers[0])
    elif not isinstance(look.inputs.get(name := (_COLORS | _NUMBERS)[keyword]), Image):
        look.inputs[name] = (numbers * 3)[:3] if keyword in _COLORS else numbers[0]
