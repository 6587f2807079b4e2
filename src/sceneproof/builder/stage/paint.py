"""New colours on delivered objects. Their own materials may be shared, so they are not changed."""

from __future__ import annotations

from collections.abc import Mapping

from pxr import Sdf, Usd, UsdShade

from sceneproof.builder.assets import Asset, Material
from sceneproof.builder.stage.overs import Overs

BINDING = "material:binding"
_TYPES = Sdf.ValueTypeNames


class Painter:
    def __init__(self, overs: Overs, looks: str) -> None:
        self._overs, self._looks = overs, Sdf.Path(looks)
        self._made: dict[Material, Sdf.Path] = {}

    def paint(
        self, path: Sdf.Path, source: Sdf.Path, was: Asset, now: Asset, bound: Mapping[str, str]
    ) -> None:
        """`path` is or refers to `source`. Each mesh is named for its gprim's path from there."""
        changed: dict[str, Material | str] = {
            new.name: new.material
            for old, new in zip(was.meshes, now.meshes, strict=True)
            if old.material != new.material or (old.colors is None) != (new.colors is None)
        }
        changed.update(bound)
        top = self._overs.before.GetPrimAtPath(source)
        is_whole = len(changed) == len({mesh.name for mesh in now.meshes})
        if top.IsInstance() and is_whole and len({*changed.values()}) == 1:
            changed = {".": changed.popitem()[1]}  # So it stays an instance.
        for inner, material in changed.items():
            spec = self._overs.within(path, source, inner)
            if not top.GetPrimAtPath(inner).HasAPI(UsdShade.MaterialBindingAPI):
                spec.SetInfo("apiSchemas", Sdf.TokenListOp.Create(["MaterialBindingAPI"]))
            for name in _bindings(top.GetPrimAtPath(inner)):
                bind(spec, name, [self._material(material)], "strongerThanDescendants")

    def _material(self, look: Material | str) -> Sdf.Path:
        if isinstance(look, str):
            return Sdf.Path(look)
        if look not in self._made:
            scope = self._overs.spec(self._looks)
            scope.specifier, scope.typeName = Sdf.SpecifierDef, "Scope"
            name = f"Colour{len(self._made) + 1}"
            material = Sdf.PrimSpec(scope, name, Sdf.SpecifierDef, "Material")
            shader = Sdf.PrimSpec(material, "Surface", Sdf.SpecifierDef, "Shader")
            kind = Sdf.AttributeSpec(shader, "info:id", _TYPES.Token, Sdf.VariabilityUniform)
            kind.default = "UsdPreviewSurface"
            for key, color in (("diffuseColor", look.color), ("emissiveColor", look.emission)):
                Sdf.AttributeSpec(shader, f"inputs:{key}", _TYPES.Color3f).default = color
            numbers = {"metallic": look.metal, "roughness": look.roughness, "opacity": look.opacity}
            for key, number in numbers.items():
                Sdf.AttributeSpec(shader, f"inputs:{key}", _TYPES.Float).default = number
            given, taken = (
                Sdf.AttributeSpec(each, "outputs:surface", _TYPES.Token)
                for each in (shader, material)
            )
            taken.connectionPathList.explicitItems = [given.path]
            self._made[look] = material.path
        return self._made[look]


def bind(spec: Sdf.PrimSpec, name: str, targets: list[Sdf.Path], strength: str) -> None:
    binding = Sdf.RelationshipSpec(spec, name, False)
    binding.targetPathList.ClearEditsAndMakeExplicit()
    binding.targetPathList.explicitItems = targets
    binding.SetInfo("bindMaterialAs", strength)


def _bindings(prim: Usd.Prim) -> list[str]:
    """A binding for one purpose beats the general one, so each that is in use is given too."""
    names = [BINDING]
    for purpose in ("full", "preview"):
        for each in Usd.PrimRange(prim, Usd.TraverseInstanceProxies()):
            _, binding = UsdShade.MaterialBindingAPI(each).ComputeBoundMaterial(purpose)
            if binding and purpose in binding.GetName().split(":"):
                names.append(f"{BINDING}:{purpose}")
                break
    return names
