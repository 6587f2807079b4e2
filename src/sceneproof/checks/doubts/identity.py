"""Doubts about what a match is: one thing or several, and a frame or a thing that was emptied."""

import re
from collections.abc import Iterator

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.doubts.base import Cause, Doubt, DoubtKind, MeasuredRow
from sceneproof.geometry.arrays import lengths
from sceneproof.geometry.boxes import BoxTree, union
from sceneproof.geometry.tolerances import CONTACT_DEPTH
from sceneproof.geometry.topology import components
from sceneproof.scene.expressions import asks_for_names, lineage, parse, patterns
from sceneproof.scene.flipbook import join_swaps, swapped
from sceneproof.scene.frames import is_device
from sceneproof.scene.grouping import (
    components_of,
    has_body_schema,
    name_of,
    possible_components,
    size_of,
    stem_of,
)
from sceneproof.scene.kinematics import KinematicTree
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.placement import cage_boxes_of, form_of
from sceneproof.scene.rereading import Reading, key_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import EMPTY

_APART = 0.05
"""Metres: the widest gap between the pieces of one thing."""
_FRAME_NAME = re.compile(
    r"(^|_)(datum|grasp|locator|origin|pivot|point|pose|tcp|tip|tool0|tool_frame|waypoint)s?[\d_]*$"
)
"""Words that name no thing. `frame`, `tool`, `socket` and their like name things too."""
_WORD_START = re.compile("(?<=[a-z])(?=[A-Z])")
_MODELLED = ("", "box", "cone", "cube", "cylinder", "geom", "mesh", "object", "part", "sphere")
"""Stems that tools give to the pieces of one thing."""
_SAME_SIZE, _SHEET = 0.01, 0.05
"""Shares of a box's longest side."""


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

    The requirement settles it, by a predicate or by asking for a name that only frames have.
    """

    code = "emptied"
    remedy = "restore its geometry; if a bare frame is meant, end the pattern with {isa:Xform}"

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        check, scene = row.check, row.job.scene
        causes: dict[bool, dict[str, Cause]] = {True: {}, False: {}}
        expressions = [each.expression for each in row.job.selections]
        for selection in row.job.selections:
            is_subject = selection.expression == check.select
            # A check that follows geometry selects again for prims with none, as frames.
            is_followed = check.follows_swaps and expressions.count(selection.expression) > 1
            bare = [
                each
                for each in selection.subjects
                if (is_subject if each.is_frame else is_followed and not each.parts)
            ]
            texts = [each.text for each in patterns(parse(selection.expression))] if bare else []
            if any("{" in text for text in texts):
                continue
            asked = [text.rpartition("/")[2].replace("*", "") for text in texts]
            for each in bare:
                node = scene.layout.nodes.get(each.path)
                # The point that stands for an empty match in another reading is no frame.
                if not node or size_of(node) or _is_frame(node, asked, scene):
                    continue
                if each.is_frame or not _marks_its_parent(node, scene):
                    causes[is_subject][each.path] = Cause(each.path, "has no geometry")
        if causes[True]:
            yield Doubt([*causes[True].values()], confined=causes[True])
        if causes[False]:
            yield Doubt([*causes[False].values()])


def _marks_its_parent(node: Node, scene: Scene) -> bool:
    """It is a fixed point on one thing, as `Pipe/End` is, so to follow it is to follow that."""
    layout, above = scene.layout, node.path.rpartition("/")[0]
    if above.count("/") < 2 or node.prim.GetKind() or components_of(layout.nodes[above], layout):
        return False
    parts = layout.parts[layout.nodes[above].start : layout.nodes[above].stop]
    return any(part.pose.chain is node.pose.chain for part in parts)


def _is_frame(node: Node, asked: list[str], scene: Scene) -> bool:
    """A device, a point on a jointed link, or what the requirement calls by a frame's name."""
    own, *wanted = (_WORD_START.sub("_", name).lower() for name in (name_of(node), *asked))
    if is_device(node.prim) or (_FRAME_NAME.search(own) and any(map(_FRAME_NAME.search, wanted))):
        return True
    tree = KinematicTree(scene)
    body = tree.body_at(node.path)
    return body is not None and any(body in tree.held_by(joint) for joint in tree.joints)


class UnmarkedGroup(DoubtKind):
    """An Xform with no `kind` may be one thing, whose pieces may overlap, or a group."""

    code = "unmarked-group"
    remedy = 'move them apart, or if it is one thing give it the kind "component"'

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        check, job = row.check, row.job
        if check.grain() != "components" or not job.among:
            return
        layout, owners, groups, whole = job.scene.layout, [], [], []
        for each in dict.fromkeys(each for each, is_subject in row.things if is_subject):
            if each.parts[1:] and (node := layout.nodes.get(each.path)):
                own = set(each.parts)
                held = {
                    child: parts
                    for child in possible_components(node, layout)
                    if (parts := [x for x in layout.parts[child.start : child.stop] if x in own])
                }
                things = _like_things(node, held, job.span.start)
                whole += [each.path] * (len(things) < len(held) > 1)
                for child in things:
                    owners.append((each.path, child.path))
                    groups.append(held[child])
        if whole:
            job.note(
                f"Taken as one thing each, so not searched for overlaps within: "
                f'{wording.listing(whole)}. To take one apart, give it the kind "group".'
            )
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


def _like_things(node: Node, held: dict[Node, list[Part]], time: float) -> list[Node]:
    """One thing hangs together, and its pieces are single meshes that are not all of one sort."""
    if len(held) > 1 and _are_one_sort(node, held, time):
        return list(held)
    if len(held) > 2:
        boxes = np.array([union(cage_boxes_of(parts, time)) for parts in held.values()])
        if np.ptp(components(len(boxes), *BoxTree(boxes).near(boxes, _APART))):
            return list(held)
    assembled = [child for child in held if size_of(child) > 1]
    return assembled if assembled[1:] else []


def _are_one_sort(node: Node, held: dict[Node, list[Part]], time: float) -> bool:
    """Like `Crate_1` and `Crate_2`, by name or by size. Crossed cards are one plant, though."""
    first, *others = {stem_of(child) for child in held}
    if not others and first not in _MODELLED and stem_of(node) not in first:
        return True
    if any(parts[1:] for parts in held.values()):
        return False
    sides = np.sort([
        np.ptp(form_of(part, time).cage.box, axis=0) * lengths(part.pose.at(time)[:3, :3])
        for (part,) in held.values()
    ])  # fmt: skip
    is_alike = np.ptp(sides, axis=0).max() <= _SAME_SIZE * sides.max()
    return bool(is_alike and sides.min() > _SHEET * sides.max())
