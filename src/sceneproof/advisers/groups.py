"""Groups a scene's objects into series with like names, such as /World/Chair_*."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sceneproof.basics.errors import InputError
from sceneproof.checks.context import Context
from sceneproof.checks.suspects.objects import objects_of
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import union
from sceneproof.geometry.motion.timeline import Span
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject

START = Span(0.0, 0.0)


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
