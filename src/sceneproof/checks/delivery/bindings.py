"""delivery.bindings: a binding that is authored leads to a material."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

from pxr import Usd

from sceneproof.basics import wording
from sceneproof.checks.delivery.survey import (
    MOVE_INSIDE,
    OUTSIDE_THE_REFERENCE,
    Fault,
    Faults,
    lost_targets,
    survey,
)
from sceneproof.checks.outcome import Outcome, required_rule
from sceneproof.scene.scene import Scene
from sceneproof.scene.shading.materials import Materials

_BINDING = "material:binding"
_MOST_SUGGESTIONS = 200
"""Looking for the nearest name is slow, and nobody reads further than this."""


@required_rule("delivery.bindings", "Every material binding leads to a material")
def check_bindings(scene: Scene) -> Outcome:
    """Fails on a binding whose target is missing, deactivated or not a Material.

    It also fails on several targets, a missing collection, and a target that USD drops because it
    lies outside the referenced prim. Every purpose and subset is tested. An empty binding passes,
    and so does a material that a delivered `.mtlx` file defines.
    """
    faults, checker, inspected = Faults(), _BindingChecker(scene), 0
    for entry in survey(scene):
        if names := _bindings_among(entry.names):
            inspected += 1
            faults.add(entry.node.path, *checker.faults_of(entry.node.prim, names))
    return faults.outcome(inspected)


@lru_cache(1024)
def _bindings_among(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in names if f"{name}:".startswith(f"{_BINDING}:"))


class _BindingChecker:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._materials = scene, Materials(scene.stage)
        self._suggestions: dict[str, str] = {}

    def faults_of(self, prim: Usd.Prim, names: tuple[str, ...]) -> Iterator[Fault]:
        for name in names:
            if relationship := prim.GetRelationship(name):
                targets = relationship.GetForwardedTargets()
                if name != _BINDING or len(targets) != 1 or self._materials.at(targets[0]) is None:
                    yield from self._faults(relationship, name, targets)

    def _faults(self, relationship: Any, name: str, targets: list[Any]) -> Iterator[Fault]:
        binds = "is bound" if name == _BINDING else f"is bound by {name}"
        by_collection = name.startswith(f"{_BINDING}:collection:")
        wanted = 2 if by_collection else 1
        if len(targets) < wanted and (lost := lost_targets(relationship)):
            fact = f"{binds} to {wording.listing(lost)}, {OUTSIDE_THE_REFERENCE}"
            yield "dropped", f"{fact}, so USD drops the binding. {MOVE_INSIDE}"
            return
        if not targets:
            for target in relationship.GetTargets():
                yield "missing", f"{binds} through {target}, which leads nowhere. Bind a material"
            return
        collections = [path for path in targets if by_collection and path.IsPropertyPath()]
        if len(targets) != wanted or len(collections) != wanted - 1:
            named = wording.listing([str(path) for path in targets])
            needs = "one collection and one material" if by_collection else "one material"
            yield "targets", f"{binds} to {named}, so USD ignores the binding. Name {needs}"
            return
        for path in targets:
            if path in collections:
                if not self._is_collection(path):
                    yield "missing", f"{binds} for {path}, which is no collection. Correct the path"
            elif self._materials.at(path) is None:
                code, why = self._why_not(path)
                yield code, f"{binds} to {path}, {why}"

    def _is_collection(self, path: Any) -> bool:
        prim = self._scene.stage.GetPrimAtPath(path.GetPrimPath())
        name = path.name.removeprefix("collection:")
        return bool(prim) and bool(
            prim.HasAPI(Usd.CollectionAPI, name) or prim.GetAuthoredPropertiesInNamespace(path.name)
        )

    def _why_not(self, path: Any) -> Fault:
        prim = self._scene.stage.GetPrimAtPath(path.GetPrimPath())
        if not prim:
            return "missing", f"which is not in the scene. {self._nearest(str(path))}"
        if not prim.IsActive():
            return "missing", "which is deactivated. Activate it or bind another material"
        owners = reversed(path.GetPrimPath().GetPrefixes())
        owner = next((each for each in owners if self._materials.at(each)), None)
        kind = f"a {prim.GetTypeName() or 'prim of no type'}" if path.IsPrimPath() else "a property"
        return "not-a-material", f"which is {kind}, not a Material. Bind {owner or 'a Material'}"

    def _nearest(self, path: str) -> str:
        if path not in self._suggestions and len(self._suggestions) < _MOST_SUGGESTIONS:
            self._suggestions[path] = "".join(wording.closest(path, self._known, cutoff=0.5))
        near = self._suggestions.get(path)
        return f"Add it, or bind one that is, such as {near}" if near else "Add the material"

    @cached_property
    def _known(self) -> list[str]:
        paths = [each.node.path for each in survey(self._scene) if each.node.type == "Material"]
        return paths[:_MOST_SUGGESTIONS]
