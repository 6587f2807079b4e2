"""A world that was opened from a delivery, as a layer of differences over it."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom

from sceneproof.builder.assets.files.saving import claim
from sceneproof.builder.assets.files.usd import Y_TO_Z
from sceneproof.builder.delivery.record import Delivery
from sceneproof.builder.library import Library
from sceneproof.builder.stage import instancers, paint, shielding
from sceneproof.builder.stage.overs import Overs, holds_prims
from sceneproof.builder.state import Item, State
from sceneproof.geometry.arrays import Floats
from sceneproof.scene.diagnostics import quiet

_NOT_COPIED = ("subLayers", "subLayerOffsets", "layerRelocates", "primOrder", "documentation")


def paths_of(state: State, delivery: Delivery) -> dict[str, str]:
    """Of each object in the scene. A copy stands beside its original."""
    taken, paths = {*delivery.taken}, {}
    for name, item in (state.items | state.walls).items():
        if item.prim is not None and item.delivered:
            paths[name] = item.prim
        elif item.placed:
            parent = item.prim.rpartition("/")[0] if item.prim else delivery.parent.rstrip("/")
            paths[name] = claim(f"{parent}/{name}", taken)
    return paths


def to_stage(state: State, stage: Usd.Stage) -> Floats:
    """From a state's coordinates to the world of its scene, in that scene's units."""
    matrix, unit = np.eye(4), UsdGeom.GetStageMetersPerUnit(stage)
    matrix[3, 2] = state.level
    if UsdGeom.GetStageUpAxis(stage) != "Z":
        matrix = matrix @ Y_TO_Z.T
    matrix[:, :3] /= unit if 0 < unit < np.inf else 0.01
    return matrix


def override(state: State, library: Library, original: str, assets: Mapping[str, str]) -> str:
    """As USD text. It names the delivery by `original`, and each new asset as `assets` does."""
    assert state.site is not None
    pristine = str(library.delivered_scene(state.site.delivery))
    layer = Sdf.Layer.CreateAnonymous(".usda")
    with quiet():
        before = Usd.Stage.Open(pristine)
        settings = before.GetRootLayer().pseudoRoot
        for key in settings.ListInfoKeys():
            if key not in _NOT_COPIED:
                layer.pseudoRoot.SetInfo(key, settings.GetInfo(key))
        layer.subLayerPaths = [pristine]
        _Writer(state, library, Overs(layer, before)).write()
        layer.subLayerPaths = [original]
        for key, name in assets.items():
            layer.UpdateCompositionAssetDependency(str(library.path(key)), name)
    return str(layer.ExportToString())


class _Writer:
    def __init__(self, state: State, library: Library, overs: Overs) -> None:
        assert state.site is not None
        self._library, self._overs = library, overs
        self._delivery = library.delivery(state.site.delivery)
        self._items, self._paths = state.items | state.walls, paths_of(state, self._delivery)
        self._kept = {it.prim: it for it in state.items.values() if it.delivered and it.prim}
        self._taken = {*self._delivery.taken, *self._paths.values()}
        self._painter = paint.Painter(overs, self._looks())
        self._copies: dict[Sdf.Path, Sdf.Path] = {}
        self._to_stage = to_stage(state, overs.before)

    def write(self) -> None:
        self._delete([path for path in self._delivery.origins if path not in self._kept])
        for name, path in self._paths.items():
            item = self._items[name]
            if item.prim is None:
                self._create(Sdf.Path(path), item)
            elif "[" in item.prim:
                self._instance(path, item.prim, item)
            else:
                self._prim(Sdf.Path(path), Sdf.Path(item.prim), item)
        shielding.finish(self._overs, self._copies)

    def _looks(self) -> str:
        """Within the default prim if it can be, so that a reference to the scene keeps them."""
        parent, default = self._delivery.parent.rstrip("/"), self._overs.before.GetDefaultPrim()
        if default and str(default.GetPath()) in self._kept and holds_prims(default):
            parent = str(default.GetPath())
            self._taken |= {str(child.GetPath()) for child in default.GetAllChildren()}
        return claim(f"{parent}/EditedLooks", self._taken)

    def _delete(self, gone: list[str]) -> None:
        needed = shielding.needed(self._overs.before, gone) if gone else []
        needed += [Sdf.Path(path.partition("[")[0]) for path in self._kept]
        for path in gone:
            if "[" in path:
                instancers.deactivate(self._overs, path)
            elif any(each.HasPrefix(path) for each in needed):
                # Something that stays lies within it, so only its own shapes go.
                for mesh in self._library.asset(self._delivery.origins[path].item.asset).meshes:
                    self._overs.within(Sdf.Path(path), Sdf.Path(path), mesh.name).active = False
            else:
                self._overs.spec(Sdf.Path(path)).active = False

    def _prim(self, path: Sdf.Path, source: Sdf.Path, item: Item) -> None:
        """A delivered object, or a copy of one."""
        if path != source:
            self._copy(path, source)
            for other in self._delivery.origins:
                if other.startswith(f"{source}/"):
                    inner = Sdf.Path(other.partition("[")[0]).ReplacePrefix(source, path)
                    self._overs.spec(inner).active = False
        self._overs.move(path, source, self._change(item), self._carried(str(source)))
        self._paint(path, source, item)

    def _instance(self, path: str, source: str, item: Item) -> None:
        """One of a PointInstancer's. It becomes a prim only if the arrays cannot say it."""
        change = self._change(item) @ np.linalg.inv(self._carried(source))
        if item.delivered:
            same_look = item.asset == self._delivery.origins[source].item.asset and not item.bound
            if same_look and instancers.move(self._overs, source, change):
                return
            instancers.deactivate(self._overs, source)
            path = claim(source.replace("[", "_").replace("-", "_").rstrip("]"), self._taken)
        prototype = instancers.prototype_of(self._overs, source)
        self._copy(Sdf.Path(path), prototype)
        instancers.stand_in(self._overs, source, Sdf.Path(path), change)
        self._paint(Sdf.Path(path), prototype, item)

    def _copy(self, path: Sdf.Path, source: Sdf.Path) -> None:
        """The reference is internal, since only then do bindings that lead out of it hold."""
        spec = self._overs.spec(path)
        spec.specifier = Sdf.SpecifierDef
        spec.referenceList.Prepend(Sdf.Reference(primPath=source))
        self._copies[path] = source

    def _create(self, path: Sdf.Path, item: Item) -> None:
        spec = self._overs.spec(path)
        spec.specifier, spec.typeName = Sdf.SpecifierDef, "Xform"
        if not self._delivery.has_components:
            spec.kind = ""  # As a component, it would be the only object that the scene has.
        spec.referenceList.Prepend(Sdf.Reference(str(self._library.path(item.asset))))
        if description := "".join(it if it.isprintable() else " " for it in item.description):
            spec.documentation = description
        matrix, order = self._library.solid(item).matrix @ self._to_stage, ["xformOp:transform"]
        parent = self._overs.before.GetPrimAtPath(path.GetParentPath())
        if (
            parent.IsA(UsdGeom.Xformable)
            and UsdGeom.Xformable(parent).TransformMightBeTimeVarying()
        ):
            order.insert(0, UsdGeom.XformOpTypes.resetXformStack)
        else:
            matrix = matrix @ np.linalg.pinv(self._overs.world(parent))
        value = Gf.Matrix4d(matrix.round(12) + 0.0)
        self._overs.attribute(path, order[-1], Sdf.ValueTypeNames.Matrix4d).default = value
        self._overs.set_order(path, order)

    def _paint(self, path: Sdf.Path, source: Sdf.Path, item: Item) -> None:
        was = self._delivery.origins[str(item.prim)].item.asset
        if item.asset != was or item.bound:
            then, now = map(self._library.asset, (was, item.asset))
            self._painter.paint(path, source, then, now, dict(item.bound))

    def _change(self, item: Item) -> Floats:
        """From where it was delivered to where it is, in the stage's world."""
        was = self._delivery.origins[str(item.prim)].item
        if (item.center, item.rotation, item.scale) == (was.center, was.rotation, was.scale):
            return np.eye(4)
        then, now = (self._library.solid(it).matrix @ self._to_stage for it in (was, item))
        change: Floats = np.linalg.inv(then) @ now
        return change

    def _carried(self, path: str) -> Floats:
        """The change of the object that it lies in, as an instance may in a scene with no kinds."""
        while path := path.rpartition("/")[0]:
            if path in self._kept:
                return self._change(self._kept[path])
        return np.eye(4)
