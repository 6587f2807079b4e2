"""Composes a stage from the layers that the walk admitted, unless it would have too many prims."""

import math
import os
import re
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pxr import Ar, Pcp, Sdf, Tf, Usd

from sceneproof.basics import limits
from sceneproof.scene.diagnostics import cause, one_line
from sceneproof.scene.files.dependencies import DependencyWalk
from sceneproof.scene.files.locations import Location
from sceneproof.scene.files.problems import Problem
from sceneproof.scene.files.requests import arcs_of, evaluated

_SESSION = re.compile(r",@anon:[^@]*@")
_ASSET = re.compile(r"@([^@]*)@")
_UNRESOLVED = re.compile(r"Unresolved (\w+) prim path @(.*?)@<(.*?)> introduced by @(.*?)@<(.*?)>")
_UNOPENED = (Pcp.ErrorInvalidAssetPath, Pcp.ErrorInvalidSublayerPath)
Target = tuple[Location, Any]
"""A layer with its sublayers, and the path of a prim in them. None stands for all of them."""


class VariantChoice(NamedTuple):
    path: str
    variant_set: str
    variant: str


def compose(walk: DependencyWalk) -> tuple[Any | None, list[Problem]]:
    """The stage, with payloads loaded and a session layer of its own, and its faults."""
    root = walk.layers.get(walk.scene)
    if root is None or walk.is_unsafe:
        return None, []
    _require_few_prims(walk)
    try:
        stage = _open(root, walk)
    except (Tf.ErrorException, UnicodeError) as exc:
        reason = _local(cause(exc), walk)
        fact, fix = f"cannot be composed: {reason}.", "Mend it or export it again."
        return None, [Problem(walk.name_of(walk.scene), "composition", fact, fix, of_layer=True)]
    problems = [*_foreign_layers(stage, walk), *_errors(stage, walk)]
    return stage, [replace(each, of_layer=True) for each in dict.fromkeys(problems)]


def compose_variant(
    walk: DependencyWalk, choices: Sequence[VariantChoice]
) -> tuple[Any, list[Problem]]:
    """A stage of its own with those selections: the last one's prim, and what that refers to."""
    root, session = walk.layers[walk.scene], _session(walk)
    for choice in choices:
        spec = Sdf.CreatePrimInLayer(session, choice.path)
        spec.variantSelections[choice.variant_set] = choice.variant
        while (spec := spec.nameParent) and spec != session.pseudoRoot:
            spec.instanceable = False  # Nothing within an instance can be overridden.
    stage = _open_masked(root, session, walk, Usd.StagePopulationMask([choices[-1].path]))
    stage.ExpandPopulationMask()
    return stage, list(dict.fromkeys([*_foreign_layers(stage, walk), *_errors(stage, walk)]))


def variants_fit_limit(walk: DependencyWalk) -> bool:
    """Whether no choice of variants can take the stage past the limit on prims."""
    counters = (_PrimCounter(walk, roughly, every_variant=True) for roughly in (True, False))
    most = limits.most("prims")
    return walk.scene not in walk.contents or any(each.total() <= most for each in counters)


def _session(walk: DependencyWalk) -> Sdf.Layer:
    given = walk.layers.get(walk.session) if walk.session else None
    return _copy_of(given) if given else Sdf.Layer.CreateAnonymous("session.usda")


def _context(walk: DependencyWalk) -> Ar.ResolverContext:
    return Ar.ResolverContext(Ar.DefaultResolverContext([str(walk.scene.file.parent)]))


def _open(root: Any, walk: DependencyWalk) -> Any:
    if not walk.withheld:
        return Usd.Stage.Open(root, _session(walk), _context(walk))
    return _open_masked(root, _session(walk), walk, Usd.StagePopulationMask.All())


def _open_masked(root: Any, session: Sdf.Layer, walk: DependencyWalk, mask: Any) -> Any:
    # Layers can be muted only on an open stage, so it opens with no prims at first.
    stage = Usd.Stage.OpenMasked(root, session, _context(walk), Usd.StagePopulationMask())
    stage.MuteAndUnmuteLayers(sorted(walk.withheld - {root.identifier}), [])
    stage.SetPopulationMask(mask)
    return stage


def _copy_of(layer: Sdf.Layer) -> Sdf.Layer:
    """Selections write to the session layer, so a caller's own is not used."""
    if layer.anonymous:
        copy = Sdf.Layer.CreateAnonymous("session.usda")
    else:  # Named as if beside the original, where its relative paths start. It is never saved.
        name = Path(layer.realPath).with_name(f"session-{uuid.uuid4().hex}.usda")
        copy = Sdf.Layer.New(Sdf.FileFormat.FindByExtension("usda"), str(name))
    copy.TransferContent(layer)
    return copy


