"""Edits to prims and point instances of the base, whose own layers are never changed.

Each function takes an object's `path` and its `source`: the prim of the base that it is, or that
it references. Paths called `inner` are relative to those.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade

from sceneproof.builder.edit.layer import RESET_XFORM_STACK, EditLayer, is_identity
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import MATRIX_ROUNDING, ROUNDOFF
from sceneproof.scene.authoring import Types, add_attribute, apply_schemas

_BINDING = "material:binding"
_STRONG, _WEAK = UsdShade.Tokens.strongerThanDescendants, UsdShade.Tokens.weakerThanDescendants
_EDIT_OP = re.compile(r"xformOp:(translate|transform):edit(_again)*")
_POSING = ("positions", "orientations", "orientationsf", "scales")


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


def is_point_instance(path: str) -> bool:
    return path.endswith("]")


class PointInstance:
    def __init__(self, edits: EditLayer, path: str) -> None:
        """`path` is like `/Instancer[id]`."""
        self._edits = edits
        instancer, _, number = path.partition("[")
        self._prim, self._id = edits.stage.GetPrimAtPath(instancer), int(number.rstrip("]"))
        self._instancer = UsdGeom.PointInstancer(self._prim)

    @property
    def prototype(self) -> str:
        start = self._edits.start
        kind = self._instancer.GetProtoIndicesAttr().Get(start)[self._index(start)]
        return str(self._instancer.GetPrototypesRel().GetForwardedTargets()[kind])

    @property
    def inherits_edits(self) -> bool:
        """Whether its instancer references another, which has been edited."""
        layer, path = self._edits.layer, self._prim.GetPath()
        return any(it.layer == layer and it.path != path for it in self._prim.GetPrimStack())

    def deactivate(self) -> None:
        earlier = self._prim.GetMetadata("inactiveIds")
        ids = [*(earlier.ApplyOperations([]) if earlier else ()), self._id]
        self._prim.SetMetadata("inactiveIds", Sdf.Int64ListOp.CreateExplicit(ids))

    def move(self, change: Floats) -> bool:
        """By a matrix in the world, at every sample. False for a stretch: arrays cannot hold it."""
        world = self._edits.world_matrix(self._prim.GetPath())
        local = world @ change @ np.linalg.pinv(world)
        linear = local[:3, :3]
        factor = float(np.cbrt(np.linalg.det(linear)))
        turn = linear / factor
        if np.abs(turn @ turn.T - np.eye(3)).max() > MATRIX_ROUNDING:
            return False
        self._change("positions", lambda place: Gf.Vec3f(*(np.append(place, 1) @ local)[:3]))
        if not is_identity(linear):
            for name in ("velocities", "accelerations"):
                self._change(name, lambda way: Gf.Vec3f(*(np.array(way) @ linear)))
        if abs(factor - 1) > ROUNDOFF:
            self._change("scales", lambda scale: scale * factor, Gf.Vec3f(1))
        if not is_identity(turn):
            spin = Gf.Matrix3d(turn).ExtractRotation().GetQuat()
            self._change("angularVelocities", lambda way: Gf.Vec3f(*(np.array(way) @ turn)))
            self._change("orientationsf", lambda old: Gf.Quatf(spin * Gf.Quatd(old)))
            self._change("orientations", lambda old: Gf.Quath(spin * Gf.Quatd(old)), Gf.Quath(1))
        return True

    def as_prim(self, name: str | None = None) -> str:
        """Defines a sibling of the instancer that is posed as the instance at every sample.

        Gives its path.
        """
        edits, instancer = self._edits, self._instancer
        name = name or f"{self._prim.GetName()}_{self._id}".replace("-", "_")
        path = edits.free_path(self._prim.GetPath().GetParentPath(), name)
        reference_prim(edits, path, self.prototype)
        if not edits.base.GetPrimAtPath(self.prototype).IsA(UsdGeom.Xformable):
            edits.spec(path).typeName = "Xform"
        op = edits.attribute(path, "xformOp:transform:instance", Types.Matrix4d)
        edits.set_op_order(path, [op.name])
        posing = filter(None, map(self._prim.GetAttribute, _POSING))
        times = {time for each in (instancer, *posing) for time in each.GetTimeSamples()}
        for time in sorted({edits.start, *times}):
            if (index := self._index(time)) is None:
                continue
            poses = instancer.ComputeInstanceTransformsAtTime(
                time, time, instancer.IncludeProtoXform, instancer.IgnoreMask
            )
            pose = poses[index] * instancer.GetLocalTransformation(time)
            if times:
                edits.layer.SetTimeSample(op.path, time, pose)
            else:
                op.default = pose
        return path

    def _index(self, time: float) -> int | None:
        """Its place in the arrays, if they list it at that time code."""
        ids = list(self._instancer.GetIdsAttr().Get(time) or ())
        if ids and len({*ids}) == len(ids):
            return ids.index(self._id) if self._id in ids else None
        return self._id if self._id < len(self._instancer.GetProtoIndicesAttr().Get(time)) else None

    def _change(self, name: str, changed: Callable[[Any], Any], neutral: Any = None) -> None:
        """An array that the instancer lacks is made only if there is a `neutral` value for it."""
        edits, attribute = self._edits, self._prim.GetAttribute(name)
        exists = bool(attribute) and bool(attribute.Get(edits.start))
        if not exists and neutral is None:
            return
        counted, array_type = self._instancer.GetProtoIndicesAttr(), attribute.GetTypeName()
        # All samples are read first, since the first that is written hides the base's others.
        samples = {}
        for time in (attribute if exists else counted).GetTimeSamples() or [None]:
            at = edits.start if time is None else time
            values = attribute.Get(at) if exists else [neutral] * len(counted.Get(at))
            samples[time] = values = array_type.type.pythonClass(values)
            if (index := self._index(at)) is not None and index < len(values):
                values[index] = changed(values[index])
        own = edits.attribute(self._prim.GetPath(), name, array_type)
        for time, values in samples.items():
            if time is None:
                own.default = values
            else:
                edits.layer.SetTimeSample(own.path, time, values)
