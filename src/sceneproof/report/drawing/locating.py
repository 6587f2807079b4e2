"""Where and when a finding is in the scene, what it is about, and the marks that show it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from sceneproof.acceptance.result import Finding, Requirement
from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_gaps, box_of, diagonal, joined, padded, union
from sceneproof.geometry.motion.timeline import NO_KEYS, merge
from sceneproof.geometry.tolerances import (
    DISTANCE_PRECISION,
    SHORTEST_INTERVAL,
    SLACK,
    TIME_ROUNDING,
)
from sceneproof.render.camera import FIELD_OF_VIEW, Camera, Size
from sceneproof.render.labels import short_names
from sceneproof.render.pen import AMBER, BLUE, GREEN, INK, RED, Color
from sceneproof.render.views import in_stage_axes
from sceneproof.report import text
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Surface

_MOST_MEASURED_AFRESH = 200
_INSTANCE = re.compile(r"(/[^\[]*(?:\[-?\d+\])+)(/.*)?")
SIZE: Size = (960, 600)
DEFAULT_SIDE = (0.5, -0.72, 0.48)
"""Where a viewer stands if no side is better, for Z up."""
_PATH = re.compile(r"(?<![\w.])(?<!without passing )(?:/\w+(?:\[-?\d+\])*)+")
"""A prim that a message blames. What a route avoids is no part of it."""
_MOST_NAMED = 8
_ARM_LENGTH = 0.5
_MANY_PARTS = 40
"""A subject of more parts than this is a region, in which the fault is one place."""
SUBJECT, OTHER, NAMED, MEASURE, MEND = RED, BLUE, AMBER, INK, GREEN
ZONE: Color = (116, 64, 168)


class SurfaceIndex:
    """A scene's surfaces, found by the names that findings use and by where they are."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.parts = [part for part in scene.layout.parts if isinstance(part.shape, Surface)]
        self.numbers = {part: number for number, part in enumerate(self.parts)}
        self._found: dict[str, list[Part]] = {}

    def find(self, name: str | None) -> list[Part]:
        """The surfaces at and beneath a name; none for a file, a material or a broken mesh."""
        if not name or not name.startswith("/"):
            return []
        if name not in self._found:
            self._found[name] = [part for part in self._find(name) if part in self.numbers]
        return self._found[name]

    def boxes(self, parts: Sequence[Part], time: float) -> Floats:
        """For many parts, only those that change are measured again."""
        if len(parts) < _MOST_MEASURED_AFRESH:
            return boxes_of(parts, time)
        boxes = self.start_boxes[[self.numbers[part] for part in parts]]
        if time and (moved := [index for index, part in enumerate(parts) if part.changes]):
            boxes[moved] = boxes_of([parts[index] for index in moved], time)
        return boxes

    @cached_property
    def start_boxes(self) -> Floats:
        """Of every surface, at time 0."""
        return boxes_of(self.parts, 0.0) if self.parts else np.empty((0, 2, 3))

    def _find(self, name: str) -> list[Part]:
        layout = self.scene.layout
        if found := _INSTANCE.fullmatch(name):
            instance, child = found.groups()
            parts = self._instances.get(instance[: instance.index("]") + 1], [])
            parts = [part for part in parts if part.instance.startswith(instance)]
            return [part for part in parts if child and f"{child}/" in f"{part.path}/"] or parts
        path = name.partition(".")[0]
        if node := layout.nodes.get(path):
            if node.type == "GeomSubset":
                node = layout.nodes.get(path.rpartition("/")[0], node)
            return layout.parts[node.start : node.stop]
        if any(path in each.nodes for each in layout.prototypes.values()):
            return [part for part in self.parts if f"{part.path}/".startswith(f"{path}/")]
        return []

    @cached_property
    def _instances(self) -> dict[str, list[Part]]:
        """By the outermost instance."""
        instances: dict[str, list[Part]] = {}
        for part in self.parts:
            if name := part.instance:
                instances.setdefault(name[: name.index("]") + 1], []).append(part)
        return instances


@dataclass(frozen=True, eq=False)
class Mark:
    """A measurement as lines. The picture, the 3D view and the layer all draw these."""

    kind: Literal["point", "segment", "arrow", "box"]
    points: Floats
    """One, two ends, or a least and a greatest corner."""
    label: str
    color: Color = MEASURE

    @property
    def length(self) -> float:
        return float(np.linalg.norm(self.points[-1] - self.points[0]))


@dataclass(frozen=True, eq=False)
class HighlightedPrim:
    name: str
    label: str
    color: Color
    parts: list[Part]
    box: Floats
    invisible: bool
    """The scene hides all of it at that moment. It is drawn all the same."""


