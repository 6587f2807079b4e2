"""Lists a scene's materials and animation, and which of them no requirement covers."""

from collections.abc import Iterator
from functools import cached_property

from pxr import Usd, UsdShade

from sceneproof.acceptance.contract import Contract
from sceneproof.checks.base import Check, StageCheck
from sceneproof.checks.context import Context
from sceneproof.checks.repetition import Repetition
from sceneproof.review.records import Features
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.selection import select_prims

_LOOK_CHECKS = ("material", "texture", "texture_fit", "unchanged")
_ATTRIBUTE_CHECKS = ("attribute", "follows", "active")
_BLIND_TO_MOTION = (*_ATTRIBUTE_CHECKS, "material", "texture", "texture_fit", "count", "inventory")
_GEOMETRIC = (
    "xformOp:", "visibility", "points", "normals", "primvars:normals", "extent", "faceVertex",
    "velocities", "accelerations", "angularVelocities", "positions", "orientations", "scales",
    "protoIndices", "ids", "invisibleIds", "radius", "height", "size",
)  # fmt: skip
"""Prefixes of the attributes whose animation is already counted as a moving part."""

_PartKey = tuple[str, str]


class SceneFeatures:
    def __init__(self, context: Context) -> None:
        self._context, self._scene = context, context.scene

    @cached_property
    def features(self) -> Features:
        materials = self._context.materials(self._scene)
        defined = {node.path: node.prim for node in self._nodes if node.type == "Material"}
        bound = {str(material.GetPath()): material for material in self._bound_parts}
        return Features(
            materials={
                path: materials.fingerprint(_shared(prim))[:16]
                for path, prim in sorted((defined | bound).items())
            },
            motion=sorted({*self._movers, *self._animated_attributes}),
        )

    def uncovered(self, contract: Contract) -> Features:
        """A material or a motion is covered when checks of it select every part that has it."""
        materials, motion = self.features.materials, self.features.motion
        if not (materials or motion):
            return Features()
        checks = [each.body for each in contract.clauses if isinstance(each.body, Check)]
        checks = [check for check in checks if not isinstance(check, StageCheck)]
        # A repeated check may read only some of what its `select` matches.
        checks = [check for check in checks if not isinstance(check, Repetition)]
        seen = self._selected([check for check in checks if check.kind in _LOOK_CHECKS])
        followed = self._selected([check for check in checks if _follows_motion(check)])
        watched = {name for check in checks for name in self._attributes_read(check)}
        covered = {str(it.GetPath()) for it, parts in self._bound_parts.items() if parts <= seen}
        watched.update(name for name, parts in self._movers.items() if parts <= followed)
        return Features(
            materials={path: look for path, look in materials.items() if path not in covered},
            motion=[name for name in motion if name not in watched],
        )

    @cached_property
    def _nodes(self) -> list[Node]:
        layout = self._scene.layout
        return [n for each in (layout, *layout.prototypes.values()) for n in each.nodes.values()]

    @cached_property
    def _parts(self) -> list[Part]:
        return [p for p in self._scene.layout.parts if p.shown.ever(self._scene.clock.whole)]

    @cached_property
    def _bound_parts(self) -> dict[Usd.Prim, set[_PartKey]]:
        materials = self._context.materials(self._scene)
        prims = {part.path: part.prim for part in self._parts}
        materials.prepare(prims.values())
        bound = {}
        for path, prim in prims.items():
            subsets = UsdShade.MaterialBindingAPI(prim).GetMaterialBindSubsets()
            holders = (prim, *(subset.GetPrim() for subset in subsets))
            bound[path] = {found for each in holders for found, _ in materials.of(each, 1) if found}
        bound_parts: dict[Usd.Prim, set[_PartKey]] = {}
        for part in self._parts:
            for material in bound[part.path]:
                bound_parts.setdefault(material, set()).add(_key(part))
        return bound_parts

    @cached_property
    def _movers(self) -> dict[str, set[_PartKey]]:
        """Geometry that moves, deforms, appears or vanishes, by its gprim or its instancer."""
        movers: dict[str, set[_PartKey]] = {}
        for part in self._parts:
            if part.pose.moves or part.shape.deforms:
                movers.setdefault(_holder(part), set()).add(_key(part))
            if len(part.shown.keys):
                movers.setdefault(f"{_holder(part)}.visibility", set()).add(_key(part))
        return movers

    @cached_property
    def _animated_attributes(self) -> list[str]:
        """All else that is animated: colours, lights, cameras, states."""
        if not self._scene.clock.keyed:
            return []
        return [
            f"{node.path}.{name}"
            for node in self._nodes
            if node.type != "SkelAnimation"
            for name in node.names
            if not (node.stop > node.start and name.startswith(_GEOMETRIC))
            and (attribute := node.prim.GetAttribute(name))
            and attribute.ValueMightBeTimeVarying()
        ]

    def _selected(self, checks: list[Check]) -> set[_PartKey]:
        select, scene, keys = self._context.select, self._scene, set[_PartKey]()
        for check in checks:
            selection = select(scene, check.select, scene.clock.whole, check.hidden == "include")
            keys.update(_key(part) for subject in selection.subjects for part in subject.parts)
        return keys

    def _attributes_read(self, check: Check) -> Iterator[str]:
        if check.kind not in _ATTRIBUTE_CHECKS or check.at is not None:
            return
        written = check.model_dump()
        pairs = [(check.select, written["name"])]
        if written.get("target"):
            pairs.append((written["target"], written.get("target_name") or written["name"]))
        for selection, name in pairs:
            for subject in select_prims(self._scene, selection).subjects:
                yield f"{subject.path}.{name}"
                if name == "visibility":  # It is inherited.
                    beneath = (each for each in self._movers if each.startswith(f"{subject.path}/"))
                    yield from (each for each in beneath if each.endswith(".visibility"))


def _follows_motion(check: Check) -> bool:
    through_time = check.during is not None or (check.continuous and check.at is None)
    return through_time and check.kind not in _BLIND_TO_MOTION


def _key(part: Part) -> _PartKey:
    return part.instance, part.path


def _holder(part: Part) -> str:
    return part.instance.partition("[")[0] or part.path


def _shared(prim: Usd.Prim) -> Usd.Prim:
    """The prim in its prototype, so that a thousand instances cost one fingerprint."""
    return prim.GetPrimInPrototype() if prim.IsInstanceProxy() else prim
