"""From a path expression to subjects."""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from pxr import Usd

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.boxes import union
from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.rotations import nearest_rotations
from sceneproof.geometry.motion.steps import embedded
from sceneproof.geometry.motion.timeline import Span
from sceneproof.scene import expressions
from sceneproof.scene.clock import Clock
from sceneproof.scene.expressions import Matches
from sceneproof.scene.frames import POINT, Frames
from sceneproof.scene.grouping import size_of
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.nesting import Nesting, only_holds_materials
from sceneproof.scene.placement import boxes_of, surface_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Surface, Unmeasurable

if TYPE_CHECKING:
    from sceneproof.geometry.body import Body

Grain = Literal["things", "components", "counted", "placed"]
"""What a selection yields. `things` draw something, and `components` are those with every group
taken apart. `counted` and `placed` add lights, cameras, joints and frames: see `Frames`."""

SUGGESTS = ContextVar("suggests", default=True)
"""Whether the reason for a missing match names the nearest paths, which are slow to find."""
_COARSE, _FINE = 1e-3, 1e-4
"""Metres: the default tessellation errors of a subject's meshes and of its distances."""
_FRAME_ADVICE = "; if a bare frame is meant, end the pattern with {isa:Xform}"
_GUIDE_ADVICE = "; to measure its guide or proxy geometry, add `hidden: include`"
_NOT_DRAWN = "has no geometry of default or render purpose"
_NO_SIZE = "has no geometry with an area or a size"
_OR_INCLUDE = "or add `hidden: include` to the requirement"


@dataclass(slots=True, eq=False)
class Subject:
    """One match of a selection, with the geometry at and beneath it.

    Its geometry is posed at `time`, along the world's axes and in metres. A `tolerance` says how
    near to their true surface spheres, cylinders and the like are tessellated.
    """

    path: str
    prim: Usd.Prim
    """Read it, and change nothing."""
    pose: Pose
    """From the prim's own coordinates to the world, in metres."""
    parts: list[Part] = field(default_factory=list)
    """Those that can be measured, and are shown at some time of the selection's span."""
    unmeasured: list[Part] = field(default_factory=list)
    _: KW_ONLY
    clock: Clock
    up_axis: int
    """1 for Y, 2 for Z."""
    time: float = 0.0
    """In seconds."""

    @staticmethod
    def of(node: Node, scene: Scene, parts: Iterable[Part] = ()) -> Subject:
        """It keeps no reference to the scene, so a cache of subjects cannot keep that alive."""
        return Subject(
            node.path, node.prim, node.pose, list(parts), clock=scene.clock, up_axis=scene.up
        )

    @property
    def time_code(self) -> float:
        """`time` as USD counts it, for reading the prim's attributes."""
        return self.clock.code(self.time)

    @property
    def when(self) -> str:
        """` at 2.4 s`, to place in a message. It is empty on a stage with no animation."""
        return f" at {wording.seconds(self.time)}" if self.clock.duration > 0 else ""

    @property
    def is_frame(self) -> bool:
        """It draws nothing, and its one part is a point at its origin."""
        return bool(self.parts) and self.parts[0].shape is POINT

    def parts_at(self, time: float) -> list[Part]:
        return [part for part in self.parts if part.shown.at(time)]

    def at(self, time: float) -> Subject:
        """The subject at one moment, with only the parts that are shown then."""
        return replace(self, parts=self.parts_at(time), time=time)

    def box(self, axes: Literal["world", "own"] = "world") -> Floats:
        """(2, 3): the least corner, then the greatest. `own` removes the prim's rotation."""
        frame = None
        if axes == "own":
            frame = embedded(nearest_rotations(self.pose.at(self.time)[:3, :3]).T)
        return union(boxes_of(self.parts, self.time, frame))

    def meshes(self, tolerance: float = _COARSE) -> list[tuple[Floats, Ints]]:
        """Each gprim's points (n, 3) and triangles (m, 3)."""
        surfaces = (surface_of(part, self.time, tolerance) for part in self.parts)
        return [(np.array(points), np.array(mesh.triangles)) for mesh, points in surfaces]

    def distance_to(self, other: Subject, tolerance: float = _FINE) -> float:
        """The least distance. It is 0 if the two touch or cross, or one encloses the other."""
        from sceneproof.geometry.distance import nearest

        gap = nearest(self.body(tolerance), other.body(tolerance))
        return math.nan if gap is None else gap.distance

    def overlap_with(self, other: Subject, tolerance: float = _FINE) -> float:
        """The penetration depth. It is 0 if the two are apart or only in contact."""
        from sceneproof.geometry.overlap import penetration

        overlap = penetration(self.body(tolerance), other.body(tolerance), tolerance)
        return 0.0 if overlap is None else overlap.depth

    def body(self, tolerance: float) -> Body:
        """The solid that the geometry kernel measures. The kernel is slow to import."""
        from sceneproof.scene.bodies import body_of, solids_of

        return body_of(solids_of(self.parts, self.time), self.time, tolerance)


