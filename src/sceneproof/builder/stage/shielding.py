"""Keeping an edit to the prim that it was made for, and what depends on that prim true."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from pxr import Sdf, Usd, UsdGeom

from sceneproof.builder.stage.overs import Overs, order_of
from sceneproof.builder.stage.paint import BINDING, bind


def needed(stage: Usd.Stage, gone: Sequence[str]) -> list[Sdf.Path]:
    """The materials and prototypes of the prims that stay."""
    leaving, found = {*gone}, []
    prims = iter(Usd.PrimRange.Stage(stage))
    for prim in prims:
        if str(prim.GetPath()) in leaving:
            prims.PruneChildren()
            continue
        for each in prim.GetAuthoredRelationships():
            if each.GetName().startswith((BINDING, "prototypes")):
                found += each.GetTargets()
    return found


def finish(overs: Overs, copies: Mapping[Sdf.Path, Sdf.Path]) -> None:
    """An edit reaches every prim that refers to the edited one, unless that says otherwise."""
    if not overs.layer.rootPrims:
        return
    after = Usd.Stage.Open(overs.layer)
    heirs = dict(copies)
    for prim in overs.before.Traverse():
        if (
            prim.HasAuthoredReferences()
            or prim.HasAuthoredInherits()
            or prim.HasAuthoredSpecializes()
        ):
            heirs[prim.GetPath()] = prim.GetPath()
            for path, source in copies.items():
                if prim.GetPath() != source and prim.GetPath().HasPrefix(source):
                    heirs[prim.GetPath().ReplacePrefix(source, path)] = prim.GetPath()
    for path, source in heirs.items():
        prim = after.GetPrimAtPath(path)
        for spec in prim.GetPrimStack() if prim else ():
            if spec.layer == overs.layer and spec.path != path:
                _undo(overs, spec, spec.path, path, source)
    _refit(overs, after)


def _undo(
    overs: Overs, edit: Sdf.PrimSpec, top: Sdf.Path, path: Sdf.Path, source: Sdf.Path
) -> None:
    """Gives `path` what `source` was delivered with, wherever the edit at `top` would show."""
    inner = str(edit.path.MakeRelativePath(top))
    was = overs.before.GetPrimAtPath(source).GetPrimAtPath(inner)
    if not was:
        if edit.specifier == Sdf.SpecifierDef:
            overs.within(path, source, inner).active = False
        return
    if edit.HasInfo("active") or edit.properties:
        own = overs.within(path, source, inner)
        if edit.HasInfo("active") and not own.HasInfo("active"):
            own.active = was.IsActive()
        if "xformOpOrder" in edit.attributes and "xformOpOrder" not in own.attributes:
            overs.set_order(own.path, order_of(was))
        for name in (name for name in edit.relationships.keys() if name not in own.relationships):  # noqa: SIM118
            binding = was.GetRelationship(name)
            targets = (
                [it.ReplacePrefix(source, path) for it in binding.GetTargets()] if binding else []
            )
            strength = binding.GetMetadata("bindMaterialAs") if binding else None
            bind(own, name, targets, strength or "weakerThanDescendants")
    for child in list(edit.nameChildren):
        _undo(overs, child, top, path, source)


def _refit(overs: Overs, after: Usd.Stage) -> None:
    """The authored boxes around what has changed."""
    paths: list[Sdf.Path] = []
    overs.layer.Traverse(Sdf.Path.absoluteRootPath, paths.append)
    for path in sorted((path for path in paths if path.IsPrimPath()), reverse=True):
        prim, spec = after.GetPrimAtPath(path), overs.layer.GetPrimAtPath(path)
        if not (prim and prim.IsActive()) or prim.IsInstanceProxy():
            continue
        extent, hint = prim.GetAttribute("extent"), prim.GetAttribute("extentsHint")
        if "positions" in spec.attributes and extent.HasAuthoredValue():
            instancer = UsdGeom.PointInstancer(prim)
            times = instancer.GetPositionsAttr().GetTimeSamples() or extent.GetTimeSamples()
            for time in times or [Usd.TimeCode.Default()]:
                extent.Set(instancer.ComputeExtentAtTime(time, time), time)
        if spec.nameChildren and hint and hint.HasAuthoredValue():
            for time in hint.GetTimeSamples() or [Usd.TimeCode.Default()]:
                at = overs.start if time == Usd.TimeCode.Default() else time
                boxes = UsdGeom.BBoxCache(at, UsdGeom.Imageable.GetOrderedPurposeTokens())
                hint.Set(UsdGeom.ModelAPI(prim).ComputeExtentsHint(boxes), time)
