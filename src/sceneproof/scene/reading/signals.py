"""An attribute's value through time, from samples, clips, a spline or authored velocities."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, compress, pairwise
from typing import Any

import numpy as np
from pxr import Gf, Usd, Vt

from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.geometry.motion.timeline import NO_KEYS, interval_at, merge
from sceneproof.geometry.tolerances import FLOAT32_SHARE, INSTANT, TIME_ROUNDING
from sceneproof.scene.clock import Clock

_SHORT_ARRAY = 1000
_PROBES = 16
"""Even steps through a spline's segment from which its curvature is first judged."""
_SPLINE_PRECISION = 1e-6
_VALUE_ROUNDING = {"double": 1e-15, "float": 1.2e-7, "half": 1e-3}
"""As a share of a spline's value, by its type."""
_SAFE_STEP = 1e-8
"""Time codes. A little over `Usd.TimeCode.SafeStep`."""
_NEARLY_UNIT = 2e-3
"""The rounding of a quaternion in half precision."""
_QUATERNIONS = (Gf.Quatd, Gf.Quatf, Gf.Quath)


class Signal:
    """Between two keys the value is held or runs evenly; at a key it may jump.

    A spline is cut into straight pieces that lie within `precision` of it, in its own units.
    """

    def __init__(
        self, attribute: Usd.Attribute, clock: Clock, precision: float = _SPLINE_PRECISION
    ) -> None:
        self.attribute, self._clock, self._precision = attribute, clock, precision
        # Without its stage an attribute expires, and would read as unauthored.
        self._stage: Any = attribute.GetStage() if attribute else None
        self._jump_starts: dict[float, float] = {}
        """For a key that is written as two samples, the code of the earlier one."""

    @cached_property
    def _codes(self) -> list[float]:
        if not self.attribute or not self.attribute.ValueMightBeTimeVarying():
            return []
        authored = self.attribute.GetTimeSamples()
        if not authored and self.attribute.HasSpline():
            authored = self._spline_codes()
        elif self.attribute.GetResolveInfo().GetSource() == Usd.ResolveInfoSourceValueClips:
            authored = sorted({*authored, *self._unlisted_codes(authored)})
        codes: list[float] = []
        for code in filter(math.isfinite, authored):
            # USD writes a jump as two samples a tiny step apart. They are one key here.
            if codes and code - codes[-1] <= max(_SAFE_STEP, 2 * INSTANT * self._clock.rate):
                self._jump_starts[code] = codes.pop()
            codes.append(code)
        return codes

    @cached_property
    def keys(self) -> Floats:
        """Seconds. Empty for a value that never changes."""
        return np.array(list(map(self._clock.seconds, self._codes))) if self._codes else NO_KEYS

    def at(self, time: float, before: bool = False) -> Any:
        """The value as USD resolves it, or None. With `before`, its limit from earlier times."""
        if not self.attribute:
            return None
        passed = int(interval_at(self.keys, time)) if self._codes else 0
        if not passed or abs(self.keys[passed - 1] - time) > INSTANT:
            return self.attribute.Get(self._clock.code(time))
        key = passed - 1
        return (
            self._left_limit(key)
            if before
            else _at_key(self.attribute, self._codes[key], self._clock)
        )

    def values(self) -> Iterator[Any]:
        """The value at each key, or the only one."""
        return map(self.at, self.keys.tolist() or [0.0])

    def held(self, time: float) -> Any:
        """The value at the last key that has passed, with no interpolation."""
        passed = int(interval_at(self.keys, time))
        return self.at(float(self.keys[passed - 1]) if passed else time)

    def curve(self, convert: Callable[[Any], Floats]) -> tuple[Floats, Floats, Floats]:
        """Keys, and the converted values at each and just before it. There is at least one key."""
        if not self._codes:
            value = convert(self.at(0.0))[None]
            return np.zeros(1), value, value
        values = [_at_key(self.attribute, code, self._clock) for code in self._codes]
        leaving = np.array([convert(value) for value in values])
        sampled = self.attribute.GetResolveInfo().GetSource() == Usd.ResolveInfoSourceTimeSamples
        sampled &= self._stage.GetInterpolationType() == Usd.InterpolationTypeLinear
        if sampled and not self._jump_starts and all(value is not None for value in values):
            return self.keys, leaving, leaving
        arriving = [convert(self._left_limit(index)) for index in range(len(values))]
        return self.keys, leaving, np.array(arriving)

    def _left_limit(self, index: int) -> Any:
        code, get, margin = self._codes[index], self.attribute.Get, self._clock.margin
        if code in self._jump_starts:
            return get(self._jump_starts[code] - margin)
        value = get(Usd.TimeCode.PreTime(code - margin))
        if index == 0:
            return value
        earlier = get(self._codes[index - 1] + margin)
        # USD holds an array when the next has another length.
        is_held = earlier is None or value is None or array_length(earlier) != array_length(value)
        return earlier if is_held else value

    def _unlisted_codes(self, listed: list[float]) -> Iterator[float]:
        """Across a clip with no value, USD may switch to other samples at a time it never lists."""
        bracket = self.attribute.GetBracketingTimeSamples
        for start, end in pairwise(listed):
            low, high = start + _SAFE_STEP, end - _SAFE_STEP
            if low < high and (first := bracket(low)) != bracket(high):
                while high - low > _SAFE_STEP / 2 and low < (middle := (low + high) / 2) < high:
                    low, high = (middle, high) if bracket(middle) == first else (low, middle)
                yield from (low, high)

    def _spline_codes(self) -> list[float]:
        spline, clock = self.attribute.GetSpline(), self._clock
        knots = sorted(spline.GetKnots().keys())
        if not knots:
            return []
        first, last = min(knots[0], clock.start), max(knots[-1], clock.end)
        baked = spline.GetKnotsWithLoopsBaked(Gf.Interval(first, last)).keys()
        bounds = sorted({first, last, *(code for code in baked if first < code < last)})
        shortest = TIME_ROUNDING * clock.rate  # Even at a vertical tangent.
        codes: list[float] = []
        for start, end in pairwise(bounds):
            codes += _flattened(spline, start, end, self._precision, shortest)
        return [*codes, last]