@dataclass(frozen=True)
class Undrawn:
    """A match of a pattern like `Post_*` that shows nothing. `subject` has its would-be parts."""

    subject: Subject
    why: Literal["hidden", "guide", "empty"]


@dataclass
class Selection:
    expression: str
    subjects: list[Subject] = field(default_factory=list)
    absent: dict[str, str] = field(default_factory=dict)
    """Full paths, and patterns of a list, that gave no subject. Each has why, as a clause."""
    hidden: int = 0
    """Matches passed over as invisible."""
    bare: int = 0
    """Matches passed over because they draw nothing."""
    undrawn: list[Undrawn] = field(default_factory=list)
    groups: set[str] = field(default_factory=set)
    """The subjects that only hold other subjects, and whatever else is left in them."""
    notes: list[str] = field(default_factory=list)
    takes_frames: bool = False
    without_collider: list[str] = field(default_factory=list)
    """In a scene of colliders: the matches that are drawn and have none."""


def select(
    scene: Scene,
    expression: str,
    span: Span,
    include_hidden: bool = False,
    *,
    advise: bool = True,
    grain: Grain = "things",
) -> Selection:
    """The matches that show something at some time of the span. No two share a part.

    Without `advise`, the reasons in `absent` do not suggest a key of the requirement.
    """
    matches = expressions.evaluate(expressions.parse(expression), scene.stage)
    nesting = Nesting(scene, matches, into_components=grain == "components")
    selection, found = Selection(expression, groups=nesting.groups), nesting.with_parts()
    if drawn := scene.layout.drawn:
        from sceneproof.scene.colliders import without_collider

        as_drawn = scene.with_motion(scene.clock, drawn)
        seen = select(as_drawn, expression, span, include_hidden, grain=grain)
        things = (each for each in seen.subjects if not (each.is_frame or each.path in seen.groups))
        lacking = selection.without_collider = without_collider(things, matches.paths, scene)
        found = [(node, parts) for node, parts in found if node.path not in lacking]
    elif grain in ("counted", "placed"):
        selection.takes_frames = True
        found = Frames(nesting, placed=grain == "placed").added_to(found)
    hidden, bare = [], []
    for node, parts in found:
        subject = _subject(scene, node, parts, span, include_hidden)
        if subject.parts or subject.unmeasured:
            selection.subjects.append(subject)
        elif any(isinstance(part.shape, Surface | Unmeasurable) for part in parts):
            hidden.append((node, parts))
        elif node.path not in nesting.holders:
            bare.append(node)
    selection.hidden, selection.bare = len(hidden), len(bare)
    for node, parts in hidden:
        if node.path in matches.named:
            advice = f"; show it, {_OR_INCLUDE}" if advise else ""
            selection.absent[node.path] = f"is invisible{advice}"
        elif nesting.source_of(node) in matches.by_name:
            revealed = _subject(scene, node, parts, span, include_hidden=True)
            if revealed.parts or revealed.unmeasured:
                selection.undrawn.append(Undrawn(revealed, "hidden"))
    for node in bare:
        is_named = node.path in matches.named
        if not (is_named or (node.path in matches.by_name and nesting.should_draw(node))):
            continue
        guides = [] if drawn else nesting.guides_of(node)
        guide = _subject(scene, node, guides, span, include_hidden=True)
        has_guides = bool(guide.parts or guide.unmeasured)
        if is_named:
            advice = _FRAME_ADVICE if selection.takes_frames and node.type == "Xform" else ""
            advice = _GUIDE_ADVICE if has_guides and advise else advice
            lack = "has no collider" if drawn else _NOT_DRAWN + advice
            selection.absent[node.path] = _NO_SIZE if size_of(node) else lack
        if not is_named or (has_guides and include_hidden):
            selection.undrawn.append(Undrawn(guide, "guide" if has_guides else "empty"))
    _name_missing(scene, matches, selection)
    if len(matches.terms) > 1:
        live = nesting.reached_by(selection.subjects).union(selection.without_collider)
        _name_dead_patterns(nesting, selection, live, [node for node, _ in hidden], advise)
    selection.notes = _idle_notes(matches) + nesting.notes()
    if grain == "placed" and (frames := [x.path for x in selection.subjects if x.is_frame]):
        selection.notes.append(f"Drawing nothing, and taken as a point: {wording.listing(frames)}.")
    return selection