@dataclass(eq=False)
class LocatedFinding:
    row: Requirement
    finding: Finding
    time: float
    highlights: list[HighlightedPrim]
    """The subject first, where it has a surface."""
    marks: list[Mark]
    frame: Floats
    """The box that a view of it has to show."""
    close: bool
    """Whether that box is a small part of the subject."""
    camera: Camera
    """A default one, until drawing its picture has found a better one."""
    ghost: list[Part] = field(default_factory=list)
    """What stands in that camera's way."""
    simulated: Scene | None = None
    """The simulation that it was found in, which its time and its places are those of."""

    @property
    def parts(self) -> list[Part]:
        return [part for highlight in self.highlights for part in highlight.parts]

    @property
    def lines(self) -> list[Mark]:
        """The marks that are not boxes."""
        return [mark for mark in self.marks if mark.kind != "box"]

    @property
    def caption(self) -> str:
        """`measured 4 mm, wanted at least 50 mm`; empty where there is no such pair."""
        measured, wanted = _measured(self.row, self.finding), self.row.wanted
        return f"measured {measured}, wanted {wanted}" if measured and wanted else ""

    @property
    def distance(self) -> float:
        return float(self.camera.local(self.frame.mean(axis=0))[2])


def locate(surfaces: SurfaceIndex, row: Requirement, finding: Finding) -> LocatedFinding | None:
    """None for what has no place: a file, a missing prim, a setting of the stage."""
    subject = [] if finding.subject == row.id else surfaces.find(finding.subject)
    if not (subject or finding.place or finding.segment or finding.box) or not surfaces.parts:
        return None
    time = _moment(surfaces, finding, subject)
    highlights = _highlights(surfaces, finding, subject, time)
    own = next((each.box for each in highlights if each.color == SUBJECT), None)
    drawn = _marks_of(row, finding, own)
    frame, close = _frame(surfaces, row, finding, highlights, drawn)
    if not np.isfinite(frame).all():
        return None
    camera = _default_camera(surfaces, frame)
    return LocatedFinding(row, finding, time, highlights, drawn, frame, close, camera)


def _default_camera(surfaces: SurfaceIndex, box: Floats) -> Camera:
    centre, radius = box.mean(axis=0), diagonal(box) / 2 or 1.0
    side = in_stage_axes(surfaces.scene, DEFAULT_SIDE)
    position = centre + side * radius / np.sin(np.radians(FIELD_OF_VIEW / 2))
    return Camera.looking(position, centre, np.eye(3)[surfaces.scene.up], SIZE, FIELD_OF_VIEW)


def keys_of(parts: list[Part]) -> Floats:
    """The moments at which the parts' motion, shape or visibility is not smooth."""
    chains = {part.pose.chain for part in parts}
    shapes = {part.shape for part in parts}
    return merge([
        *(chain.keys for chain in chains),
        *(shape.keys if isinstance(shape, Surface) else NO_KEYS for shape in shapes),
        *(schedule.keys for schedule in {part.shown for part in parts}),
    ])  # fmt: skip


def _moment(surfaces: SurfaceIndex, finding: Finding, subject: list[Part]) -> float:
    """The finding's time, moved to the correct side of a jump if rounding has crossed one."""
    time = min(max(finding.time or 0.0, 0.0), surfaces.scene.clock.duration)
    if not time:
        return 0.0
    groups = [parts[:_MANY_PARTS] for parts in (subject, surfaces.find(finding.other)) if parts]
    keys = keys_of([part for parts in groups for part in parts])
    if not len(near := keys[np.abs(keys - time) <= TIME_ROUNDING]):
        return time
    key, ends = float(near[0]), finding.segment or (finding.place and [finding.place])
    if not ends:
        return key

    def distance(moment: float) -> float:
        """From the finding's place to its prims, which is less on the correct side of a jump."""
        shown = [[part for part in parts if part.shown.at(moment)] for parts in groups]
        place = box_of(np.array(ends))
        return sum(
            float(box_gaps(surfaces.boxes(parts, moment), place).min()) if parts else np.inf
            for parts in shown
        )

    before = key - SHORTEST_INTERVAL
    return before if distance(before) < distance(key) - DISTANCE_PRECISION else key


