"""The files that one file asks for: a layer in every variant, an MDL module or MaterialX."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any
from xml.etree import ElementTree

from pxr import Sdf

from sceneproof.basics import limits
from sceneproof.scene.files.locations import is_search_path

MOST_CLIPS = 100_000
"""A clip template that names more than this is taken for a mistake."""

_LINKS = frozenset({"references", "payload", "inheritPaths", "specializes", "clips"})
_HASHES = re.compile(r"(?<=\.)(#+)(?:\.(#+))?(?=\.[^/]*$)")
# Most of a large layer's properties. Passing them over by name halves the time of the walk.
_NEVER_ASSETS = {
    *("points", "normals", "extent", "faceVertexCounts", "faceVertexIndices", "primvars:st"),
    *("subdivisionScheme", "doubleSided", "material:binding", "primvars:displayColor"),
    *("xformOpOrder", "xformOp:translate", "xformOp:scale", "xformOp:transform"),
}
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


class Role(Enum):
    SUBLAYER = auto()
    REFERENCE = auto()
    CLIP = auto()
    ASSET = auto()


@dataclass(frozen=True, slots=True)
class AssetRequest:
    path: str
    role: Role
    site: str = ""
    """The prim or attribute that asks."""
    clips: tuple[str, ...] | None = None
    """For a clip template, the paths that it stands for; empty when its range is unusable."""


@dataclass
class LayerContents:
    """How many prims a layer has in all its variants, and which of them bring in others."""

    prims: int = 0
    specs_with_arcs: list[Any] = field(default_factory=list)


def requests(layer: Any, contents: LayerContents) -> list[AssetRequest]:
    """Each distinct request once. Assets in metadata are labels, and are left out."""
    # UsdUtils.ExtractExternalReferences cannot tell those apart, nor say which prim asks.
    found = {(x, Role.SUBLAYER): AssetRequest(x, Role.SUBLAYER) for x in layer.subLayerPaths}
    asset_types = {Sdf.ValueTypeNames.Asset, Sdf.ValueTypeNames.AssetArray}
    for prim in _prims(layer):
        asked: list[AssetRequest] = []
        for name in prim.GetInfo("properties"):
            if name not in _NEVER_ASSETS:
                attribute = layer.GetAttributeAtPath(prim.path.AppendProperty(name))
                if attribute and attribute.typeName in asset_types:
                    asked += _of_attribute(layer, attribute)
        contents.prims += 1
        if not _LINKS.isdisjoint(prim.ListInfoKeys()):
            contents.specs_with_arcs.append(prim)
            asked += _of_prim(prim)
        for request in asked:
            if request.path:
                found.setdefault((request.path, request.role), request)
    return sorted(found.values(), key=lambda request: (request.role.value, request.path))


def arcs_of(spec: Any, keys: tuple[str, ...] = ("references", "payload")) -> list[Any]:
    return [arc for key in keys if spec.HasInfo(key) for arc in spec.GetInfo(key).GetAppliedItems()]


def evaluated(path: str, variables: Mapping[str, Any]) -> str | None:
    """`path` with its expression variables filled in; None when they cannot be."""
    if not Sdf.VariableExpression.IsExpression(path):
        return path
    result = Sdf.VariableExpression(path).Evaluate(dict(variables))
    return None if result.errors or not isinstance(result.value or "", str) else result.value or ""


def template_pattern(template: str) -> re.Pattern[str]:
    """Matches the file names that a clip template could stand for."""
    name = template.rpartition("/")[2]
    return re.compile(r"-?\d+".join(re.escape(part) for part in re.split("#+", name)))


def is_built_in(path: str) -> bool:
    """Whether a renderer brings this module itself. `./OmniPBR.mdl` asks for a delivered copy."""
    known = _BUILT_IN_MDL.fullmatch(path) or _BUILT_IN_MATERIALX.fullmatch(path)
    return bool(known) and is_search_path(path)


def mdl_textures(source: bytes) -> list[str]:
    """The images that an MDL module names by relative paths."""
    code = _MDL_COMMENT.sub(lambda found: found[1] or "", source.decode(errors="replace"))
    return sorted(set(_MDL_TEXTURE.findall(code)))


class MaterialXDocument:
    """A .mtlx file, which usd-core cannot read. Raises `ValueError` for any other text."""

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


def _prims(layer: Any) -> Iterator[Any]:
    """Every prim spec and variant that may ask for something, each after its children."""
    # Sdf.Layer.Traverse would call back for every property as well, which takes twice as long.
    pending = [(layer.pseudoRoot, False)]
    while pending:
        prim, is_opened = pending.pop()
        if is_opened or not (len(prim.nameChildren) or len(prim.variantSets)):
            yield prim
            continue
        if (depth := prim.path.pathElementCount) > limits.most("nesting"):
            limits.require("nesting", depth, layer.GetDisplayName())
        children = list(prim.nameChildren)
        for choices in prim.variantSets.values():
            children += [variant.primSpec for variant in choices.variantList]
        pending.append((prim, True))
        pending += [(child, False) for child in reversed(children) if child]


def _of_attribute(layer: Any, attribute: Any) -> Iterator[AssetRequest]:
    path = attribute.path
    samples = [layer.QueryTimeSample(path, time) for time in layer.ListTimeSamplesForPath(path)]
    for value in [attribute.default, *samples]:
        for asset in value if isinstance(value, Sdf.AssetPathArray) else [value]:
            if isinstance(asset, Sdf.AssetPath):
                yield AssetRequest(asset.authoredPath, Role.ASSET, str(path))


def _of_prim(prim: Any) -> Iterator[AssetRequest]:
    for arc in arcs_of(prim):
        yield AssetRequest(arc.assetPath, Role.REFERENCE, str(prim.path))
    if prim.HasInfo("clips"):
        for clip_set in prim.GetInfo("clips").values():
            if isinstance(clip_set, dict):
                yield from _of_clip_set(clip_set, str(prim.path))


def _of_clip_set(clip_set: dict[str, Any], site: str) -> Iterator[AssetRequest]:
    listed = clip_set.get("assetPaths")
    assets = list(listed) if isinstance(listed, Sdf.AssetPathArray) else []
    for asset in [*assets, clip_set.get("manifestAssetPath")]:
        if isinstance(asset, Sdf.AssetPath):
            yield AssetRequest(asset.authoredPath, Role.CLIP, site)
    template = clip_set.get("templateAssetPath")
    if isinstance(template, str) and listed is None:
        yield AssetRequest(template, Role.CLIP, site, _expanded(template, clip_set))


def _expanded(template: str, clip_set: dict[str, Any]) -> tuple[str, ...]:
    hashes = _HASHES.search(template)
    try:
        start, end = float(clip_set["templateStartTime"]), float(clip_set["templateEndTime"])
        stride = float(clip_set["templateStride"])
        count = math.floor(round((end - start) / stride, 6)) + 1
    except (KeyError, TypeError, ValueError, ArithmeticError):
        return ()
    if hashes is None or stride < 0 or count > MOST_CLIPS:
        return ()
    names = []
    for step in range(count):
        time = round(start + step * stride, 6)
        number = f"{int(time):0{len(hashes[1])}d}"
        if hashes[2]:
            number += "." + f"{time:.{len(hashes[2])}f}".partition(".")[2]
        names.append(template[: hashes.start()] + number + template[hashes.end() :])
    return tuple(dict.fromkeys(names))
