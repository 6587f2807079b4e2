"""From a path expression to subjects."""

from __future__ import annotations

import math
from collections.abc import Iterable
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
from sceneproof.geometry.motion.timeline import ALWAYS, Span
from sceneproof.scene import expressions
from sceneproof.scene.clock import Clock
from sceneproof.scene.expressions import Matches, lineage
from sceneproof.scene.layout import Layout, Node, Part
from sceneproof.scene.placement import boxes_of, surface_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Surface, Unmeasurable

if TYPE_CHECKING:
    from sceneproof.geometry.body import Body

_COARSE, _FINE = 1e-3, 1e-4
"""Metres: the default tessellation errors of a subject's meshes and of its distances."""
_OR_INCLUDE = "or add `hidden: include` to the requirement"
_SHADING_TYPES = ("Material", "Shader", "NodeGraph", "GeomSubset")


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
        from sceneproof.scene.bodies import body_of

        return body_of(self.parts, self.time, tolerance)


@dataclass
class Selection:
    expression: str
    subjects: list[Subject] = field(default_factory=list)
    absent: dict[str, str] = field(default_factory=dict)
    """Paths that are spelt out but gave no subject, each with why, reading on from the path."""
    hidden: int = 0
    """Matches passed over as invisible."""
    bare: int = 0
    """Matches passed over because they draw nothing."""


def select(
    scene: Scene, expression: str, span: Span, include_hidden: bool = False, *, advise: bool = True
) -> Selection:
    """The outermost matches that show geometry at some time of the span.

    Without `advise`, the reasons in `absent` do not suggest a key of the requirement.
    """
    matches = expressions.evaluate(expressions.parse(expression), scene.stage)
    selection = Selection(expression)
    for node, parts in _outermost(scene.layout, matches):
        subject = Subject.of(node, scene)
        drawn = [part for part in parts if isinstance(part.shape, Surface | Unmeasurable)]
        for part in drawn:
            if include_hidden and part.shown is not part.shape.present:
                part = _revealed(scene, part)
            if part.shown.ever(span):
                measurable = isinstance(part.shape, Surface)
                (subject.parts if measurable else subject.unmeasured).append(part)
        if subject.parts or subject.unmeasured:
            selection.subjects.append(subject)
            continue
        selection.hidden += bool(drawn)
        selection.bare += not drawn
        if node.path in matches.named:
            selection.absent[node.path] = (
                "is invisible" + (f"; show it, {_OR_INCLUDE}" if advise else "")
                if drawn
                else "has no geometry of default or render purpose"
            )
    _name_missing(scene, matches, selection)
    return selection


def require_subjects(scene: Scene, expression: str, span: Span, option: str) -> list[Subject]:
    """The subjects for an option of a command or function. Raises InputError if any is missing."""
    selection = select(scene, expression, span, advise=False)
    for path, why in selection.absent.items():
        raise InputError(f"{option} names {path}, which {why}.")
    if not selection.subjects:
        raise InputError(f"{option} {expression} {why_empty(scene, selection, advise=False)}.")
    return selection.subjects


def select_prims(scene: Scene, expression: str) -> Selection:
    """The outermost matches, with geometry or without, for checks that read prims."""
    matches = expressions.evaluate(expressions.parse(expression), scene.stage)
    selection = Selection(expression)
    for node, _ in _outermost(scene.layout, matches, with_parts=False):
        if node.path not in matches.named and _only_holds_materials(node):
            selection.bare += 1
        else:
            selection.subjects.append(Subject.of(node, scene))
    _name_missing(scene, matches, selection)
    return selection


def why_empty(scene: Scene, selection: Selection, *, advise: bool = True) -> str:
    """Why a selection has no subject. Reads on from the expression."""
    if selection.hidden:
        hidden = wording.counted(selection.hidden, "invisible prim")
        return f"matches only {hidden}" + (f"; show them, {_OR_INCLUDE}" if advise else "")
    if selection.bare:
        return f"matches only {wording.counted(selection.bare, 'prim')} with no geometry"
    first = next(expressions.patterns(expressions.parse(selection.expression)))
    return f"matches nothing{_nearest(scene, first.text)}"


def _revealed(scene: Scene, part: Part) -> Part:
    """The part as always shown. Subject and target must get the same object for it."""
    if part not in scene.revealed:
        scene.revealed[part] = replace(part, shown=part.exists & part.shape.present)
    return scene.revealed[part]


def _outermost(
    layout: Layout, matches: Matches, with_parts: bool = True
) -> list[tuple[Node, list[Part]]]:
    tops = [path for path in matches.paths if _is_outermost(path, matches)]
    nodes = [layout.nodes[path] for path in tops if path in layout.nodes]
    found: list[tuple[Node, list[Part]]] = []
    for node in sorted(nodes, key=lambda node: (node.start, node.path)):
        instances = node.instances if with_parts and node.instances else [node]
        for each in instances:
            parts = layout.parts[each.start : each.stop] if with_parts else []
            if matches.subtracted:
                parts = [part for part in parts if not _is_subtracted(part, node, matches)]
            found.append((each, parts))
    in_prototypes = {path for path in tops if path not in layout.nodes}
    if in_prototypes and layout.prototypes:
        found += _copies(layout, in_prototypes, matches)
    return found


def _is_outermost(path: str, matches: Matches) -> bool:
    parent = path[: path.rfind("/")]
    if path in matches.named or path in matches.restored:
        return not matches.cover(parent)
    return matches.paths.isdisjoint(lineage(parent))


def _is_subtracted(part: Part, top: Node, matches: Matches) -> bool:
    owner = part.instancer or part.path
    for path in (*(lineage(part.path) if part.instance else ()), *lineage(owner)):
        if path == top.path and not part.instance:
            return False
        if path in matches.subtracted and not top.path.startswith(path + "/"):
            return True
    return False


def _copies(layout: Layout, paths: set[str], matches: Matches) -> list[tuple[Node, list[Part]]]:
    """A match in a PointInstancer's prototype is a subject in each instance that draws it."""
    copies: dict[tuple[str, str], list[Part]] = {}
    for part in layout.parts:
        instancer = part.instancer
        if not instancer or matches.cover(instancer) or instancer in matches.subtracted:
            continue
        root = next((path for path in lineage(part.path) if path in paths), None)
        if root and matches.cover(part.path):
            copies.setdefault((part.instance, root), []).append(part)
    found = []
    for (instance, root), parts in copies.items():
        first = parts[0]
        top = next(path for path in lineage(first.path) if path in layout.prototypes)
        nodes = layout.prototypes[top].nodes
        source = nodes.get(root, nodes[top])
        name = instance if source.path == top else f"{instance}/{source.prim.GetName()}"
        assert first.placing is not None
        pose = source.pose.then(first.placing)
        found.append((Node(name, source.prim, source.type, pose, ALWAYS, "default", 0), parts))
    return found


def _only_holds_materials(node: Node) -> bool:
    if node.type not in ("", "Scope"):
        return False
    children = node.prim.GetFilteredChildren(Usd.TraverseInstanceProxies())
    return bool(children) and all(child.GetTypeName() in _SHADING_TYPES for child in children)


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


def _nearest(scene: Scene, text: str) -> str:
    """`; the nearest paths are ...`, by the last name first, since prims are often moved."""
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
