"""Counts the prims that a scene will have, before USD spends the memory to compose it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pxr import Sdf

from sceneproof.basics import limits
from sceneproof.scene.files.dependencies import DependencyWalk
from sceneproof.scene.files.locations import Location
from sceneproof.scene.files.requests import evaluated

Target = tuple[Location, Any]
"""A layer with its sublayers, and the path of a prim in them. None stands for all of them."""


def require_few_prims(walk: DependencyWalk) -> None:
    """Enforce the limit on prims: a few nested references can stand for billions of them."""
    if walk.scene in walk.contents and _PrimCounter(walk, roughly=True).total() > limits.most(
        "prims"
    ):
        subject = f"{walk.scene.name}, with its references followed,"
        limits.require("prims", _PrimCounter(walk, roughly=False).total(), subject)


class _PrimCounter:
    """With `roughly`, each referenced file counts whole: an overestimate, but a quick one."""

    def __init__(self, walk: DependencyWalk, roughly: bool) -> None:
        self._walk, self._roughly = walk, roughly
        self._variables = walk.layers[walk.scene].expressionVariables
        self._stacks: dict[Location, list[Location]] = {}

    def total(self) -> float:
        start: Target = self._walk.scene, None if self._roughly else Sdf.Path.absoluteRootPath
        sizes: dict[Target, float] = {}
        chain: dict[Target, tuple[int, Counter[Target], Iterator[Target]]] = {}

        def enter(target: Target) -> None:
            own, arcs = self._prims_and_arcs(*target)
            chain[target] = own, arcs, iter(arcs)

        enter(start)
        while chain:
            if self._roughly and len(chain) > limits.most("nesting"):
                return math.inf
            limits.require("nesting", len(chain), f"a chain of references in {start[0].name}")
            own, arcs, left = chain[target := next(reversed(chain))]
            if further := next((x for x in left if x not in sizes and x not in chain), None):
                enter(further)
                continue
            # USD cuts a cycle. Between whole files there may only seem to be one.
            cycle = math.inf if self._roughly else 0.0
            brought = (times * max(sizes.get(x, cycle) - 1, 0) for x, times in arcs.items())
            sizes[target] = own + sum(brought, 0.0)
            del chain[target]
        return sizes[start] - 1  # The pseudo-root is no prim.

    def _prims_and_arcs(self, top: Location, path: Any) -> tuple[int, Counter[Target]]:
        """The number of prims, and how often they bring in each target."""
        count, paths, arcs = 0, set[Any](), set[Any]()
        for location in self._stack(top):
            if path is None:
                count += self._walk.contents[location].prims
                specs = self._walk.contents[location].specs_with_arcs
            else:
                specs = list(_beneath(self._walk.layers[location].GetPrimAtPath(path)))
                paths.update(spec.path.StripAllVariantSelections() for spec in specs)
            arcs.update((x.path, each) for x in specs for each in self._targets(x, location, top))
        return count + len(paths), Counter(target for _, target in arcs)

    def _targets(self, spec: Any, location: Location, top: Location) -> Iterator[Target]:
        for key in ("inheritPaths", "specializes"):
            if spec.HasInfo(key):
                yield from ((top, path) for path in spec.GetInfo(key).GetAppliedItems())
        for key in ("references", "payload"):
            for arc in spec.GetInfo(key).GetAppliedItems() if spec.HasInfo(key) else ():
                asset = arc.assetPath
                if (found := self._found(asset, location) if asset else top) is None:
                    continue
                if self._roughly and asset:
                    yield found, None
                elif path := arc.primPath or self._walk.layers[found].GetDefaultPrimAsPath():
                    yield found, path

    def _stack(self, top: Location) -> list[Location]:
        if top not in self._stacks:
            depths, pending = {top: 1}, [top]
            while pending:
                location = pending.pop()
                limits.require("nesting", depths[location], f"a chain of sublayers in {top.name}")
                for path in self._walk.layers[location].subLayerPaths:
                    if (found := self._found(path, location)) and found not in depths:
                        depths[found] = depths[location] + 1
                        pending.append(found)
            self._stacks[top] = list(depths)
        return self._stacks[top]

    def _found(self, path: str, requester: Location) -> Location | None:
        location = self._walk.links.get((requester, evaluated(path, self._variables) or ""))
        return location if location in self._walk.layers else None


def _beneath(top: Any) -> Iterator[Any]:
    """A prim's active specs. Of each set of variants, the one that it selects or else the first."""
    pending = [top] if top else []
    while pending:
        yield (spec := pending.pop())
        if spec.HasInfo("active") and not spec.active:
            continue
        pending += spec.nameChildren
        for name, choices in spec.variantSets.items():
            chosen = choices.variants.get(spec.variantSelections.get(name) or "")
            pending += [each.primSpec for each in ([chosen] if chosen else choices.variantList[:1])]
