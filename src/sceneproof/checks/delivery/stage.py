"""Rules for how numbers are read: the stage's units, axis and clock, and those of its assets.

USD converts nothing when it references an asset, so the scene has to.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from pxr import Gf, Pcp, UsdGeom

from sceneproof.basics import wording
from sceneproof.checks.delivery.survey import Fault, Faults
from sceneproof.checks.outcome import Outcome, rule
from sceneproof.geometry.arrays import Floats
from sceneproof.scene.layout import Layout, Node
from sceneproof.scene.scene import Scene

_SAME_UNIT = 0.01
_UNTILTED = 0.999
_PARTS_SAMPLED = 50
_ARCS = (Pcp.ArcTypeReference, Pcp.ArcTypePayload)
_UNIT_NAMES = {1.0: "metres", 0.01: "centimetres", 0.001: "millimetres", 0.0254: "inches"}


@rule(
    "delivery.stage",
    "The stage states its units, up axis, default prim and, if animated, its clock",
)
def check_stage(scene: Scene) -> Outcome:
    """Fails if the root layer has no valid `metersPerUnit`, `upAxis` or `defaultPrim`.

    An animated stage also needs a rate and a range. `framesPerSecond` may be the only rate, and a
    still that is written as one sample needs neither.
    """
    faults, root = Faults(), scene.stage.GetRootLayer()
    faults.add(scene.bundle.path.name, *_frame_faults(root, scene), *_clock_faults(root, scene))
    return faults.outcome(1)


def _frame_faults(root: Any, scene: Scene) -> Iterator[Fault]:
    unit, up = _authored(root, "metersPerUnit"), _authored(root, "upAxis")
    if unit is None:
        yield "units", "states no units, so USD reads it as centimetres. Set metersPerUnit"
    elif not _is_positive(unit):
        yield "units", f"has a metersPerUnit of {wording.number(unit)}. Give a positive number"
    if up is None:
        yield "up-axis", "states no up axis, so USD takes Y. Set upAxis"
    elif up not in ("Y", "Z"):
        yield "up-axis", f'has an upAxis of "{up}". Give "Y" or "Z"'
    if not root.HasDefaultPrim():
        yield "default-prim", "has no default prim for a reference to use. Set defaultPrim"
    elif not scene.stage.GetDefaultPrim():
        fact = f'has a defaultPrim, "{root.defaultPrim}", that is no prim'
        yield "default-prim", f"{fact}. Correct it"


def _clock_faults(root: Any, scene: Scene) -> Iterator[Fault]:
    clock = scene.clock
    used = scene.stage.GetUsedLayers() if clock.keyed else ()
    # A single sample is how many exporters write a still.
    if clock.end == clock.start and not any(len(each.ListAllTimeSamples()) > 1 for each in used):
        return
    rate = _authored(root, "timeCodesPerSecond", "framesPerSecond")
    if rate is None:
        fact = "is animated but states no rate, so USD plays 24 time codes a second"
        yield "rate", f"{fact}. Set timeCodesPerSecond"
    elif not _is_positive(rate):
        yield "rate", f"has a rate of {wording.number(rate)}. Give a positive timeCodesPerSecond"
    start = _authored(root, "startTimeCode", "startFrame")
    end = _authored(root, "endTimeCode", "endFrame")
    if start is None or end is None:
        yield "range", "is animated but states no range. Set startTimeCode and endTimeCode"
    elif not start <= end:
        yield "range", "has an endTimeCode before its startTimeCode. Correct them"


def _authored(layer: Any, *keys: str) -> Any:
    top = layer.pseudoRoot
    return next((top.GetInfo(key) for key in keys if top.HasInfo(key)), None)


def _is_positive(value: float) -> bool:
    return math.isfinite(value) and value > 0


@dataclass(frozen=True, slots=True)
class _Metrics:
    unit: float
    up: int

    def has_unit_of(self, other: "_Metrics") -> bool:
        return math.isclose(self.unit, other.unit, rel_tol=_SAME_UNIT)


@dataclass(frozen=True, slots=True)
class _ReferencedAsset:
    """A layer that a prim references, and that states units or an up axis."""

    layer: Any
    metrics: _Metrics
    host: _Metrics
    """The metrics of the layers that reference it."""
    layers: frozenset[Any]
    """All that it brings in; left empty where its metrics are the host's."""


