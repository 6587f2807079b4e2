"""Whether an override really changed the scene. A turned ball is no fault."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sceneproof.checks.context import Context
from sceneproof.geometry.boxes import union
from sceneproof.geometry.surface import surface_deviation
from sceneproof.probe.targets import node_of, parts_of
from sceneproof.scene.bodies import body_of
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of

_LEAST = 0.008
"""Of the thing's longest side. The facets of a round mesh of 32 sides stay below it."""
_MOMENTS = (0.53, 0.29, 0.83, 0.13, 1.0, 0.67, 0.41, 0.0)
"""Shares of the animation."""
_MOST_COMPARED = 3
_SLACK = 10
"""Proving two surfaces close is slow. A loose search can only drop a fault, never invent one."""


@dataclass(frozen=True)
class SceneChange:
    time: float
    """A moment at which it shows."""
    part: Part
    """The gprim of the original scene in which it shows most."""


def change_of(kind: str, name: str, before: Context, after: Context) -> SceneChange | None:
    then, now = (parts_of(node_of(name, it.scene), it.scene) for it in (before, after))
    twins = {(part.instance, part.path): part for part in now}
    pairs = [(part, twins.get((part.instance, part.path))) for part in then]
    if kind == "rebind":
        rebound = (
            part
            for part, twin in pairs
            if twin and part.shown.at(0.0) and _looks(part, before) != _looks(twin, after)
        )
        return next((SceneChange(0.0, part) for part in rebound), None)
    times = [0.0]
    if duration := before.scene.clock.duration if kind in ("retime", "detach") else 0:
        spread = [int(share * duration * 1000) / 1000 for share in _MOMENTS]
        switches = [time for part in (*then, *now) for time in part.shown.keys.tolist()]
        times = [*spread, *(time for time in switches if 0 <= time <= duration)]
    doubtful = []
    for time in times:
        for part, twin in pairs:
            if part.shown.at(time) != (twin is not None and twin.shown.at(time)):
                return SceneChange(time, part)
        old, new = ([each for each in parts if each.shown.at(time)] for parts in (then, now))
        if not old or len(old) != len(new):
            continue
        boxes, moved = boxes_of(old, time), boxes_of(new, time)
        least = _LEAST * float(np.ptp(union(boxes), axis=0).max())
        change = SceneChange(time, old[int(np.abs(boxes - moved).max(axis=(1, 2)).argmax())])
        if np.abs(union(boxes) - union(moved)).max() > least:
            return change
        doubtful.append((float(np.abs(boxes - moved).max()), change, old, new, least))
    doubtful.sort(key=lambda each: -each[0])
    for _, change, old, new, least in doubtful[:_MOST_COMPARED]:
        if least and _differ(old, new, change.time, least):
            return change
    return None


def _differ(old: list[Part], new: list[Part], time: float, least: float) -> bool:
    one, other = (body_of(parts, time, least / 4) for parts in (old, new))
    try:
        return surface_deviation(one, other, least * _SLACK)[0] > least
    except ArithmeticError:
        return False


def _looks(part: Part, context: Context) -> list[str]:
    materials = context.materials(context.scene)
    return [materials.fingerprint(each) for each, _ in materials.of(part.prim, 1)]