def _subject(
    scene: Scene, node: Node, parts: list[Part], span: Span, include_hidden: bool
) -> Subject:
    subject = Subject.of(node, scene)
    for part in parts:
        if not isinstance(part.shape, Surface | Unmeasurable):
            continue
        if include_hidden and part.shown is not part.shape.present:
            part = _revealed(scene, part)
        if part.shown.ever(span):
            (subject.parts if isinstance(part.shape, Surface) else subject.unmeasured).append(part)
    return subject


def require_subjects(scene: Scene, expression: str, span: Span, option: str) -> list[Subject]:
    """The subjects for an option of a command or function. Raises InputError if any is missing."""
    selection = select(scene, expression, span, advise=False)
    for path, why in selection.absent.items():
        raise InputError(f"{option} names {path}, which {why}.")
    if not selection.subjects:
        raise InputError(f"{option} {expression} {why_empty(scene, selection, advise=False)}.")
    return selection.subjects


def select_prims(scene: Scene, expression: str) -> Selection:
    """The matches, with geometry or without, for checks that read prims.

    A group of other matches is not among the `subjects`: only its path is given, in `groups`.
    """
    matches = expressions.evaluate(expressions.parse(expression), scene.stage)
    nesting = Nesting(scene, matches)
    selection = Selection(expression, groups=nesting.groups, notes=_idle_notes(matches))
    for node in nesting.prims():
        if node.path not in matches.named and only_holds_materials(node):
            selection.bare += 1
        elif node.path not in nesting.groups or node.path in matches.named:
            selection.subjects.append(Subject.of(node, scene))
    _name_missing(scene, matches, selection)
    if len(matches.terms) > 1:
        live = nesting.reached_by(selection.subjects) | nesting.pieces()
        _name_dead_patterns(nesting, selection, live, [], advise=False)
    return selection


def why_empty(scene: Scene, selection: Selection, *, advise: bool = True) -> str:
    """Why a selection has no subject. Reads on from the expression."""
    if selection.hidden:
        hidden = wording.counted(selection.hidden, "invisible prim")
        return f"matches only {hidden}" + (f"; show them, {_OR_INCLUDE}" if advise else "")
    if count := selection.bare + len(selection.without_collider):
        lack = "collider" if scene.layout.drawn else "geometry"
        bare = f"matches only {wording.counted(count, 'prim')} with no {lack}"
        return bare + (_FRAME_ADVICE if advise and selection.takes_frames else "")
    first = next(expressions.patterns(expressions.parse(selection.expression)))
    return f"matches nothing{_nearest(scene, first.text)}"


def _revealed(scene: Scene, part: Part) -> Part:
    """The part as always shown. Subject and target must get the same object for it."""
    if part not in scene.revealed:
        scene.revealed[part] = replace(part, shown=part.exists & part.shape.present)
    return scene.revealed[part]


def _name_missing(scene: Scene, matches: Matches, selection: Selection) -> None:
    layout = scene.layout
    for path in sorted(matches.named):
        if path in layout.nodes or any(path in each.nodes for each in layout.prototypes.values()):
            continue
        prim = scene.stage.GetPrimAtPath(path)
        if not prim:
            selection.absent[path] = f"is not in the scene{_nearest(scene, path)}"
        else:
            selection.absent[path] = "is not drawn" if prim.IsActive() else "is deactivated"


def _name_dead_patterns(
    nesting: Nesting, selection: Selection, live: set[str], hidden: list[Node], advise: bool
) -> None:
    """Each pattern of a list must give a subject, or a piece of one."""
    for term in nesting.matches.terms:
        if term.text in selection.absent or not live.isdisjoint(term.paths):
            continue
        alone = Selection(term.text, bare=len(term.paths), takes_frames=selection.takes_frames)
        alone.hidden = sum(nesting.source_of(node) in term.paths for node in hidden)
        selection.absent[term.text] = why_empty(nesting.scene, alone, advise=advise)


def _idle_notes(matches: Matches) -> list[str]:
    return [f"{text} is subtracted, but matches nothing." for text in matches.idle]


def _nearest(scene: Scene, text: str) -> str:
    """`; the nearest paths are ...`, by the last name first, since prims are often moved."""
    if not SUGGESTS.get():
        return ""
    by_name: dict[str, list[str]] = {}
    for path in scene.layout.nodes:
        by_name.setdefault(path[path.rfind("/") + 1 :], []).append(path)
    wanted = text.partition("{")[0].rstrip("/").rpartition("/")[2].replace("*", "")
    names = wording.closest(wanted, list(by_name)[:20_000], most=3, cutoff=0.5)
    candidates = [path for name in names for path in by_name[name][:50]]
    paths = wording.closest(text, candidates or list(scene.layout.nodes)[:500], most=3, cutoff=0)
    if not paths:
        return ""
    return f"; the nearest {'paths are' if paths[1:] else 'path is'} {wording.listing(paths)}"
