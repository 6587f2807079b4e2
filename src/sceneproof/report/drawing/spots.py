"""Where and when a finding is in the scene, and what it is about."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

import numpy as np

from sceneproof.acceptance.result import Finding, Requirement
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_gaps, box_of, union
from sceneproof.geometry.motion.timeline import NO_KEYS, merge
from sceneproof.render.camera import Camera, Size
from sceneproof.render.objects import short_names
from sceneproof.render.views import in_stage_axes
from sceneproof.report import text
from sceneproof.report.drawing import marks
from sceneproof.report.drawing.marks import Color, Mark
from sceneproof.report.drawing.site import SurfaceIndex
from sceneproof.scene.layout import Part
from sceneproof.scene.shapes import Surface

SIZE: Size = (960, 600)
_FIELD = 30.0
_PATH = re.compile(r"(?<![\w.])(?<!without passing )(?:/\w+(?:\[-?\d+\])*)+")
"""A prim that a message blames. What a route avoids is no part of it."""
_MOST_NAMED = 8
_CROWD = 40
"""A subject of more parts than this is a region, in which the fault is one place."""
_ROUNDING = 1e-6
"""How far the time in a result may lie from the one that was measured."""
_JUST_BEFORE = 1e-7


@dataclass(frozen=True, eq=False)
class Culprit:
    name: str
    label: str
    color: Color
    parts: list[Part]
    box: Floats
    invisible: bool
    """The scene hides all of it at that moment. It is drawn all the same."""


@dataclass(eq=False)
class Spot:
    row: Requirement
    finding: Finding
    time: float
    culprits: list[Culprit]
    """The subject first, where it has a surface."""
    marks: list[Mark]
    frame: Floats
    """The box that a view of it has to hold."""
    close: bool
    """That box is a small part of the subject."""
    camera: Camera
    """A plain view, until a picture has found a better one."""
    ghost: list[Part] = field(default_factory=list)
    """What stands in that camera's way."""

    @property
    def parts(self) -> list[Part]:
        return [part for culprit in self.culprits for part in culprit.parts]

    @property
    def distance(self) -> float:
        return float(self.camera.local(self.frame.mean(axis=0))[2])


def locate(site: SurfaceIndex, row: Requirement, finding: Finding) -> Spot | None:
    """None for what has no place: a file, a missing prim, a setting of the stage."""
    subject = [] if finding.subject == row.id else site.find(finding.subject)
    if not (subject or finding.place or finding.segment or finding.box) or not site.parts:
        return None
    time = _moment(site, finding, subject)
    culprits = _culprits(site, finding, subject, time)
    own = next((each.box for each in culprits if each.color == marks.SUBJECT), None)
    drawn = marks.marks_of(row, finding, own)
    frame, close = _frame(site, row, finding, culprits, drawn)
    if not np.isfinite(frame).all():
        return None
    return Spot(row, finding, time, culprits, drawn, frame, close, plain_view(site, frame))


def plain_view(site: SurfaceIndex, box: Floats) -> Camera:
    centre, radius = box.mean(axis=0), _extent(box) / 2 or 1.0
    side = in_stage_axes(site.scene, (0.5, -0.72, 0.48))
    position = centre + side * radius / np.sin(np.radians(_FIELD / 2))
    return Camera.looking(position, centre, np.eye(3)[site.scene.up], SIZE, _FIELD)


def keys_of(parts: list[Part]) -> Floats:
    """The moments at which the parts' motion, shape or visibility turns a corner."""
    chains = {part.pose.chain for part in parts}
    shapes = {part.shape for part in parts}
    return merge([
        *(chain.keys for chain in chains),
        *(shape.keys if isinstance(shape, Surface) else NO_KEYS for shape in shapes),
        *(schedule.keys for schedule in {part.shown for part in parts}),
    ])  # fmt: skip


