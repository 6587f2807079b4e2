"""Doubts about what a match is: one thing or several, and a frame or a thing that was emptied."""

import re
from collections.abc import Iterator

import numpy as np

from sceneproof.checks.doubts.base import Cause, Doubt, DoubtKind, MeasuredRow
from sceneproof.geometry.boxes import BoxTree, union
from sceneproof.geometry.tolerances import CONTACT_DEPTH
from sceneproof.geometry.topology import components
from sceneproof.scene.expressions import asks_for_names, lineage, parse, patterns
from sceneproof.scene.flipbook import join_swaps, swapped
from sceneproof.scene.frames import is_device
from sceneproof.scene.grouping import has_body_schema, possible_components, size_of
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.placement import cage_boxes_of
from sceneproof.scene.rereading import Reading, key_of
from sceneproof.scene.shapes import EMPTY

_APART = 0.05
"""Metres: the widest gap between the pieces of one thing."""
_FRAME_NAME = re.compile(
    "(anchor|axis|center|centre|datum|effector|flange|frame|goal|grasp|locator|marker|origin|pivot"
    r"|point|pose|port|site|socket|target|tcp|tip|tool)s?[\d_*]*(_[a-z])?$",
    re.IGNORECASE,
)


class LooseBody(DoubtKind):
    """A rigid body within another is a link of its own only if a joint holds it."""

    code, fails = "loose-body", True
    remedy = "join it with a joint, move it out, or remove its RigidBodyAPI"

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        nodes, causes = row.job.scene.layout.nodes, []
        for selection in row.job.selections if row.parts else ():
            for each in selection.subjects if asks_for_names(selection.expression) else ():
                if not each.parts[1:] or each.prim.GetKind() or not has_body_schema(each.prim):
                    continue
                found = []
                for part in each.parts:
                    between = (x for x in lineage(part.path) if len(x) > len(each.path))
                    bodies = (x for x in between if x in nodes and has_body_schema(nodes[x].prim))
                    if body := next(bodies, None):
                        found.append(Cause(body, "is a rigid body that no joint holds", part))
                causes += found if len(found) < len(each.parts) else []
        if causes:
            changed = {key_of(each.part): {"shape": EMPTY} for each in causes if each.part}
            yield Doubt(causes, Reading(changed), "without that")


class SwappedMatches(DoubtKind):
    """Matches that are shown in turn may be several things, or one that jumps."""

    code = "shown-in-turn"
    remedy = "animate one prim; if they are separate things, add `hidden: exclude`"

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        if not row.check.follows_swaps or row.check.hidden:
            return
        loose: list[Part] = []
        for each, is_subject in row.things:
            if is_subject and all(len(part.shown.keys) for part in each.parts):
                followed = swapped(each.parts)
                loose += [part for part in each.parts if part not in followed]
        loose = list(dict.fromkeys(loose))
        in_turn = swapped(loose)
        if pages := [part for part in loose if part in in_turn]:
            changed = {key_of(part): {"shape": EMPTY} for part in pages}
            for part in join_swaps(pages):
                changed[key_of(part)] = {x: getattr(part, x) for x in ("shape", "pose", "shown")}
            causes = [Cause(x.name, "is shown in turn with another match", x) for x in pages]
            yield Doubt(causes, Reading(changed), "with those taken as one thing")


class EmptiedThing(DoubtKind):
    """An empty Xform may be a frame, or a thing that has lost its geometry.

    The requirement settles it, by a predicate or by asking for a name that is usual for a frame.
    """

    code = "emptied"
    remedy = "restore its geometry; if a bare frame is meant, end the pattern with {isa:Xform}"

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        causes = {}
        for selection in row.job.selections:
            frames = [each for each in selection.subjects if each.is_frame]
            if not frames or selection.expression != row.check.select:
                continue
            texts = [each.text for each in patterns(parse(selection.expression))]
            if any("{" in text for text in texts):
                continue
            is_asked = any(map(_FRAME_NAME.search, texts))
            for each in frames:
                prim, node = each.parts[0].prim, row.job.scene.layout.nodes.get(each.path)
                # The point that stands for an empty match in another reading is no frame.
                is_empty = node is not None and not size_of(node)
                is_known = is_device(prim) or has_body_schema(prim)
                if is_empty and not (is_known or (is_asked and _FRAME_NAME.search(each.path))):
                    causes[each.path] = Cause(each.path, "has no geometry")
        if causes:
            yield Doubt([*causes.values()], confined=causes)


class UnmarkedGroup(DoubtKind):
    """An Xform with no `kind` may be one thing, whose pieces may overlap, or a group."""

    code = "unmarked-group"
    remedy = 'move them apart, or if it is one thing give it the kind "component"'

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        check, job = row.check, row.job
        if check.grain() != "components" or not job.among:
            return
        layout, owners, groups = job.scene.layout, [], []
        for each in dict.fromkeys(each for each, is_subject in row.things if is_subject):
            if each.parts[1:] and (node := layout.nodes.get(each.path)):
                own = set(each.parts)
                held = {
                    child: parts
                    for child in possible_components(node, layout)
                    if (parts := [x for x in layout.parts[child.start : child.stop] if x in own])
                }
                for child in _like_things(held, job.span.start):
                    owners.append((each.path, child.path))
                    groups.append(held[child])
        if not groups:
            return
        from sceneproof.collision.clashes import find_clashes
        from sceneproof.collision.query import PairQuery

        causes: dict[str, Cause] = {}
        tolerance = getattr(check, "tolerance", None) or CONTACT_DEPTH
        for clash in find_clashes(PairQuery(groups, groups, job.span), tolerance):
            (owner, one), (same, other) = owners[clash.subject], owners[clash.target]
            if owner == same:
                fact = f"has no kind, and may be a group in which {one} runs into {other}"
                causes.setdefault(owner, Cause(owner, fact))
        if causes:
            yield Doubt([*causes.values()], confined=causes)


def _like_things(held: dict[Node, list[Part]], time: float) -> list[Node]:
    """One thing hangs together, and its pieces are single meshes."""
    if len(held) > 2:
        boxes = np.array([union(cage_boxes_of(parts, time)) for parts in held.values()])
        if np.ptp(components(len(boxes), *BoxTree(boxes).near(boxes, _APART))):
            return list(held)
    assembled = [child for child in held if size_of(child) > 1]
    return assembled if assembled[1:] else []
