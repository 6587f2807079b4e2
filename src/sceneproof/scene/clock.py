"""The stage's clock: time codes as seconds from its start."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pxr import Sdf, Usd

from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import FLOAT64_SHARE

_FALLBACK_RATE = 24.0
_DECIMALS = 9
_MARGIN = 2.0**-31
"""Time codes: far more than their rounding, and well within the step in which USD writes a jump."""
_FIRST_CRATE_WITH_SPLINES = (0, 12)


@dataclass(frozen=True)
class Clock:
    start: float
    """The time code of time 0."""
    end: float
    rate: float
    """Time codes a second."""
    frame: float
    """Seconds from one frame to the next."""
    keyed: bool = True
    """False where no layer has a time sample or a spline, so no attribute need be asked."""
    margin: float = 0.0
    """Time codes. Not zero where layer offsets, frame rates or clips retime some keys.

    USD maps a code back into the key's layer with rounding, so the key's own code may fall on
    either side of it. A code this much later is sure to be past it.
    """

    @property
    def duration(self) -> float:
        return max(0.0, (self.end - self.start) / self.rate)

    @property
    def whole(self) -> Span:
        return Span(0.0, self.duration)

    def code(self, seconds: float) -> float:
        """The code to read at. For the time of a key, it never falls just before that key."""
        exact = self.start + seconds * self.rate
        rounded = round(exact, _DECIMALS)
        is_round = abs(rounded - exact) <= FLOAT64_SHARE * (abs(exact) + abs(self.start))
        return (rounded if is_round else exact) + (self.margin or (0 if is_round else _MARGIN))

    def time_code(self, seconds: float, before: bool = False) -> Usd.TimeCode:
        """As `code`. With `before`, for the limit from earlier times."""
        code = self.code(seconds)
        if not before:
            return Usd.TimeCode(code)
        is_exact = not self.margin and code == round(code, _DECIMALS)
        return Usd.TimeCode.PreTime(code if is_exact else code - 2 * (self.margin or _MARGIN))

    def seconds(self, code: float) -> float:
        return (code - self.start) / self.rate


def read_clock(stage: Usd.Stage, animated: bool) -> Clock:
    """The authored range, or where an end is unauthored, the span of all samples and knots."""
    root = stage.GetRootLayer()
    start, end = stage.GetStartTimeCode(), stage.GetEndTimeCode()
    has_start = (root.HasStartTimeCode() or start != 0) and math.isfinite(start)
    has_end = (root.HasEndTimeCode() or end != 0) and math.isfinite(end)
    if not (has_start and has_end):
        roots = (stage.GetPseudoRoot(), *stage.GetPrototypes()) if animated else ()
        codes = [code for prim in roots for code in _key_codes(prim) if math.isfinite(code)]
        if not has_start:
            start = min([*codes, end] if has_end and codes else codes, default=0.0)
        if not has_end:
            end = max([*codes, start])
    rate = _positive(stage.GetTimeCodesPerSecond(), _FALLBACK_RATE)
    frames = stage.GetFramesPerSecond() if root.HasFramesPerSecond() else rate
    margin = max(_MARGIN, FLOAT64_SHARE * max(abs(start), abs(end)))
    is_retimed = animated and _may_retime(stage)
    return Clock(start, end, rate, 1 / _positive(frames, rate), animated, margin * is_retimed)


def _may_retime(stage: Usd.Stage) -> bool:
    """Whether any layer's times may differ from the stage's."""
    layers = stage.GetUsedLayers()
    if not all(offset.IsIdentity() for layer in layers for offset in layer.subLayerOffsets):
        return True
    rate = stage.GetTimeCodesPerSecond()
    if any(layer.timeCodesPerSecond != rate and not layer.empty for layer in layers):
        return True
    for root in (stage.GetPseudoRoot(), *stage.GetPrototypes()):
        for prim in Usd.PrimRange(root, Usd.PrimIsActive):
            if prim.HasAuthoredMetadata("clips"):
                return True
            has_arcs = prim.HasAuthoredReferences() or prim.HasAuthoredPayloads()
            offsets = prim.GetPrimStackWithLayerOffsets() if has_arcs else ()
            if not all(offset.IsIdentity() for _, offset in offsets):
                return True
    return False


def _positive(value: float, fallback: float) -> float:
    return value if math.isfinite(value) and value > 0 else fallback


def may_be_animated(layer: Sdf.Layer) -> bool:
    """False only if it has no time sample or spline. For a saved layer no attribute is visited."""
    if layer.ListAllTimeSamples():
        return True
    path = Path(layer.realPath)
    if layer.dirty or not path.is_file():
        paths: list[Sdf.Path] = []
        layer.Traverse(Sdf.Path.absoluteRootPath, paths.append)
        specs = (layer.GetAttributeAtPath(each) for each in paths if each.IsPrimPropertyPath())
        return any(spec and spec.HasInfo("spline") for spec in specs)
    with path.open("rb") as file:
        head = file.read(10)
        if head.startswith(b"PXR-USDC"):
            return tuple(head[8:10]) >= _FIRST_CRATE_WITH_SPLINES
        return not head.startswith(b"#usda") or b"spline" in file.read()


def may_have_clips(stage: Usd.Stage) -> bool:
    every = Usd.PrimRange.Stage(stage, Usd.TraverseInstanceProxies(Usd.PrimIsActive))
    return any(prim.HasAuthoredMetadata("clips") for prim in every)


def has_keys(prim: Usd.Prim) -> bool:
    """Whether it has clips, or an attribute with a time sample or a spline."""
    return prim.HasAuthoredMetadata("clips") or any(
        each.GetNumTimeSamples() or each.HasSpline() for each in prim.GetAuthoredAttributes()
    )


def _key_codes(root: Usd.Prim) -> Iterator[float]:
    """The first and last key of every attribute at or beneath the prim."""
    for prim in Usd.PrimRange(root, Usd.PrimIsActive):
        for attribute in prim.GetAttributes():
            if attribute.GetResolveInfo().GetSource() == Usd.ResolveInfoSourceSpline:
                codes = sorted(attribute.GetSpline().GetKnots().keys())
            else:
                codes = attribute.GetTimeSamples()
            yield from codes[:1] + codes[-1:]
