"""Materials that a stage takes from .mtlx files. usd-core leaves those out of the stage."""

from dataclasses import dataclass
from typing import Any

from pxr import Sdf

from sceneproof.scene.files.locations import UNREADABLE, AssetResolver, Location
from sceneproof.scene.files.shader_files import MaterialXDocument

_ROOT = Sdf.Path("/MaterialX")
_MATERIALS = _ROOT.AppendChild("Materials")


@dataclass(frozen=True, slots=True)
class ExternalMaterial:
    name: str
    place: Location
    document: MaterialXDocument


class ExternalMaterials:
    """Finds the prim that USD's MaterialX plug-in would have put at a path."""

    def __init__(self, stage: Any, finder: AssetResolver) -> None:
        self._stage = stage
        self._finder = finder
        self._arcs: dict[Any, list[tuple[Location, Any]]] = {}
        self._documents: dict[Location, MaterialXDocument | None] = {}

    def at(self, path: Any) -> ExternalMaterial | None:
        if not path.IsPrimPath():
            return None
        # /MaterialX/Materials/Name is three levels deep, so the arc is no further up than that.
        for holder in [Sdf.Path.absoluteRootPath, *path.GetPrefixes()][-4:]:
            if holder not in self._arcs:
                self._arcs[holder] = self._arcs_of(self._stage.GetPrimAtPath(holder))
            for place, source in self._arcs[holder]:
                inside = path.ReplacePrefix(holder, source)
                if inside.GetParentPath() == _MATERIALS:
                    found = self._defining(inside.name, place, set())
                    if found:
                        return found
        return None

    def _arcs_of(self, prim: Any) -> list[tuple[Location, Any]]:
        if not prim:
            return []
        if prim.IsPseudoRoot():
            layers = self._stage.GetLayerStack(includeSessionLayers=False)
            arcs = [(each, path, prim.GetPath()) for each in layers for path in each.subLayerPaths]
        else:
            arcs = [
                (spec.layer, arc.assetPath, arc.primPath or _ROOT)
                for spec in prim.GetPrimStack()
                for key in ("references", "payload")
                if spec.HasInfo(key)
                for arc in spec.GetInfo(key).GetAppliedItems()
            ]
        return [
            (place, source)
            for layer, path, source in arcs
            if ".mtlx" in path.lower()
            for place in self._finder.find(path, Location.of_layer(layer))
        ]

    def _defining(self, name: str, place: Location, seen: set[Location]) -> ExternalMaterial | None:
        if place not in self._documents:
            try:
                self._documents[place] = MaterialXDocument(place.read())
            except UNREADABLE:
                self._documents[place] = None
        document = self._documents[place]
        if document is None or place in seen:
            return None
        if name in document.materials:
            return ExternalMaterial(name, place, document)
        seen.add(place)
        included = [each for path in document.includes for each in self._finder.find(path, place)]
        return next(filter(None, (self._defining(name, each, seen) for each in included)), None)
