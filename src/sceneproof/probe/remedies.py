"""Proposes a requirement that would catch a missed fault. Each is tried on both scenes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
from pydantic import BaseModel

from sceneproof.advisers.candidates import (
    Candidate,
    Gauge,
    Group,
    groups_of,
    motion,
    placing,
    support,
    try_out,
)
from sceneproof.advisers.writing import RequirementIds, flow
from sceneproof.basics.statuses import Status
from sceneproof.checks.context import Context
from sceneproof.geometry.boxes import box_gaps
from sceneproof.probe.detection import SceneChange
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.selection import Subject

_CHECKS_BY_FAULT = {
    "resize": ("size",),
    "stretch": ("size",),
    "shift": ("position", "inside"),
    "turn": ("size", "position", "inside", "faces"),
    "delete": ("count",),
    "lift": ("rests_on", "position", "inside"),
    "sink": ("rests_on", "position", "inside"),
    "detach": ("position", "path", "size"),
    "retime": ("path", "size", "position", "count"),
    "rebind": ("material",),
}
"""For each kind of fault, the checks that describe it, the most direct first."""
_MAX_FACING_TARGETS = 2


class Remedy(BaseModel):
    """A requirement that the delivered scene passes and the faulty one fails."""

    requirement: dict[str, Any]
    needs_baseline: bool
    """It compares with the scene as delivered, which `--baseline` must then name."""


class RemedyFinder:
    """`taken` are the ids that the contract already uses."""

    def __init__(self, original: Context, taken: Iterable[str]) -> None:
        self._original = Context(original.scene, original.scene)
        self._groups, self._ids = groups_of(original), RequirementIds()
        self._is_met: dict[str, bool] = {}
        self._remedies: dict[str, Remedy] = {}
        for name in taken:
            self._ids.new(name)

    def find(
        self, kind: str, subject: Subject, group: Group, change: SceneChange, faulty: Context
    ) -> Remedy | None:
        against_original = Context(faulty.scene, self._original.scene)
        for written in self._candidates(kind, subject, group, change):
            key = flow(written)
            if key not in self._is_met:
                self._is_met[key] = _gives(Status.PASS, written, self._original)
            if self._is_met[key] and _gives(Status.FAIL, written, against_original):
                if key not in self._remedies:
                    self._remedies[key] = self._named(written)
                return self._remedies[key]
        return None

    def _named(self, written: Candidate) -> Remedy:
        steps = written["select"].replace("[0-9]", "").split("/")
        name = self._ids.new(*(steps[2:] or steps)[-2:], written["check"])
        needs_baseline = written["check"] == "unchanged"
        return Remedy(requirement={"id": name, **written}, needs_baseline=needs_baseline)

    def _candidates(
        self, kind: str, subject: Subject, group: Group, change: SceneChange
    ) -> Iterator[Candidate]:
        """For each check, a requirement on the whole group comes before one on the subject."""
        path, alone = subject.path.partition("[")[0], Group(subject.path, [subject])
        found: list[Candidate] = []
        if subject in group.members and (group.members[1:] or path != subject.path):
            found += chain(placing(group, False), self._support(group))
        if path == subject.path:
            found += chain(placing(alone, True), self._support(alone), self._facing(alone))
            found += motion(alone, self._original.scene) if change.time else ()
            found += self._material(subject, change)
            found.append({"check": "count", "select": path, "equals": 1})
            found += _for_part(alone, change)
        for check in _CHECKS_BY_FAULT[kind]:
            yield from (written for written in found if written["check"] == check)
        yield Gauge(alone).check("unchanged", path, **({"at": change.time} if change.time else {}))

    def _support(self, group: Group) -> Iterator[Candidate]:
        return support(group, self._others(group), self._original.scene.up)

    def _others(self, group: Group) -> list[Group]:
        mine = set(group.parts)
        return [each for each in self._groups if mine.isdisjoint(each.parts)]

    def _facing(self, alone: Group) -> Iterator[Candidate]:
        others = self._others(alone)
        others.sort(key=lambda other: float(np.min(box_gaps(other.boxes, alone.boxes[0]))))
        for other in others[:_MAX_FACING_TARGETS]:
            faces = {"check": "faces", "select": alone.select, "target": other.select}
            yield from (faces | {"front": front} for front in ("-y", "+y", "+x", "-x", "+z", "-z"))

    def _material(self, subject: Subject, change: SceneChange) -> Iterator[Candidate]:
        materials = self._original.materials(self._original.scene)
        bound = [str(each.GetPath()) for each, _ in materials.of(change.part.prim, 1) if each]
        for select in dict.fromkeys((subject.path, change.part.path)):
            yield from ({"check": "material", "select": select, "material": it} for it in bound)


def _gives(status: Status, written: Candidate, context: Context) -> bool:
    row = try_out(written, context)
    return row is not None and row.status is status


def _for_part(alone: Group, change: SceneChange) -> Iterator[Candidate]:
    """Requirements on the gprim, and at the time, where the fault shows most."""
    part, gauge, when = change.part, Gauge(alone), {"at": change.time} if change.time else {}
    if part.instance:
        return
    shown = part.shown.at(change.time)
    yield {"check": "count", "select": part.path, "equals": int(shown), **when}
    if shown:
        box = boxes_of([part], change.time)[0]
        yield gauge.check("position", part.path, center=gauge.round(box.mean(axis=0)), **when)
        yield gauge.check("size", part.path, size=gauge.round(box[1] - box[0]), **when)