def _highlights(
    surfaces: SurfaceIndex, finding: Finding, subject: list[Part], time: float
) -> list[HighlightedPrim]:
    """The subject, the other of a pair, and what else the message names."""
    name, other = finding.subject, finding.other or ""
    named = [
        path
        for path in dict.fromkeys(_PATH.findall(finding.message[: text.LONGEST]))
        if surfaces.find(path) and not _within(name, path) and not _within(other, path)
    ]
    inner = [path for path in named if _within(path, name)]
    roles = {name: (subject, SUBJECT), other: (surfaces.find(other), OTHER)}
    if len(subject) > _MANY_PARTS and inner:
        subjects = {path: (surfaces.find(path), SUBJECT) for path in inner}
        roles = subjects | {other: roles[other]}
    for path in named[:_MOST_NAMED]:
        if not _within(path, name) and not (other and _within(path, other)):
            roles[path] = surfaces.find(path), NAMED
    labels = short_names(path for path, (parts, _) in roles.items() if parts)
    highlights, taken = [], set[Part]()
    # Where one holds another, the inner keeps its own colour.
    for path in sorted(labels, key=lambda path: len(roles[path][0])):
        parts = [part for part in roles[path][0] if part not in taken]
        taken.update(parts)
        shown = [part for part in parts if part.shown.at(time)]
        if parts := shown or [p for p in parts if (p.exists & p.shape.present).at(time)]:
            label = text.visible(labels[path]) + ("" if shown else " (invisible)")
            box = union(surfaces.boxes(parts, time))
            highlights.append(HighlightedPrim(path, label, roles[path][1], parts, box, not shown))
    return sorted(highlights, key=lambda each: list(roles).index(each.name))


def _within(path: str, holder: str) -> bool:
    return path == holder or path.startswith((f"{holder}/", f"{holder}["))


def _frame(
    surfaces: SurfaceIndex,
    row: Requirement,
    finding: Finding,
    highlights: list[HighlightedPrim],
    drawn: list[Mark],
) -> tuple[Floats, bool]:
    """The box to show, and whether it is a close-up."""
    own = [each for each in highlights if each.color == SUBJECT]
    marked = [box_of(mark.points) for mark in drawn]
    frame = union(np.array([*(each.box for each in own), *marked]).reshape(-1, 2, 3))
    size = diagonal(frame)
    scale = finding.measured if row.unit == "m" and isinstance(finding.measured, float) else 0.0
    if drawn and drawn[0].kind != "box" and sum(len(each.parts) for each in own) > _MANY_PARTS:
        reach = max(1.5 * drawn[0].length, 1.5 * abs(scale), size / 16)
        if reach < size / 6:
            return padded(marked[0], reach), True
    for each in highlights:
        # What is far larger, like a floor, need not be seen whole.
        if diagonal(both := joined(frame, each.box)) < 3 * size:
            frame = both
    if finding.pose and not own:  # A bare frame, such as a tool point: show the arm that holds it.
        return padded(frame, min(diagonal(union(surfaces.start_boxes)) / 8, _ARM_LENGTH)), True
    if not diagonal(frame) > 0:
        reach = max(2 * abs(scale), diagonal(union(surfaces.start_boxes)) / 20)
        return padded(frame, reach), True
    return frame, not own


def _marks_of(row: Requirement, finding: Finding, subject_box: Floats | None) -> list[Mark]:
    """The most informative first."""
    marks, measured = [], _measured(row, finding)
    if finding.segment and finding.segment[0] != finding.segment[1]:
        ends = np.array(finding.segment)
        marks.append(Mark("segment", ends, wording.length(_rounded_length(ends[1] - ends[0]))))
    elif isinstance(finding.measured, list) and row.unit == "m" and subject_box is not None:
        marks += _dimensions(subject_box, finding.measured)
    place = finding.place or (finding.segment[0] if finding.segment else None)
    if place and not marks:
        marks.append(Mark("point", np.array([place]), measured))
    if finding.mend and any(finding.mend):
        move = np.array(finding.mend)
        start = place or (None if subject_box is None else subject_box.mean(axis=0))
        if start is not None and not (marks and _runs_along(marks[0], move)):
            label = f"move {wording.length(_rounded_length(move))}"
            marks.append(Mark("arrow", np.array([start, start + move]), label, MEND))
    if finding.box:
        marks.append(Mark("box", np.array(finding.box), "", ZONE))
    return marks


def _measured(row: Requirement, finding: Finding) -> str:
    """Empty without a unit, since a bare number beside a ring would say nothing."""
    return text.quantity(finding.measured, row.unit) if row.unit else ""


def _rounded_length(vector: Floats) -> float:
    return float(f"{np.linalg.norm(vector):.4g}")


def _runs_along(mark: Mark, move: Floats) -> bool:
    """Whether the move is much the same as the segment, so that its arrow would only cover it."""
    run = mark.points[-1] - mark.points[0]
    apart = min(np.linalg.norm(run - move), np.linalg.norm(run + move))
    return mark.kind == "segment" and bool(apart < 0.25 * mark.length)


def _dimensions(box: Floats, sides: list[float]) -> list[Mark]:
    """Three edges of the box, if that is the box that was measured."""
    if len(sides) != 3 or not np.allclose(box[1] - box[0], sides, rtol=1e-4, atol=SLACK):
        return []
    marks = []
    for axis, side in enumerate(sides):
        ends = np.array([(box[1, 0], box[0, 1], box[0, 2])] * 2)
        ends[:, axis] = box[:, axis]
        if side > SLACK:
            marks.append(Mark("segment", ends, f"{wording.AXES[axis]} {wording.length(side)}"))
    return marks
