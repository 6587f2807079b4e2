"""MaterialX and MDL files, which usd-core cannot read but which ask for files of their own."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from sceneproof.scene.files.locations import is_search_path

_BUILT_IN_MDL = re.compile(
    r"(Omni(PBR|Glass|Surface|Hair|Emissive|Ue4|Volume)(_?(Base|Lite|Blend|Presets|Opacity"
    r"|ClearCoat|Density|Function|Subsurface|Translucent))*"
    r"|SimPBR(_Translucent|_Model)?|UsdPreviewSurface|AperturePBR_\w+"
    r"|core_definitions|(nvidia|gltf|materialx|alg|adobe|OmniSurface)/[\w/]+)\.mdl",
    re.IGNORECASE,
)
_BUILT_IN_MATERIALX = re.compile(r"(libraries/.*|(.*/)?(stdlib|pbrlib)_\w+)\.mtlx")
_MDL_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_MDL_TEXTURE = re.compile(r'\btexture_(?:2d|3d|cube)\s*\(\s*(?:name\s*:\s*)?"([^"/][^"]*)"')
_INCLUDE = "{http://www.w3.org/2001/XInclude}include"


def is_built_in(path: str) -> bool:
    """Whether a renderer brings this module itself. `./OmniPBR.mdl` asks for a delivered copy."""
    known = _BUILT_IN_MDL.fullmatch(path) or _BUILT_IN_MATERIALX.fullmatch(path)
    return bool(known) and is_search_path(path)


def mdl_textures(source: bytes) -> list[str]:
    """The images that an MDL module names by relative paths."""
    code = _MDL_COMMENT.sub(lambda found: found[1] or "", source.decode(errors="replace"))
    return sorted(set(_MDL_TEXTURE.findall(code)))


class MaterialXDocument:
    """Raises `ValueError` for text that is not MaterialX."""

    def __init__(self, source: bytes) -> None:
        try:
            self.root = ElementTree.fromstring(source)
        except (ElementTree.ParseError, LookupError) as exc:
            raise ValueError(f"its XML is broken ({exc})") from None
        if self.root.tag != "materialx":
            raise ValueError("it is not a MaterialX document")

    @property
    def materials(self) -> list[str]:
        kinds = {"surfacematerial", "volumematerial", "material"}
        return [node.get("name", "") for node in self.root if node.tag in kinds]

    @property
    def includes(self) -> list[str]:
        return [href for node in self.root.iter(_INCLUDE) if (href := node.get("href"))]

    def textures(self) -> Iterator[tuple[ElementTree.Element, str]]:
        """Each input that names a file, and its path with the `fileprefix` in force."""
        pending = [(self.root, "")]
        while pending:
            node, prefix = pending.pop()
            prefix = node.get("fileprefix", prefix)
            if node.get("type") == "filename" and (value := node.get("value")):
                yield node, prefix + value
            pending.extend((child, prefix) for child in node)