def _at_key(attribute: Usd.Attribute, code: float, clock: Clock) -> Any:
    """The value from that key on, and exactly the authored one where USD can find it."""
    if clock.margin and (attribute.GetBracketingTimeSamples(code) or ())[:1] != (code,):
        code += clock.margin
    return attribute.Get(code)


def _flattened(
    spline: Any, start: float, end: float, precision: float, shortest: float
) -> list[float]:
    """Codes from `start` up to `end` between which the segment is straight within `precision`."""
    final = spline.EvalPreValue(end)
    if final is None or spline.Eval(start) is None:
        return [start]
    codes = np.linspace(start, end, _PROBES + 1)
    values = np.array([*map(spline.Eval, codes[:-1].tolist()), final], np.float64)
    # Values stored as floats are rounded, and no cut can make them straighter than that.
    rounding = _VALUE_ROUNDING.get(spline.GetValueTypeName(), _VALUE_ROUNDING["float"])
    allowed = max(precision, 2 * rounding * float(np.abs(values).max()))
    if not np.abs(values - np.linspace(values[0], values[-1], len(values))).max() > allowed / 2:
        return [start]
    rough = np.arange(_PROBES)
    while len(rough):
        middles = (codes[rough] + codes[rough + 1]) / 2
        found = np.array(list(map(spline.Eval, middles.tolist())), np.float64)
        # Halving a piece quarters its sag, so the halves of these are straight enough.
        sagging = np.abs(found - (values[rough] + values[rough + 1]) / 2) > 2 * allowed
        sagging[1:] |= sagging[:-1].copy()  # an S-bend has no sag at its middle
        sagging &= codes[rough + 1] - codes[rough] > 2 * shortest
        codes, values = np.insert(codes, rough + 1, middles), np.insert(values, rough + 1, found)
        halves = (rough + np.arange(len(rough)))[sagging]
        rough = np.stack((halves, halves + 1), axis=1).ravel()
    return list(codes[:-1].tolist())


