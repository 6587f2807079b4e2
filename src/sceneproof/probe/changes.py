"""Whether an override really changed the scene. Turning a sphere, for one, does not."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sceneproof.checks.context import Context
from sceneproof.geometry.boxes import union
from sceneproof.geometry.registration import surface_deviation
from sceneproof.probe.targets import node_of, parts_of
from sceneproof.scene.bodies import body_of
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of

_MIN_CHANGE = 0.008
"""As a fraction of the subject's longest side. Turning a 32-sided cylinder stays below it."""
_SAMPLE_TIMES = (0.53, 0.29, 0.83, 0.13, 1.0, 0.67, 0.41, 0.0)
"""As fractions of the animation."""
_MOST_COMPARED = 3
_SEARCH_COARSENESS = 10
"""Proving two surfaces close is slow. A coarse search may miss a change, but never invents one."""


@dataclass(frozen=True)
class SceneChange:
    time: float
    """A moment at which it shows."""
    part: Part
    """The gprim of the original scene in which it shows most."""


def change_of(kind: str, name: str, before: Context, after: Context) -> SceneChange | None:
    """Where and when the subject `name` differs, or None if it does not."""
    original, faulty = (parts_of(node_of(name, it.scene), it.scene) for it in (before, after))
    by_path = {(part.instance, part.path): part for part in faulty}
    pairs = [(part, by_path.get((part.instance, part.path))) for part in original]
    if kind == "rebind":
        rebound = (
            part
            for part, counterpart in pairs
            if counterpart
            and part.shown.at(0.0)
            and _material_fingerprints(part, before) != _material_fingerprints(counterpart, after)
        )
        return next((SceneChange(0.0, part) for part in rebound), None)
    times = [0.0]
    if duration := before.scene.clock.duration if kind in ("retime", "detach") else 0:
        spread = [int(share * duration * 1000) / 1000 for share in _SAMPLE_TIMES]
        switches = [time for part in (*original, *faulty) for time in part.shown.keys.tolist()]
        times = [*spread, *(time for time in switches if 0 <= time <= duration)]
    undecided = []
    for time in times:
        for part, counterpart in pairs:
            if part.shown.at(time) != (counterpart is not None and counterpart.shown.at(time)):
                return SceneChange(time, part)
        old, new = ([each for each in parts if each.shown.at(time)] for parts in (original, faulty))
        if not old or len(old) != len(new):
            continue
        boxes, moved = boxes_of(old, time), boxes_of(new, time)
        threshold = _MIN_CHANGE * float(np.ptp(union(boxes), axis=0).max())
        change = SceneChange(time, old[int(np.abs(boxes - moved).max(axis=(1, 2)).argmax())])
        if np.abs(union(boxes) - union(moved)).max() > threshold:
            return change
        undecided.append((float(np.abs(boxes - moved).max()), change, old, new, threshold))
    undecided.sort(key=lambda each: -each[0])
    for _, change, old, new, threshold in undecided[:_MOST_COMPARED]:
        if threshold and _differ(old, new, change.time, threshold):
            return change
    return None


def _differ(old: list[Part], new: list[Part], time: float, threshold: float) -> bool:
    one, other = (body_of(parts, time, threshold / 4) for parts in (old, new))
    try:
        return surface_deviation(one, other, threshold * _SEARCH_COARSENESS)[0] > threshold
    except ArithmeticError:
        return False


def _material_fingerprints(part: Part, context: Context) -> list[str]:
    materials = context.materials(context.scene)
    return [materials.fingerprint(each) for each, _ in materials.of(part.prim, 1)]
