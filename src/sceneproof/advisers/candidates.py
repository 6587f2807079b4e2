"""Candidate requirements, read off a scene's groups of objects, such as /World/Chair_*."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pxr import Usd

from sceneproof.acceptance.result import Requirement
from sceneproof.acceptance.runner import run_clause
from sceneproof.advisers.writing import read_back
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.checks.context import Context
from sceneproof.checks.objects import objects_of
from sceneproof.checks.parameters import MILLIMETRE
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import union
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import ROUNDOFF, SLACK
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of, form_of, matrices_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject
from sceneproof.scene.shading.base_color import Constant
from sceneproof.scene.shapes import PolygonMesh, Surface

START = Span(0.0, 0.0)
Candidate = dict[str, Any]
_MOMENTS = (0.0, 0.13, 0.29, 0.41, 0.53, 0.67, 0.83, 1.0)
"""Shares of the animation. Uneven, so that no cycle is always met at the same point."""
_REACH = 0.01
"""Metres within which one box may rest on another."""
_FAR_SHARE = 1e-5
"""The least tolerance, as a share of how far float32 points lie from their own origin."""
_MOST_SUPPORTS, _MOST_PATHS, _MOST_SAMPLED = 4, 6, 200


@dataclass(frozen=True, eq=False)
class Group:
    select: str
    members: list[Subject]

    @property
    def parts(self) -> list[Part]:
        return [part for member in self.members for part in member.parts]

    @cached_property
    def boxes(self) -> Floats:
        """One for each member, at time 0."""
        boxes = boxes_of(self.parts, 0.0)
        ends = np.cumsum([len(member.parts) for member in self.members])
        return np.array([union(each) for each in np.split(boxes, ends[:-1])])


def require_measurable(scene: Scene, complaint: str, verb: str) -> None:
    """The error gives the first fault of the scene's files, or else asks to `verb` another."""
    if scene.bounds is None:
        causes = (f": {each.subject} {each.message}." for each in scene.bundle.problems)
        raise InputError(complaint + next(causes, f". {verb} a scene that does."))


def groups_of(context: Context) -> list[Group]:
    """The groups of all objects that can be measured at time 0."""
    found = objects_of(context.scene)
    return grouped((each.path for each in (*found.objects, *found.rest) if each.parts), context)


def grouped(names: Iterable[str], context: Context) -> list[Group]:
    groups = []
    for select in selections(names, context):
        subjects = context.select(context.scene, select, START, False).subjects
        if members := [each for each in subjects if each.parts]:
            groups.append(Group(select, members))
    return groups


def selections(names: Iterable[str], context: Context) -> list[str]:
    """A few expressions that select exactly those prims. An instance stands for its instancer."""
    series: dict[str, dict[str, None]] = {}
    for name in names:
        path = name.partition("[")[0]
        series.setdefault(re.sub(r"\d+", "*", path), {})[path] = None
    found: list[str] = []
    for pattern, paths in series.items():
        tried = (pattern, pattern.replace("*", "[0-9]*")) if len(paths) > 1 else ()
        exact = next((each for each in tried if _matched(each, context) == set(paths)), None)
        found += [exact] if exact else paths
    return found


def _matched(pattern: str, context: Context) -> set[str]:
    subjects = context.select(context.scene, pattern, START, False).subjects
    return {each.path.partition("[")[0] for each in subjects}


class Gauge:
    """Tolerance and rounding to suit a group: 1 mm, or less if tiny, or more if coarse."""

    def __init__(self, group: Group) -> None:
        side = float(np.ptp(group.boxes, axis=1).max(axis=1).min())
        parts = group.parts
        reach = float(np.abs(boxes_of(parts, 0.0) - matrices_of(parts, 0.0)[:, 3:, :3]).max())
        wanted = max(min(max(MILLIMETRE, reach * _FAR_SHARE), side / 20), SLACK)
        self._digits = -math.floor(math.log10(wanted) + ROUNDOFF)
        self.tolerance = 10.0**-self._digits

    def round(self, values: Iterable[float]) -> list[float]:
        return [round(float(value), self._digits + 1) + 0.0 for value in values]

    def check(self, kind: str, select: str, **parameters: Any) -> Candidate:
        usual = self._digits == 3
        tolerance = {} if usual else {"tolerance": wording.length(self.tolerance)}
        return {"check": kind, "select": select, **parameters, **tolerance}


def try_out(written: Candidate, context: Context) -> Requirement | None:
    """The candidate's row, or None if no contract could hold it, as with too large a size."""
    try:
        return run_clause(read_back({"id": "trial", **written}).clauses[0], context)
    except InputError:
        return None