@rule("delivery.units", "Referenced assets have the stage's units and up axis, or are corrected")
def check_units(scene: Scene) -> Outcome:
    """Fails on a referenced asset whose other units or up axis are left uncorrected.

    That is, its composed scale is nearer the referring layer's unit than its own, or it is left
    unturned or upside down. Each asset gives one finding. Sublayers, assets with no geometry,
    metadata that an asset does not author, and any other tilt all pass.
    """
    stage = _Metrics(scene.meters_per_unit, scene.up)
    seen: set[Any] = set()
    wrong: dict[tuple[Any, Fault], list[str]] = {}
    shared: dict[Any, list[_ReferencedAsset]] = {}
    for node, layout, outer in _referrers(scene):
        # Instances of one prototype have the same arcs.
        key = node.prim.GetPrototype() if node.prim.IsInstance() else node.path
        if key not in shared:
            shared[key] = list(_assets(node.prim.GetPrimIndex().rootNode, stage))
        for asset in shared[key]:
            seen.add(asset.layer)
            is_placed = asset.layers and np.isfinite(node.pose.matrix).all()
            if is_placed and _supplies_geometry(asset, node, layout):
                for fault in _asset_faults(asset, node, node.pose.at(0.0) @ outer, scene):
                    wrong.setdefault((asset.layer, fault), []).append(node.path)
    faults = Faults()
    for (layer, (code, message)), paths in wrong.items():
        places = wording.listing(list(dict.fromkeys(paths)), most=2)
        faults.add(scene.bundle.name_of(layer), (code, message.replace("{}", places)))
    return faults.outcome(len(seen))


def _referrers(scene: Scene) -> Iterator[tuple[Node, Layout, Floats]]:
    """Each prim with arcs and geometry, and the matrix from its layout to the world."""
    if len(scene.bundle.layers) == 1:
        return
    layouts = [(scene.layout, np.eye(4))]
    for layout, outer in layouts:
        for node in layout.nodes.values():
            prim = node.prim
            has_geometry = node.stop > node.start
            if has_geometry and (prim.HasAuthoredReferences() or prim.HasAuthoredPayloads()):
                yield node, layout, outer
            # The first instance of each prototype stands for the rest.
            firsts = {instance.prim: instance for instance in reversed(node.instances or [])}
            for root, first in firsts.items():
                prototype = scene.layout.prototypes.get(root.GetPath().pathString)
                if prototype and first.placing:
                    layouts.append((prototype, first.placing.at(0.0) @ outer))


def _assets(arc: Any, host: _Metrics) -> Iterator[_ReferencedAsset]:
    for child in arc.children:
        layer, metrics = child.layerStack.identifier.rootLayer, host
        if child.arcType in _ARCS and layer != arc.layerStack.identifier.rootLayer:
            stated = _stated(layer, host)
            metrics = stated or host
            if stated and not child.IsDueToAncestor():
                agrees = metrics.has_unit_of(host) and metrics.up == host.up
                layers = frozenset(() if agrees else _layers(child))
                yield _ReferencedAsset(layer, metrics, host, layers)
        yield from _assets(child, metrics)


def _stated(layer: Any, host: _Metrics) -> _Metrics | None:
    """What the layer authors. What it leaves unsaid is taken to be the host's."""
    unit, up = _authored(layer, "metersPerUnit"), {"Y": 1, "Z": 2}.get(_authored(layer, "upAxis"))
    has_unit = unit is not None and _is_positive(unit)
    return _Metrics(unit if has_unit else host.unit, up or host.up) if has_unit or up else None


