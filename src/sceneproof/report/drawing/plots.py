"""A measurement through time, against its limit."""

import math
from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.outcome import Curve
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import ROUNDOFF
from sceneproof.render.overlays import round_step
from sceneproof.report import text
from sceneproof.report.exhibits import Plot, Tick

Samples = dict[float, float | None]
_FEWEST = 16
_MOST_KEYS = 64
_HALVINGS = 7
_LINE_HEIGHT = 14
"""Percent of a plot's height."""


def sample(curve: Curve, moment: float | None, keys: Floats, go_on: Callable[[], bool]) -> Samples:
    """The most informative times come first, so that a costly curve can be cut short."""
    samples: Samples = {}
    for time in _times(curve.interval, moment, keys):
        if len(samples) >= _FEWEST and not go_on():
            break
        if time not in samples:
            value = curve.at(time)
            samples[time] = float(value) if value is not None and math.isfinite(value) else None
    return dict(sorted(samples.items()))


def plot(curve: Curve, samples: Samples, moment: float | None) -> Plot | None:
    """None where nothing was measured."""
    values = [value for value in samples.values() if value is not None]
    start, end = curve.interval
    if not values or end <= start:
        return None
    bounds = (("at least", curve.min), ("at most", curve.max))
    limits = {words: limit for words, limit in bounds if limit is not None}
    moment = None if moment is None else min(max(moment, start), end)
    at_worst = None if moment is None else samples.get(moment)
    dips = at_worst is not None and at_worst - min(values) < max(values) - at_worst
    low, high = _range([*values, *limits.values()], dips)

    def across(time: float) -> float:
        return round(100 * (time - start) / (end - start), 3)

    def down(value: float) -> float:
        return round(100 * (high - value) / (high - low), 3)

    path, command = [], "M"
    for time, value in samples.items():
        if value is not None:  # The `h0` makes a lone sample a dot.
            path.append(f"{command}{across(time)} {down(value)}{'h0' if command == 'M' else ''}")
        command = "M" if value is None else "L"
    worst = None
    if moment is not None and at_worst is not None:
        words = f"{text.quantity(at_worst, curve.unit)} at {wording.seconds(moment)}"
        worst = across(moment), down(at_worst), words
    factor, unit = (1000, "mm") if curve.unit == "m" and max(high, -low) < 1 else (1, curve.unit)
    return Plot(
        title=f"{curve.label[:1].upper()}{curve.label[1:]}{f' ({unit})' if unit else ''}",
        interval=curve.interval,
        samples=len(samples),
        path="".join(path),
        times=[(across(time), wording.seconds(time)) for time in _ticks(start, end, 6)],
        values=[(down(each), wording.number(each * factor, 6)) for each in _ticks(low, high, 5)],
        limits=_limit_ticks(limits, curve.unit, down),
        forbidden=[
            (0.0, down(limit)) if words == "at most" else (down(limit), 100 - down(limit))
            for words, limit in limits.items()
        ],
        worst=worst,
        dips=dips,
    )


def _limit_ticks(limits: dict[str, float], unit: str, down: Callable[[float], float]) -> list[Tick]:
    """Two limits too close for a label each share one."""
    amounts = [text.quantity(float(limit), unit) for limit in limits.values()]
    places = [down(limit) for limit in limits.values()]
    labels = [f"{words} {amount}" for words, amount in zip(limits, amounts, strict=True)]
    if places[1:] and places[0] - places[1] < _LINE_HEIGHT:
        labels = ["", f"wanted {' to '.join(dict.fromkeys(amounts))}"]
    return list(zip(places, labels, strict=True))


def _times(interval: tuple[float, float], moment: float | None, keys: Floats) -> Iterator[float]:
    start, end = interval
    steps = 2**_HALVINGS

    def around(*shares: float) -> list[float]:
        if moment is None:
            return []
        return [moment + side * share * (end - start) for share in shares for side in (-1, 1)]

    def halving(level: int) -> Floats:
        # A little out of step, or a cycle that divides the interval would look like a constant.
        odd = np.arange(1, 2**level, 2) * steps // 2**level
        return np.asarray(start + (end - start) * (odd + 0.3 * np.sin(odd * 2.4)) / steps)

    keys = keys[(keys > start) & (keys < end)]
    times = chain(
        around(0),
        interval,
        around(1e-3, 1e-2),
        *(halving(level) for level in range(1, 5)),
        around(1e-5, 1e-4, 3e-3, 6e-3, 2e-2),
        keys if len(keys) <= _MOST_KEYS else (),
        *(halving(level) for level in range(5, _HALVINGS + 1)),
    )
    return (min(max(float(time), start), end) for time in times)


def _range(values: list[float], dips: bool) -> tuple[float, float]:
    """With room for labels, and from 0 unless that would flatten the curve."""
    low, high = min(values), max(values)
    if 0 < low < high / 2:
        low = 0.0
    spread = high - low or abs(high) or 1.0
    return low - (0.25 if dips else 0.1) * spread, high + 0.2 * spread


def _ticks(low: float, high: float, most: int) -> list[float]:
    step = round_step((high - low) / most)
    first, last = math.ceil(low / step - ROUNDOFF), math.floor(high / step + ROUNDOFF)
    return [count * step for count in range(first, last + 1)]