class Extrapolation:
    """Authored velocities, which replace interpolation where sampled at the values' own times.

    A value runs on from its last sample, and jumps at the next by whatever it has missed it by.
    """

    def __init__(self, prim: Usd.Prim, clock: Clock, values: str, *rates: str) -> None:
        """`rates` names the first derivative, and perhaps the second."""
        self._clock, self._values = clock, prim.GetAttribute(values)
        self._rates = [prim.GetAttribute(name) for name in rates]
        self.keys = NO_KEYS
        """Empty where no rate can apply. The range's ends are keys, since motion goes on there."""
        if self._rates[0].GetNumTimeSamples() and self._values.GetNumTimeSamples():
            codes = [each.GetTimeSamples() for each in (self._values, *self._rates)]
            times = [(np.array(each) - clock.start) / clock.rate for each in codes]
            self.keys = merge((*times, np.array([0.0, clock.duration])))

    def state(self, time: float, width: int = 3) -> tuple[float, Floats, list[Floats]] | None:
        """For the piece that starts at `time`: its sample's age in seconds, values and rates."""
        if not len(self.keys):
            return None
        probe = self._clock.code(time + 10 * INSTANT)
        bracket = self._values.GetBracketingTimeSamples(probe)
        values = rows(_at_key(self._values, bracket[0], self._clock), width)
        if values is None or not len(values):
            return None
        rates = []
        for attribute in self._rates:
            aligned = attribute.GetBracketingTimeSamples(probe) == bracket
            rate = rows(_at_key(attribute, bracket[0], self._clock), 3) if aligned else None
            if rate is None or len(rate) != len(values):
                break
            rates.append(rate)
        return (time - self._clock.seconds(bracket[0]), values, rates) if rates else None

    def segment(self, start: float, end: float) -> tuple[Floats, Floats, Floats] | None:
        """Positions at both ends of a piece that spans no key, and their acceleration."""
        if (state := self.state(start)) is None:
            return None
        age, positions, (velocity, *rest) = state
        acceleration = rest[0] if rest else np.zeros_like(velocity)
        first, last = (
            positions + t * (velocity + t / 2 * acceleration) for t in (age, age + end - start)
        )
        # Velocities that miss the next sample only by rounding make no jump.
        next_sample = rows(self._values.Get(self._clock.code(end)), 3)
        if end > start and next_sample is not None and next_sample.shape == last.shape:
            near = np.abs(last - next_sample) <= FLOAT32_SHARE * np.abs((first, next_sample)).max()
            last = np.where(near, next_sample, last)
        return first, last, acceleration


def distorts(quaternions: Floats) -> Flags:
    """Whether an instancer or a skeleton would scale by each (..., 4): USD normalises none."""
    off = np.abs(np.linalg.norm(quaternions, axis=-1) - 1) > _NEARLY_UNIT
    return np.asarray(off & quaternions[..., :3].any(axis=-1))


def array_length(value: Any) -> int | None:
    """None for a value that is no array."""
    return len(value) if type(value).__name__.endswith("Array") else None


def numbers(value: Any, fallback: Floats) -> Floats:
    """A scalar, vector, matrix or quaternion (x, y, z, w) in the shape of `fallback`."""
    if isinstance(value, _QUATERNIONS):
        value = (*value.GetImaginary(), value.GetReal())
    if value is None:
        return fallback
    try:
        return np.array(value, np.float64).reshape(fallback.shape)
    except (TypeError, ValueError):
        return fallback


def rows(value: Any, width: int) -> Floats | None:
    """An array of vectors or quaternions as (n, width), or None if it is anything else."""
    if value is None:
        return None
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        return None
    if array.size == 0:
        return np.empty((0, width))
    if array.ndim != 2 or array.shape[1] != width or array.dtype.kind not in "fi":
        return None
    return array.astype(np.float64)


def integers(value: Any) -> Ints | None:
    """An array of integers, empty for no value. None if it is anything else."""
    array = np.asarray(() if value is None else value)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        return None
    return array.astype(np.int64)


def finite_rows(values: Sequence[Any]) -> list[Floats | None]:
    """`rows` for many short arrays of finite 3D floats at once. None where `rows` is needed."""
    counts = [
        len(value) if type(value) is Vt.Vec3fArray and len(value) <= _SHORT_ARRAY else 0
        for value in values
    ]
    joined = np.frombuffer(b"".join(compress(values, counts)), np.float32).reshape(-1, 3)
    if not np.isfinite(joined).all():
        return [None] * len(values)
    whole, ends = joined.astype(np.float64), accumulate(counts)
    return [whole[end - n : end] if n else None for n, end in zip(counts, ends, strict=True)]
