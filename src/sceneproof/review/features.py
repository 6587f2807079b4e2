"""A scene's materials and motion, and which of them a contract says nothing about."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from pxr import Usd, UsdShade

from sceneproof.acceptance.contract import Contract
from sceneproof.checks.base import SubjectCheck
from sceneproof.checks.context import Context
from sceneproof.review.records import Features
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.selection import select_prims

_OF_LOOK = ("material", "texture", "texture_fit", "unchanged")
_OF_ATTRIBUTES = ("attribute", "follows", "active")
_BLIND_TO_MOTION = (*_OF_ATTRIBUTES, "material", "texture", "texture_fit", "count", "inventory")
_GEOMETRIC = (
    "xformOp:", "visibility", "points", "normals", "primvars:normals", "extent", "faceVertex",
    "velocities", "accelerations", "angularVelocities", "positions", "orientations", "scales",
    "protoIndices", "ids", "invisibleIds", "radius", "height", "size",
)  # fmt: skip
"""The starts of attributes whose animation shows as a part that changes."""

_Key = tuple[str, str]


@dataclass
class Gains:
    materials: list[str] = field(default_factory=list)
    motion: list[str] = field(default_factory=list)


class FeatureSurvey:
    def __init__(self, context: Context) -> None:
        self._context, self._scene = context, context.scene

    @cached_property
    def features(self) -> Features:
        materials = self._context.materials(self._scene)
        defined = {node.path: node.prim for node in self._nodes if node.type == "Material"}
        worn = {str(material.GetPath()): material for material in self._wearers}
        return Features(
            materials={
                path: materials.fingerprint(_shared(prim))[:16]
                for path, prim in sorted((defined | worn).items())
            },
            motion=sorted({*self._movers, *self._signals}),
        )

    def uncovered_gains(self, since: Features, contract: Contract) -> Gains:
        gained = self.features.beyond(since)
        materials, motion = gained.materials, gained.motion
        if not (materials or motion):
            return Gains()
        checks = [each.body for each in contract.clauses if isinstance(each.body, SubjectCheck)]
        seen = self._selected([check for check in checks if check.kind in _OF_LOOK])
        followed = self._selected([check for check in checks if _follows_motion(check)])
        read = {name for check in checks for name in self._attributes_read(check)}
        wearers = {str(material.GetPath()): keys for material, keys in self._wearers.items()}
        return Gains(
            [path for path in materials if not (path in wearers and wearers[path] <= seen)],
            [
                name
                for name in motion
                if name not in read
                and not (name in self._movers and self._movers[name] <= followed)
            ],
        )

    @cached_property
    def _nodes(self) -> list[Node]:
        layout = self._scene.layout
        return [n for each in (layout, *layout.prototypes.values()) for n in each.nodes.values()]

    @cached_property
    def _parts(self) -> list[Part]:
        return [p for p in self._scene.layout.parts if p.shown.ever(self._scene.clock.whole)]

    @cached_property
    def _wearers(self) -> dict[Usd.Prim, set[_Key]]:
        materials = self._context.materials(self._scene)
        prims = {part.path: part.prim for part in self._parts}
        materials.prepare(prims.values())
        worn = {}
        for path, prim in prims.items():
            subsets = UsdShade.MaterialBindingAPI(prim).GetMaterialBindSubsets()
            holders = (prim, *(subset.GetPrim() for subset in subsets))
            worn[path] = {found for each in holders for found, _ in materials.of(each, 1) if found}
        wearers: dict[Usd.Prim, set[_Key]] = {}
        for part in self._parts:
            for material in worn[part.path]:
                wearers.setdefault(material, set()).add(_key(part))
        return wearers

    @cached_property
    def _movers(self) -> dict[str, set[_Key]]:
        """Geometry that moves, deforms, appears or vanishes, by its gprim or its instancer."""
        movers: dict[str, set[_Key]] = {}
        for part in self._parts:
            if part.pose.moves or part.shape.deforms:
                movers.setdefault(_holder(part), set()).add(_key(part))
            if len(part.shown.keys):
                movers.setdefault(f"{_holder(part)}.visibility", set()).add(_key(part))
        return movers

    @cached_property
    def _signals(self) -> list[str]:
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

    def _selected(self, checks: list[SubjectCheck]) -> set[_Key]:
        scene = self._scene
        return {
            _key(part)
            for check in checks
            for subject in self._context.select(
                scene, check.select, scene.clock.whole, check.hidden == "include"
            ).subjects
            for part in subject.parts
        }

    def _attributes_read(self, check: SubjectCheck) -> Iterator[str]:
        if check.kind not in _OF_ATTRIBUTES or check.at is not None:
            return
        written = check.model_dump()
        pairs = [(check.select, written["name"])]
        if written.get("target"):
            pairs.append((written["target"], written.get("target_name") or written["name"]))
        for selection, name in pairs:
            for subject in select_prims(self._scene, selection).subjects:
                yield f"{subject.name}.{name}"
                if name == "visibility":  # It is inherited.
                    beneath = (each for each in self._movers if each.startswith(f"{subject.name}/"))
                    yield from (each for each in beneath if each.endswith(".visibility"))


def _follows_motion(check: SubjectCheck) -> bool:
    through_time = check.during is not None or (check.continuous and check.at is None)
    return through_time and check.kind not in _BLIND_TO_MOTION


def _key(part: Part) -> _Key:
    return part.instance, part.path


def _holder(part: Part) -> str:
    return part.instance.partition("[")[0] or part.path


def _shared(prim: Usd.Prim) -> Usd.Prim:
    """So that a thousand instances cost one fingerprint."""
    return prim.GetPrimInPrototype() if prim.IsInstanceProxy() else prim