def _moment(site: SurfaceIndex, finding: Finding, subject: list[Part]) -> float:
    """A result's times are rounded, which may put one on the wrong side of a jump."""
    time = min(max(finding.time or 0.0, 0.0), site.scene.clock.duration)
    if not time:
        return 0.0
    groups = [parts[:_CROWD] for parts in (subject, site.find(finding.other)) if parts]
    keys = keys_of([part for parts in groups for part in parts])
    if not len(near := keys[np.abs(keys - time) <= _ROUNDING]):
        return time
    key, ends = float(near[0]), finding.segment or (finding.place and [finding.place])
    if not ends:
        return key

    def distance(moment: float) -> float:
        """From the finding's place to its culprits. The side of a jump that it means is nearer."""
        shown = [[part for part in parts if part.shown.at(moment)] for parts in groups]
        place = box_of(np.array(ends))
        return sum(
            float(box_gaps(site.boxes(parts, moment), place).min()) if parts else np.inf
            for parts in shown
        )

    before = key - _JUST_BEFORE
    return before if distance(before) < distance(key) - 1e-4 else key


def _culprits(
    site: SurfaceIndex, finding: Finding, subject: list[Part], time: float
) -> list[Culprit]:
    """The subject, the other of a pair, and what else the message names."""
    name, other = finding.subject, finding.other or ""
    named = [
        path
        for path in dict.fromkeys(_PATH.findall(finding.message[: text.LONGEST]))
        if site.find(path) and not _within(name, path) and not _within(other, path)
    ]
    inner = [path for path in named if _within(path, name)]
    roles = {name: (subject, marks.SUBJECT), other: (site.find(other), marks.OTHER)}
    if len(subject) > _CROWD and inner:
        roles = {path: (site.find(path), marks.SUBJECT) for path in inner} | {other: roles[other]}
    for path in named[:_MOST_NAMED]:
        if not _within(path, name) and not (other and _within(path, other)):
            roles[path] = site.find(path), marks.NAMED
    labels = short_names(path for path, (parts, _) in roles.items() if parts)
    culprits, taken = [], set[Part]()
    # Where one holds another, the inner keeps its own colour.
    for path in sorted(labels, key=lambda path: len(roles[path][0])):
        parts = [part for part in roles[path][0] if part not in taken]
        taken.update(parts)
        shown = [part for part in parts if part.shown.at(time)]
        if parts := shown or [p for p in parts if (p.exists & p.shape.present).at(time)]:
            label = text.visible(labels[path]) + ("" if shown else " (invisible)")
            box = union(site.boxes(parts, time))
            culprits.append(Culprit(path, label, roles[path][1], parts, box, not shown))
    return sorted(culprits, key=lambda each: list(roles).index(each.name))


def _within(path: str, holder: str) -> bool:
    return path == holder or path.startswith((f"{holder}/", f"{holder}["))


def _frame(
    site: SurfaceIndex,
    row: Requirement,
    finding: Finding,
    culprits: list[Culprit],
    drawn: list[Mark],
) -> tuple[Floats, bool]:
    own = [each for each in culprits if each.color == marks.SUBJECT]
    marked = [box_of(mark.points) for mark in drawn]
    frame = union(np.array([*(each.box for each in own), *marked]).reshape(-1, 2, 3))
    size = _extent(frame)
    scale = finding.measured if row.unit == "m" and isinstance(finding.measured, float) else 0.0
    if drawn and drawn[0].kind != "box" and sum(len(each.parts) for each in own) > _CROWD:
        reach = max(1.5 * drawn[0].length, 1.5 * abs(scale), size / 16)
        if reach < size / 6:
            return marked[0] + np.array([[-reach], [reach]]), True
    for each in culprits:
        # What is far larger, like a floor, need not be seen whole.
        if _extent(both := union(np.array([frame, each.box]))) < 3 * size:
            frame = both
    if not _extent(frame) > 0:
        reach = max(2 * abs(scale), _extent(union(site.first_boxes)) / 20)
        return frame + np.array([[-reach], [reach]]), True
    return frame, not own


def _extent(box: Floats) -> float:
    return float(np.linalg.norm(box[1] - box[0]))