def placing(group: Group, one_by_one: bool) -> Iterator[Candidate]:
    """How many there are, how large, and where."""
    gauge, select, boxes = Gauge(group), group.select, group.boxes
    if len(group.members) > 1 or group.members[0].path != select:
        yield {"check": "count", "select": select, "equals": len(group.members)}
    sizes = np.ptp(boxes, axis=1)
    alike = bool(np.ptp(sizes, axis=0).max() < gauge.tolerance / 2)
    if alike:
        yield gauge.check("size", select, size=gauge.round(sizes[0]))
    elif not one_by_one:
        own = np.array(
            [np.ptp(member.box("own"), axis=0) for member in group.members[:_MOST_SAMPLED]]
        )
        shared = np.ptp(own, axis=0) < gauge.tolerance / 2
        sides = [side if ok else None for side, ok in zip(gauge.round(own[0]), shared, strict=True)]
        if shared.any():
            yield gauge.check("size", select, size=sides, axes="own")
    if not one_by_one:
        yield gauge.check("inside", select, box=[gauge.round(each) for each in union(boxes)], at=0)
        return
    for member, box, size in zip(group.members, boxes, sizes, strict=True):
        if not alike:
            yield gauge.check("size", member.path, size=gauge.round(size))
        yield gauge.check("position", member.path, center=gauge.round(box.mean(axis=0)))


def support(group: Group, others: list[Group], up: int) -> Iterator[Candidate]:
    """A `rests_on` for the groups whose boxes lie beneath this one's."""
    sampled = group.boxes[:_MOST_SAMPLED]
    beneath = [o.select for o in others if o is not group and _may_support(o.boxes, sampled, up)]
    if 0 < len(beneath) <= _MOST_SUPPORTS:
        target = beneath if beneath[1:] else beneath[0]
        yield {"check": "rests_on", "select": group.select, "target": target}


def motion(group: Group, scene: Scene) -> Iterator[Candidate]:
    gauge = Gauge(group)
    if not any(part.pose.moves or part.shape.deforms for part in group.parts):
        yield gauge.check("still", group.select)
        return
    if all(len(member.parts) == 1 for member in group.members):
        yield gauge.check("rigid", group.select)
    times = [math.floor(share * scene.clock.duration * 1000) / 1000 for share in _MOMENTS]
    for member in [each for each in group.members if "[" not in each.path][:_MOST_PATHS]:
        boxes = {t: union(boxes_of(parts, t)) for t in times if (parts := member.parts_at(t))}
        points = [{"at": t, "center": gauge.round(box.mean(axis=0))} for t, box in boxes.items()]
        if all(point["center"] == points[0]["center"] for point in points):
            points = [points[len(points) // 2], points[-1]]
        yield gauge.check("path", member.path, points=points)
        # What spins in place keeps its centre, but not its box.
        sizes = {time: box[1] - box[0] for time, box in boxes.items()}
        time = max(sizes, key=lambda time: np.abs(sizes[time] - sizes[0.0]).max())
        if np.abs(sizes[time] - sizes[0.0]).max() > 2 * gauge.tolerance:
            yield gauge.check("size", member.path, size=gauge.round(sizes[time]), at=time)


def _may_support(below: Floats, above: Floats, up: int) -> bool:
    low, high = below[:, None, 0], below[:, None, 1]
    feet, plan = above[None, :, 0, up], [axis for axis in range(3) if axis != up]
    under = ((low < above[None, :, 1]) & (high > above[None, :, 0]))[..., plan].all(axis=-1)
    is_sheet = high[..., up] - low[..., up] < _REACH
    starts_lower = low[..., up] < feet + np.where(is_sheet, _REACH, -_REACH / 10)
    return bool((under & starts_lower & (high[..., up] > feet - _REACH)).any())


def materials_used(context: Context) -> Iterator[tuple[str, Candidate]]:
    """For each material, most used first: its name, and a requirement on the prims bound to it."""
    scene = context.scene
    materials = context.materials(scene)
    parts = {part.path: part for part in scene.visible_parts if isinstance(part.shape, Surface)}
    materials.prepare(part.prim for part in parts.values())
    bound_to: dict[tuple[str, object], list[str]] = {}
    for path, part in parts.items():
        form = form_of(part, 0.0).cage
        faces = form.faces.total if isinstance(form, PolygonMesh) else 1
        bound = [material for material, _ in materials.of(part.prim, faces)]
        if len(bound) == 1 and bound[0]:
            bound_to.setdefault(_material_key(bound[0], context), []).append(path)
        elif bound and all(bound):
            bound_to.setdefault(("", None), []).append(path)
    for (material, color), paths in sorted(bound_to.items(), key=lambda item: -len(item[1])):
        select = selections(_common_ancestors(paths, list(parts)), context)
        written: Candidate = {"check": "material", "select": select if select[1:] else select[0]}
        written |= {"material": material} if material.startswith("/") else {}
        written |= {"color": color} if color else {}
        yield material.rpartition("/")[2] or "mixed", written


def _material_key(material: Usd.Prim, context: Context) -> tuple[str, object]:
    """Each instance has a material path of its own, so those go by name and colour."""
    base = context.materials(context.scene).base_color(material)
    color = tuple(round(float(c), 3) for c in base.color) if isinstance(base, Constant) else ()
    name = material.GetName() if material.IsInstanceProxy() else material.GetPath().pathString
    return name, color if all(0 <= channel <= 1 for channel in color) else ()


def _common_ancestors(paths: list[str], every: list[str]) -> list[str]:
    """The highest prims that hold those gprims and no others."""
    mixed, mine = set[str](), set(paths)
    for path in every:
        while path not in mine and (path := path.rpartition("/")[0]) and path not in mixed:
            mixed.add(path)
    found: dict[str, None] = {}
    for path in paths:
        while (parent := path.rpartition("/")[0]).count("/") > 1 and parent not in mixed:
            path = parent
        found[path] = None
    return list(found)
