"""The requirements that one group of things might be held to. Each is tried before it is kept."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from sceneproof.advisers.groups import Group
from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import union
from sceneproof.geometry.motion.rotations import nearest_rotations
from sceneproof.geometry.motion.steps import embedded
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject

Written = dict[str, Any]

_MOMENTS = (0.0, 0.13, 0.29, 0.41, 0.53, 0.67, 0.83, 1.0)
"""Shares of the animation. Uneven, so that no cycle is always met at the same point."""
_REACH = 0.01
_MOST_SUPPORTS, _MOST_PATHS, _MOST_SAMPLED = 4, 6, 200


class Gauge:
    """Tolerance and rounding to suit a group: 1 mm, less for the tiny, more for the far off."""

    def __init__(self, group: Group) -> None:
        side = float(np.ptp(group.boxes, axis=1).max(axis=1).min())
        wanted = max(min(0.001, side / 20), float(np.abs(group.boxes).max()) * 1e-5, 1e-6)
        self._digits = -math.floor(math.log10(wanted) + 1e-9)
        self.tolerance = 10.0**-self._digits

    def round(self, values: Iterable[float]) -> list[float]:
        return [round(float(value), self._digits + 1) + 0.0 for value in values]

    def check(self, kind: str, select: str, **parameters: Any) -> Written:
        usual = self._digits == 3
        tolerance = {} if usual else {"tolerance": wording.length(self.tolerance)}
        return {"check": kind, "select": select, **parameters, **tolerance}


def placing(group: Group, one_by_one: bool) -> Iterator[Written]:
    """How many there are, how large, and where."""
    gauge, select, boxes = Gauge(group), group.select, group.boxes
    if len(group.members) > 1 or group.members[0].name != select:
        yield {"check": "count", "select": select, "equals": len(group.members)}
    sizes = np.ptp(boxes, axis=1)
    alike = bool(np.ptp(sizes, axis=0).max() < gauge.tolerance / 2)
    if alike:
        yield gauge.check("size", select, size=gauge.round(sizes[0]))
    elif not one_by_one:
        own = np.array([_own_size(member) for member in group.members[:_MOST_SAMPLED]])
        shared = np.ptp(own, axis=0) < gauge.tolerance / 2
        sides = [side if ok else None for side, ok in zip(gauge.round(own[0]), shared, strict=True)]
        if shared.any():
            yield gauge.check("size", select, size=sides, axes="own")
    if not one_by_one:
        yield gauge.check("inside", select, box=[gauge.round(each) for each in union(boxes)], at=0)
        return
    for member, box, size in zip(group.members, boxes, sizes, strict=True):
        if not alike:
            yield gauge.check("size", member.name, size=gauge.round(size))
        yield gauge.check("position", member.name, center=gauge.round(box.mean(axis=0)))


def support(group: Group, others: list[Group], up: int) -> Iterator[Written]:
    """Boxes say what it might rest on. The check decides."""
    sampled = group.boxes[:_MOST_SAMPLED]
    beneath = [o.select for o in others if o is not group and _bears(o.boxes, sampled, up)]
    if 0 < len(beneath) <= _MOST_SUPPORTS:
        target = beneath if beneath[1:] else beneath[0]
        yield {"check": "rests_on", "select": group.select, "target": target}


def motion(group: Group, scene: Scene) -> Iterator[Written]:
    gauge = Gauge(group)
    if not any(part.pose.moves or part.shape.deforms for part in group.parts):
        yield gauge.check("still", group.select)
        return
    if all(len(member.parts) == 1 for member in group.members):
        yield gauge.check("rigid", group.select)
    times = [math.floor(share * scene.clock.duration * 1000) / 1000 for share in _MOMENTS]
    for member in [each for each in group.members if "[" not in each.name][:_MOST_PATHS]:
        boxes = {t: union(boxes_of(parts, t)) for t in times if (parts := member.parts_at(t))}
        points = [{"at": t, "center": gauge.round(box.mean(axis=0))} for t, box in boxes.items()]
        if all(point["center"] == points[0]["center"] for point in points):
            points = [points[len(points) // 2], points[-1]]
        yield gauge.check("path", member.name, points=points)
        # What spins in place keeps its centre, but not its box.
        sizes = {time: box[1] - box[0] for time, box in boxes.items()}
        time = max(sizes, key=lambda time: np.abs(sizes[time] - sizes[0.0]).max())
        if np.abs(sizes[time] - sizes[0.0]).max() > 2 * gauge.tolerance:
            yield gauge.check("size", member.name, size=gauge.round(sizes[time]), at=time)


def _own_size(subject: Subject) -> Floats:
    frame = embedded(nearest_rotations(subject.pose.at(0.0)[:3, :3]).T)
    return np.asarray(np.ptp(union(boxes_of(subject.parts, 0.0, frame)), axis=0))


def _bears(below: Floats, above: Floats, up: int) -> bool:
    low, high = below[:, None, 0], below[:, None, 1]
    feet, plan = above[None, :, 0, up], [axis for axis in range(3) if axis != up]
    under = ((low < above[None, :, 1]) & (high > above[None, :, 0]))[..., plan].all(axis=-1)
    is_sheet = high[..., up] - low[..., up] < _REACH
    starts_lower = low[..., up] < feet + np.where(is_sheet, _REACH, -_REACH / 10)
    return bool((under & starts_lower & (high[..., up] > feet - _REACH)).any())