def _layers(arc: Any) -> Iterator[Any]:
    yield from arc.layerStack.layers
    for child in arc.children:
        yield from _layers(child)


def _supplies_geometry(asset: _ReferencedAsset, node: Node, layout: Layout) -> bool:
    """Units mean nothing to a layer that holds only materials or overrides."""
    for part in layout.parts[node.start : min(node.stop, node.start + _PARTS_SAMPLED)]:
        # The asset may get the gprim through an arc of its own, further down.
        index = part.prim.GetPrimIndex()
        layers = set(_layers_through(index.rootNode, asset.layer))
        if any(spec.typeName and spec.layer in layers for spec in part.prim.GetPrimStack()):
            return True
    return False


def _layers_through(arc: Any, layer: Any) -> Iterator[Any]:
    if arc.layerStack.identifier.rootLayer == layer:
        yield from _layers(arc)
    else:
        for child in arc.children:
            yield from _layers_through(child, layer)


def _asset_faults(
    asset: _ReferencedAsset, node: Node, world: Floats, scene: Scene
) -> Iterator[Fault]:
    """Messages with {} where the referring prims go."""
    # A transform that the asset brings with it may be the correction, or part of its design.
    own = _own_transform(asset, node, scene)
    views = [world[:3, :3]]
    if abs(np.linalg.det(own)) > 0:
        views.append(np.linalg.inv(own) @ world[:3, :3])
    if not all(np.isfinite(view).all() and abs(np.linalg.det(view)) > 0 for view in views):
        return
    metrics, host = asset.metrics, asset.host
    if not metrics.has_unit_of(host) and all(_is_unscaled(view, asset) for view in views):
        factor = metrics.unit / host.unit
        times = wording.number(max(factor, 1 / factor))
        fact = f"is in {_unit_name(metrics.unit)} but is read as {_unit_name(host.unit)} at {{}}"
        effect = f"so it is {times} times too {'large' if factor < 1 else 'small'}"
        fix = f"Scale it by {wording.number(factor)} where it is referenced"
        yield "units", f"{fact}, {effect}. {fix}"
    if metrics.up != host.up and all(_is_unturned(view, asset, scene.up) for view in views):
        fact = f"is {'XYZ'[metrics.up]}-up in a {'XYZ'[host.up]}-up layer"
        fix = f"Rotate it by {90 if host.up == 2 else -90}° about X where it is referenced"
        yield "up-axis", f"{fact}, and is not stood upright at {{}}. {fix}"


def _own_transform(asset: _ReferencedAsset, node: Node, scene: Scene) -> Floats:
    matrix, xformable = Gf.Matrix4d(1), UsdGeom.Xformable(node.prim)
    for op in xformable.GetOrderedXformOps() if xformable else []:
        stack = op.GetAttr().GetPropertyStack()
        if stack and stack[0].layer in asset.layers:
            matrix = op.GetOpTransform(scene.clock.start) * matrix
    return np.array(matrix)[:3, :3]


def _is_unscaled(linear: Floats, asset: _ReferencedAsset) -> bool:
    """Nearer the host's unit than its own, since a corrected asset may also be resized."""
    log_metres = math.log(abs(np.linalg.det(linear))) / 3
    off_host = abs(log_metres - math.log(asset.host.unit))
    return off_host < abs(log_metres - math.log(asset.metrics.unit))


def _is_unturned(linear: Floats, asset: _ReferencedAsset, up: int) -> bool:
    """Left as it came, or turned the wrong way. Any other tilt is taken to be meant."""
    rises = linear[:, up] / np.linalg.norm(linear, axis=1)
    return bool(rises[asset.host.up] > _UNTILTED or rises[asset.metrics.up] < -_UNTILTED)


def _unit_name(unit: float) -> str:
    return _UNIT_NAMES.get(round(unit, 6), f"units of {wording.length(unit)}")