def _foreign_layers(stage: Any, walk: DependencyWalk) -> Iterator[Problem]:
    """Layers that USD found and the walk did not: the revision would not cover them."""
    known = {location.identifier for location in walk.layers}
    # Neither a conversion nor a session layer's copy has a file.
    own = stage.GetRootLayer(), stage.GetSessionLayer()
    known.update(Location.of(layer.realPath).identifier for layer in own)
    foreign = [
        layer.identifier
        for layer in stage.GetUsedLayers(includeClipLayers=False)
        if not layer.anonymous and Location.of(layer.realPath).identifier not in known
    ]
    if foreign:
        stage.MuteAndUnmuteLayers(foreign, [])
    for identifier in sorted(foreign):
        fact = (
            "is found by USD in the working directory or on a search path, not in the bundle, "
            "and was left out."
        )
        fix = "Name it by a path that starts with ./ or ../"
        yield Problem(_local(identifier, walk), "outside-bundle", fact, fix, undecided=True)


def _errors(stage: Any, walk: DependencyWalk) -> Iterator[Problem]:
    for error in stage.GetCompositionErrors():
        # A dropped relationship target is the business of the rule that needs the relationship.
        if isinstance(error, Pcp.ErrorMutedAssetPath | Pcp.ErrorTargetPathBase):
            continue
        text = _SESSION.sub("", str(error))
        asset = _ASSET.search(text)
        if isinstance(error, _UNOPENED) and asset and _is_explained(asset[1], walk):
            continue
        if isinstance(error, Pcp.ErrorVariableExpressionError) and any(
            problem.code == "bad-expression" and problem.subject.strip("`") in text
            for problem in walk.problems
        ):
            continue
        text = _local(text, walk)
        if unresolved := _UNRESOLVED.match(text):
            if not (walk.materialx and _is_in_materialx(unresolved[3], walk)):
                yield _missing_prim(*unresolved.groups())
            continue
        site = str(error.rootSite.path)
        subject = site if site not in ("", "/") else walk.name_of(walk.scene)
        text = one_line(text.replace("@", ""), longest=400)
        if isinstance(error, Pcp.ErrorArcCycle | Pcp.ErrorSublayerCycle):
            yield Problem(subject, "cycle", f"includes itself. {text}.", "Remove one of the links.")
        else:
            yield Problem(subject, "composition", f"cannot be composed: {text}.", "Mend the layer.")


def _missing_prim(arc: str, layer: str, prim: str, requester: str, site: str) -> Problem:
    asked = f"{requester} has a {arc} to it at {site}"
    if prim == "defaultPrim":
        fix = f"Set its defaultPrim, or name a prim in the {arc}."
        return Problem(layer, "missing-prim", f"has no default prim. {asked}.", fix)
    fix = f"Correct the {arc}'s prim path."
    return Problem(f"{layer}<{prim}>", "missing-prim", f"is no prim of that layer. {asked}.", fix)


def _is_in_materialx(prim: str, walk: DependencyWalk) -> bool:
    """A material that would be there if this install could read MaterialX."""
    scope, _, name = prim.rpartition("/")
    documents = walk.materialx.values()
    return scope.endswith("/Materials") and any(name in each.materials for each in documents)


def _is_explained(asset: str, walk: DependencyWalk) -> bool:
    """Whether the walk has already reported why this layer cannot be opened."""
    names = {asset, os.path.normpath(asset)}
    return bool(names & walk.withheld) or any(each.subject in names for each in walk.problems)


def _local(text: str, walk: DependencyWalk) -> str:
    return text.replace(f"{walk.root}{os.sep}", "")


def _require_few_prims(walk: DependencyWalk) -> None:
    """Enforce the limit on prims: a few nested references can stand for billions of them."""
    most = limits.most("prims")
    if walk.scene in walk.contents and _PrimCounter(walk, roughly=True).total() > most:
        subject = f"{walk.scene.name}, with its references followed,"
        limits.require("prims", _PrimCounter(walk, roughly=False).total(), subject)


class _PrimCounter:
    """Counts prims before USD spends the memory to compose them.

    With `roughly`, each referenced file counts whole: an overestimate, but a quick one.
    """

    def __init__(self, walk: DependencyWalk, roughly: bool, every_variant: bool = False) -> None:
        self._walk, self._roughly, self._every_variant = walk, roughly, every_variant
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
                top_spec = self._walk.layers[location].GetPrimAtPath(path)
                specs = list(_beneath(top_spec, self._every_variant))
                paths.update(spec.path.StripAllVariantSelections() for spec in specs)
            arcs.update((x.path, each) for x in specs for each in self._targets(x, location, top))
        return count + len(paths), Counter(target for _, target in arcs)

    def _targets(self, spec: Any, location: Location, top: Location) -> Iterator[Target]:
        yield from ((top, path) for path in arcs_of(spec, ("inheritPaths", "specializes")))
        for arc in arcs_of(spec):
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


def _beneath(top: Any, every_variant: bool) -> Iterator[Any]:
    """A prim's active specs. Of each set of variants, the one that it selects or else the first."""
    pending = [top] if top else []
    while pending:
        yield (spec := pending.pop())
        if spec.HasInfo("active") and not spec.active:
            continue
        pending += spec.nameChildren
        for name, choices in spec.variantSets.items():
            chosen = choices.variants.get(spec.variantSelections.get(name) or "")
            one = [chosen] if chosen else choices.variantList[:1]
            pending += [each.primSpec for each in (choices.variantList if every_variant else one)]
