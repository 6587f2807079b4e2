"""Composes a stage from the layers that the walk admitted, and reports composition errors."""

import os
import re
import uuid
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pxr import Ar, Pcp, Sdf, Tf, Usd

from sceneproof.scene.diagnostics import cause, one_line
from sceneproof.scene.files.dependencies import DependencyWalk
from sceneproof.scene.files.expansion import require_few_prims
from sceneproof.scene.files.locations import Location
from sceneproof.scene.files.problems import Problem

_SESSION = re.compile(r",@anon:[^@]*@")
_ASSET = re.compile(r"@([^@]*)@")
_UNRESOLVED = re.compile(r"Unresolved (\w+) prim path @(.*?)@<(.*?)> introduced by @(.*?)@<(.*?)>")
_UNOPENED = (Pcp.ErrorInvalidAssetPath, Pcp.ErrorInvalidSublayerPath)


def compose(walk: DependencyWalk) -> tuple[Any | None, list[Problem]]:
    """The stage, with payloads loaded and a session layer of its own, and its faults."""
    root = walk.layers.get(walk.scene)
    if root is None or walk.is_unsafe:
        return None, []
    require_few_prims(walk)
    try:
        stage = _open(root, walk)
    except (Tf.ErrorException, UnicodeError) as exc:
        reason = _local(cause(exc), walk)
        fact, fix = f"cannot be composed: {reason}.", "Mend it or export it again."
        return None, [Problem(walk.name_of(walk.scene), "composition", fact, fix, of_layer=True)]
    problems = [*_foreign_layers(stage, walk), *_errors(stage, walk)]
    return stage, [replace(each, of_layer=True) for each in dict.fromkeys(problems)]


def _open(root: Any, walk: DependencyWalk) -> Any:
    given = walk.layers.get(walk.session) if walk.session else None
    session = _copy_of(given) if given else Sdf.Layer.CreateAnonymous("session.usda")
    context = Ar.ResolverContext(Ar.DefaultResolverContext([str(walk.scene.file.parent)]))
    if not walk.withheld:
        return Usd.Stage.Open(root, session, context, Usd.Stage.LoadAll)
    # Layers can be muted only on an open stage, so it opens with no prims at first.
    stage = Usd.Stage.OpenMasked(
        root, session, context, Usd.StagePopulationMask(), Usd.Stage.LoadAll
    )
    stage.MuteAndUnmuteLayers(sorted(walk.withheld - {root.identifier}), [])
    stage.SetPopulationMask(Usd.StagePopulationMask.All())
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
        detail = one_line(text.replace("@", ""), longest=400)
        if isinstance(error, Pcp.ErrorArcCycle | Pcp.ErrorSublayerCycle):
            yield Problem(
                subject, "cycle", f"includes itself. {detail}.", "Remove one of the links."
            )
        else:
            yield Problem(
                subject, "composition", f"cannot be composed: {detail}.", "Mend the layer."
            )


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
