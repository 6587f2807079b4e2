"""Edits to prims of the base, whose own layers are never changed.

Each function takes an object's `path` and its `source`: the prim of the base that it is, or that
it references. Paths called `inner` are relative to those.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade

from sceneproof.builder.edit.layer import RESET_XFORM_STACK, EditLayer, is_identity
from sceneproof.geometry.arrays import Floats
from sceneproof.scene.authoring import Types, add_attribute, apply_schemas

_BINDING = "material:binding"
_STRONG, _WEAK = UsdShade.Tokens.strongerThanDescendants, UsdShade.Tokens.weakerThanDescendants
_EDIT_OP = re.compile(r"xformOp:(translate|transform):edit(_again)*")


def move_prim(edits: EditLayer, path: str, source: str, change: Floats) -> None:
    """By a matrix in the stage's world.

    The prim gets one outermost op, `xformOp:translate:edit` or `xformOp:transform:edit`, so that
    its own ops and their animation go along. So does each descendant that ignores its parent.
    """
    top = edits.base.GetPrimAtPath(source)
    for prim in Usd.PrimRange(top, Usd.TraverseInstanceProxies()):
        if RESET_XFORM_STACK in _op_order(prim):
            inner = str(prim.GetPath().MakeRelativePath(source))
            _extend_edit_op(edits, _inner_spec(edits, path, source, inner), prim, change)
    if RESET_XFORM_STACK not in _op_order(top):
        parent = edits.world_matrix(Sdf.Path(path).GetParentPath())
        _extend_edit_op(edits, edits.spec(path), top, parent @ change @ np.linalg.pinv(parent))


def _extend_edit_op(edits: EditLayer, spec: Sdf.PrimSpec, prim: Usd.Prim, matrix: Floats) -> None:
    own_order = spec.attributes.get("xformOpOrder")
    order = [*own_order.default] if own_order else _op_order(prim)
    for earlier in [each for each in spec.attributes if _EDIT_OP.fullmatch(each.name)]:
        value = earlier.default
        value = Gf.Matrix4d().SetTranslate(value) if isinstance(value, Gf.Vec3d) else value
        matrix = np.array(value) @ matrix
        order.remove(earlier.name)
        spec.RemoveProperty(earlier)
    if not prim.IsA(UsdGeom.Xformable):
        spec.typeName = "Xform"
    only_shifts = is_identity(matrix[:3, :3])
    name = f"xformOp:{'translate' if only_shifts else 'transform'}:edit"
    while prim.HasAttribute(name):
        name += "_again"
    matrix = matrix.round(12) + 0.0
    if only_shifts:
        add_attribute(spec, name, Types.Double3, Gf.Vec3d(*matrix[3, :3].round(9)))
    else:
        add_attribute(spec, name, Types.Matrix4d, Gf.Matrix4d(matrix))
    resets = (index + 1 for index, op in enumerate(order) if op == RESET_XFORM_STACK)
    order.insert(max(resets, default=0), name)
    edits.set_op_order(spec.path, order)


def reference_prim(edits: EditLayer, path: str, source: str) -> None:
    """The reference is internal, since only then do bindings that lead out of `source` hold."""
    spec = edits.spec(path)
    spec.specifier = Sdf.SpecifierDef
    spec.referenceList.prependedItems = [Sdf.Reference(primPath=source)]


def deactivate_prims(
    edits: EditLayer, gprims: Mapping[str, Sequence[str]], kept: Iterable[str]
) -> None:
    """`gprims` has those of each prim that goes.

    Only they are deactivated where the prim holds something that stays: one of the `kept` paths,
    or a material or prototype that another prim uses.
    """
    needed = [Sdf.Path(path.partition("[")[0]) for path in kept]
    prims = iter(Usd.PrimRange.Stage(edits.stage))
    for prim in prims:
        if str(prim.GetPath()) in gprims:
            prims.PruneChildren()
            continue
        for relationship in prim.GetAuthoredRelationships():
            if relationship.GetName().startswith((_BINDING, "prototypes")):
                needed += relationship.GetTargets()
    for path, own in gprims.items():
        for inner in own if any(each.HasPrefix(path) for each in needed) else ["."]:
            _inner_spec(edits, path, path, inner).active = False


def bindings_of(edits: EditLayer, path: str) -> dict[str, str]:
    """The materials that `set_bindings` gave to an object, by inner path."""
    found = {}
    for spec in _specs_from(edits.layer.GetPrimAtPath(path)):
        binding = spec.relationships.get(_BINDING)
        if binding and binding.GetInfo("bindMaterialAs") == _STRONG:
            for target in binding.targetPathList.explicitItems:
                found[str(spec.path.MakeRelativePath(path))] = str(target)
    return found


def set_bindings(edits: EditLayer, path: str, source: str, materials: Mapping[str, str]) -> None:
    """Binds a material to each inner path, in place of all earlier edits to the bindings."""
    for inner in bindings_of(edits, path):
        spec = _inner_spec(edits, path, source, inner)
        for binding in [*spec.relationships]:
            spec.RemoveProperty(binding)
    for inner, material in materials.items():
        spec = _inner_spec(edits, path, source, inner)
        prim = edits.base.GetPrimAtPath(source).GetPrimAtPath(inner)
        if not prim.HasAPI(UsdShade.MaterialBindingAPI):
            apply_schemas(spec, "MaterialBindingAPI")
        for name in _binding_names(prim):
            _bind(spec, name, [Sdf.Path(material)], _STRONG)


def overruling_binding(prims: Iterable[Usd.Prim]) -> str | None:
    """The path of an ancestor whose binding is stronger than any that these could be given."""
    for prim in prims:
        while prim := prim.GetParent():
            bindings = prim.GetAuthoredPropertiesInNamespace("material")
            if any(each.GetMetadata("bindMaterialAs") == _STRONG for each in bindings):
                return str(prim.GetPath())
    return None


def _binding_names(prim: Usd.Prim) -> list[str]:
    """A binding for one purpose beats the general one, so each that is in use is given too."""
    names = [_BINDING]
    for purpose in ("full", "preview"):
        for each in Usd.PrimRange(prim, Usd.TraverseInstanceProxies()):
            _, binding = UsdShade.MaterialBindingAPI(each).ComputeBoundMaterial(purpose)
            if binding and purpose in binding.GetName().split(":"):
                names.append(f"{_BINDING}:{purpose}")
                break
    return names


def _bind(spec: Sdf.PrimSpec, name: str, targets: list[Sdf.Path], strength: str) -> None:
    binding = spec.relationships.get(name) or Sdf.RelationshipSpec(spec, name, False)
    binding.targetPathList.ClearEditsAndMakeExplicit()
    binding.targetPathList.explicitItems = targets
    binding.SetInfo("bindMaterialAs", strength)


def contain_edits(edits: EditLayer, copies: Mapping[str, str]) -> None:
    """Keeps each edit to the prim that it was made for. `copies` has the source of each copy.

    An opinion also reaches every prim that references or inherits from the edited one. Each of
    those is given the base's value as an opinion of its own, unless it has one already.
    """
    heirs = dict(copies)
    for prim in edits.base.Traverse():
        arcs = prim.HasAuthoredReferences, prim.HasAuthoredInherits, prim.HasAuthoredSpecializes
        if any(has_arc() for has_arc in arcs):
            heir = str(prim.GetPath())
            heirs[heir] = heir
            for path, source in copies.items():
                if heir.startswith(f"{source}/"):
                    heirs[path + heir.removeprefix(source)] = heir
    for path, source in heirs.items():
        prim = edits.stage.GetPrimAtPath(path)
        for spec in prim.GetPrimStack() if prim else ():
            if spec.layer == edits.layer and spec.path != path:
                _counter(edits, spec, spec.path, path, source)


def _counter(edits: EditLayer, edit: Sdf.PrimSpec, top: Sdf.Path, path: str, source: str) -> None:
    """Gives `path` what `source` has in the base, wherever the edits at `top` would show."""
    inner = str(edit.path.MakeRelativePath(top))
    original = edits.base.GetPrimAtPath(source).GetPrimAtPath(inner)
    if not original:
        if edit.specifier == Sdf.SpecifierDef:
            _inner_spec(edits, path, source, inner).active = False
        return
    if edit.HasInfo("active") or edit.HasInfo("inactiveIds") or edit.properties:
        own = _inner_spec(edits, path, source, inner)
        if original.IsA(UsdGeom.PointInstancer):
            _counter_instances(edit, own, original)
        if edit.HasInfo("active") and not own.HasInfo("active"):
            own.active = original.IsActive()
        if "xformOpOrder" in edit.attributes and "xformOpOrder" not in own.attributes:
            edits.set_op_order(own.path, _op_order(original))
        for name in sorted({*edit.relationships.keys()} - {*own.relationships.keys()}):
            binding = original.GetRelationship(name)
            targets = binding.GetTargets() if binding else []
            strength = (binding and binding.GetMetadata("bindMaterialAs")) or _WEAK
            _bind(own, name, [each.ReplacePrefix(source, path) for each in targets], strength)
    for child in [*edit.nameChildren]:
        _counter(edits, child, top, path, source)


def _counter_instances(edit: Sdf.PrimSpec, own: Sdf.PrimSpec, instancer: Usd.Prim) -> None:
    if edit.HasInfo("inactiveIds") and not own.HasInfo("inactiveIds"):
        inactive = instancer.GetMetadata("inactiveIds")
        ids = inactive.ApplyOperations([]) if inactive else []
        own.SetInfo("inactiveIds", Sdf.Int64ListOp.CreateExplicit(ids))
    for array in edit.attributes:
        if not (array.name.startswith("xformOp") or array.name in own.attributes):
            original = instancer.GetAttribute(array.name)
            default = original.Get() or Sdf.ValueBlock()
            kept = add_attribute(own, array.name, array.typeName, default)
            for time in original.GetTimeSamples():
                own.layer.SetTimeSample(kept.path, time, original.Get(time))


def _inner_spec(edits: EditLayer, path: str, source: str, inner: str) -> Sdf.PrimSpec:
    """USD ignores opinions inside an instance, so the prims above it stop being instances."""
    target = Sdf.Path(inner).MakeAbsolutePath(source)
    for above in target.GetPrefixes()[Sdf.Path(source).pathElementCount - 1 : -1]:
        if (prim := edits.base.GetPrimAtPath(above)) and prim.IsInstanceable():
            edits.spec(above.ReplacePrefix(source, path)).instanceable = False
    return edits.spec(target.ReplacePrefix(source, path))


def _specs_from(spec: Sdf.PrimSpec | None) -> Iterator[Sdf.PrimSpec]:
    if spec:
        yield spec
        for child in spec.nameChildren:
            yield from _specs_from(child)


def _op_order(prim: Usd.Prim) -> list[str]:
    xformable = UsdGeom.Xformable(prim)
    return list(xformable.GetXformOpOrderAttr().Get() or ()) if xformable else []
