"""delivery.stage: the root layer says how to read its numbers."""

import math
from collections.abc import Iterator
from typing import Any

from sceneproof.basics import wording
from sceneproof.checks.delivery.faults import Fault, Faults
from sceneproof.checks.outcome import Outcome
from sceneproof.scene.scene import Scene


def check_stage(scene: Scene) -> Outcome:
    """Fails if the root layer has no valid `metersPerUnit`, `upAxis` or `defaultPrim`.

    An animated stage also needs a rate and a range. `framesPerSecond` may be the only rate, and a
    still that is written as one sample needs neither.
    """
    faults, root = Faults(), scene.stage.GetRootLayer()
    for code, message in (*_frame_faults(root, scene), *_clock_faults(root, scene)):
        faults.add(scene.bundle.path.name, code, message)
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
        yield (
            "default-prim",
            f'has a defaultPrim, "{root.defaultPrim}", that is no prim. Correct it',
        )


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
