"""Meshes that change size as they move, as an arm does that is keyed only at its ends."""

from __future__ import annotations

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.outcome import Measurement, Outcome, failed
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.fit import fitted_rotations
from sceneproof.geometry.motion.pose import Chain
from sceneproof.geometry.motion.timeline import Span, grid, interval_at, merge
from sceneproof.geometry.tolerances import ROUNDOFF, SLACK
from sceneproof.scene.layout import Part
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Surface

_MOST_CHANGE = 0.02
_THIN = 0.05
"""Of the longest side. A sheet that bends or a cable that sags has not changed its size."""
_MOST_MOMENTS = 2000
_MOST_PLACES = 20_000_000


def check_stretch(scene: Scene) -> Outcome:
    """Reports an unskinned mesh that has a side whose length changes by over 2%.

    It is sampled at the keys and halfway between them. Scaling to nothing, the thin side of a sheet
    that ripples, and meshes whose faces change are not reported.
    """
    span, seen, inspected = scene.clock.whole, [], 0
    frames: dict[Chain, tuple[Floats, Floats]] = {}
    for part in scene.layout.parts if not span.is_moment else ():
        shape, chain = part.shape, part.pose.chain
        if not (part.changes and isinstance(shape, Surface) and part.shown.ever(span)):
            continue
        if shape.skinned or len(shape.breaks):
            continue
        inspected += 1
        if len(shape.keys):
            times, sides = _deformed_sides(part, shape, span)
        elif chain.rigid_tail < len(chain.steps):
            if chain not in frames:
                times = _moments(chain.keys, span, _MOST_MOMENTS)
                frames[chain] = times, chain.matrices(times)[:, :3, :3]
            times, linear = frames[chain]
            box = shape.at(0.0).box
            sides = lengths(part.pose.matrix[:3, :3] @ linear) * (box[1] - box[0])
        else:
            continue
        # Scaling to nothing is how many tools hide a thing, and it grows back the same way.
        shown = part.shown.states[interval_at(part.shown.keys, times)] & sides.any(axis=1)
        deforms = bool(len(shape.keys))
        if shown.any() and (found := _change(part, times[shown], sides[shown], deforms)):
            seen.append(found)
    return Outcome(seen, inspected, interval=(span.start, span.end))


def _moments(keys: Floats, span: Span, most: int) -> Floats:
    """The keys and the times halfway between them, where a blend of two poses is at its worst."""
    cuts = grid(keys, span.start, span.end)
    times = np.sort(np.concatenate((cuts, (cuts[:-1] + cuts[1:]) / 2)))
    return times[:: len(times) // most * 2 + 1]


def _deformed_sides(part: Part, shape: Surface, span: Span) -> tuple[Floats, Floats]:
    """Its sides along its main axes, with its best rigid move taken out."""
    count = len(shape.points_at(span.start))
    times = _moments(merge((shape.keys, part.pose.chain.keys)), span, max(8, _MOST_PLACES // count))
    rest, axes, sides = None, np.eye(3), np.zeros((len(times), 3))
    for index, time in enumerate(times.tolist()):
        if not part.shown.at(time):
            continue
        points = transform(shape.points_at(time), part.pose.at(time))
        if rest is None:
            rest, axes = points, np.linalg.eigh(np.cov(points.T) if len(points) > 1 else axes)[1]
        turn = fitted_rotations(rest, points[None])[0] if len(points) == len(rest) else np.eye(3)
        sides[index] = np.ptp(points @ turn.T @ axes, axis=0)
    return times, sides


def _change(part: Part, times: Floats, sides: Floats, deforms: bool) -> Measurement | None:
    least, greatest = sides.min(axis=0), sides.max(axis=0)
    counts = sides[0] > (_THIN if deforms else ROUNDOFF) * sides[0].max()
    shares = np.where(counts, (greatest - least) / np.where(counts, sides[0], 1), 0)
    axis = int(np.where(shares > _MOST_CHANGE, greatest - least, -1).argmax())
    if shares[axis] <= _MOST_CHANGE + SLACK:
        return None
    index = int(np.abs(sides[:, axis] - sides[0, axis]).argmax())
    was, now, time = sides[0, axis], sides[index, axis], float(times[index])
    share = wording.number(100 * abs(now / was - 1), 3)
    message = (
        f"{'shortens' if now < was else 'lengthens'} by {share}%: "
        f"a side is {wording.length(was)} at {wording.seconds(times[0])} and "
        f"{wording.length(now)} at {wording.seconds(time)}"
    )
    assert isinstance(part.shape, Surface)
    middle = transform(part.shape.at(time).box, part.pose.at(time)).mean(axis=0)
    change = float(greatest[axis] - least[axis])
    return failed(part.name, "stretches", message, measured=change, time=time, place=middle)
