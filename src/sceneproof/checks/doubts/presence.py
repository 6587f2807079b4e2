"""Doubts about whether something is there."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction
from sceneproof.checks.doubts.base import Cause, Doubt, DoubtKind, MeasuredRow
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.boxes import BoxTree
from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.steps import Fixed
from sceneproof.geometry.motion.timeline import ALWAYS, Span, merge
from sceneproof.geometry.tolerances import JUST_BEFORE
from sceneproof.scene.flipbook import swapped
from sceneproof.scene.frames import POINT
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of, form_of
from sceneproof.scene.rereading import PartKey, Reading, key_of
from sceneproof.scene.reshaping import without_faces
from sceneproof.scene.shading.effects import effects_of
from sceneproof.scene.shapes import EMPTY, Surface

_UNDRAWN = {"hidden": "is invisible", "guide": "is only a guide or a proxy", "empty": "is empty"}
_SWAP_REACH, _SWAP_SIZE = 0.25, 0.5
"""Shares of a part's diagonal: how near and how large another must be to take its place."""


class UndrawnMatch(DoubtKind):
    """A name like `Post_*` matches something that is hidden, a guide or empty."""

    code = "undrawn"
    remedy = "draw it or delete it; if it is not meant to count, add `hidden: exclude`"

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        check, nodes = row.check, row.job.scene.layout.nodes
        if check.hidden == "exclude" or check.needs_baseline:
            return
        changed: dict[PartKey, dict[str, Any]] = {}
        added: dict[str, Part] = {}
        causes, empty = [], []
        for selection in row.job.selections:
            is_subject = selection.expression == check.select
            for each in selection.undrawn:
                match, parts = each.subject, each.subject.parts + each.subject.unmeasured
                instancer = nodes.get(match.path.partition("[")[0]) if "[" in match.path else None
                if instancer and each.why == "hidden" and instancer.shown.ever(row.job.span):
                    continue  # The name matches the instancer, which is drawn.
                cause = Cause(match.path, _UNDRAWN[each.why], parts[0] if parts else None)
                if each.why == "hidden":
                    changed |= {key_of(part): {"shown": part.shown} for part in parts}
                elif each.why == "guide":
                    added |= {part.path: part for part in parts}
                elif check.reads != "surfaces" and match.path in nodes:
                    added[match.path] = Part(match.path, match.prim, POINT, match.pose, ALWAYS)
                elif check.follows_swaps and "isa:" in selection.expression:
                    continue  # It is asked for as a frame, and is followed as one.
                else:
                    if is_subject or check.more_geometry() != "helps":
                        empty.append((cause, is_subject))
                    continue
                causes.append(cause)
        if causes:
            yield Doubt(causes, Reading(changed, added), "with that counted")
        # What a missing subject would do to the others is no further finding.
        if subjects := {cause.name: cause for cause, is_subject in empty if is_subject}:
            yield Doubt([*subjects.values()], confined=subjects)
        if targets := [cause for cause, _ in empty if cause.name not in subjects]:
            yield Doubt(targets)


class Intermittent(DoubtKind):
    """Something is shown at only some times. A mesh that is swapped for another is not in doubt."""

    code, action = "intermittent", NextAction.REVIEW_FINDING
    remedy = (
        "if it is truly absent while hidden, add `hidden: exclude`, or have a reviewer `decide`"
    )

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        check, job = row.check, row.job
        if check.hidden or check.needs_baseline or check.reads != "surfaces":
            return
        switching = {part for part in job.scene.layout.parts if len(part.shown.keys)}
        if not switching:
            return
        keys = merge(part.shown.keys for part in switching)
        ever = Span(min(keys[0], job.span.start) - 1, max(keys[-1], job.span.end) + 1)
        candidates: dict[Part, None] = {}
        for expression in dict.fromkeys(each.expression for each in job.selections):
            selection = job.context.select(job.scene, expression, ever, False, check.grain())
            for each in selection.subjects:
                if parts := [part for part in each.parts if part in switching]:
                    followed = swapped(each.parts) if check.follows_swaps else ()
                    candidates |= dict.fromkeys(part for part in parts if part not in followed)
        causes, sizeless, changed = [], [], {}
        for part in _not_replaced(list(candidates)):
            stretches = job.span.split(part.shown.keys)
            if not (hidden := [each for each in stretches if not part.shown.at(each.start)]):
                continue
            cause = Cause(part.name, f"is hidden at {wording.seconds(hidden[0].start)}", part)
            middles = [(each.start + each.end) / 2 for each in hidden]
            present = replace(part, pose=_uncollapsed(part.pose, np.array(middles)))
            if all(_has_area(present, time) for time in middles):
                causes.append(cause)
                changed[key_of(part)] = {"shown": ALWAYS, "pose": present.pose}
            else:
                sizeless.append(cause)
        if causes:
            yield Doubt(causes, Reading(changed), "with that present throughout")
        if sizeless:
            yield Doubt(sizeless, confined=row.confined_to(sizeless))


def _uncollapsed(pose: Pose, times: Floats) -> Pose:
    """The pose, with a scale that is zero at any of the times held at its greatest."""
    steps = list(pose.chain.steps)
    for index, step in enumerate(steps):
        if len(step.keys) and not np.linalg.det(step.matrices(times)).all():
            matrices = step.matrices(step.keys)
            if not matrices[:, 3, :3].any():
                steps[index] = Fixed(matrices[np.abs(np.linalg.det(matrices)).argmax()])
    is_same = all(one is other for one, other in zip(steps, pose.chain.steps, strict=True))
    return pose if is_same else Pose.of([Fixed(pose.matrix), *steps])


def _has_area(part: Part, time: float) -> bool:
    sides = np.ptp(form_of(part, time).cage.box, axis=0)
    return bool(np.linalg.matrix_rank(sides[:, None] * part.pose.at(time)[:3, :3]) > 1)


def _not_replaced(parts: Sequence[Part]) -> list[Part]:
    """Those that appear or vanish at some time without a like part doing the opposite there."""
    switches: dict[float, tuple[list[Part], list[Part]]] = {}
    for part in parts:
        for time, appears in zip(part.shown.keys.tolist(), part.shown.states[1:], strict=True):
            switches.setdefault(round(time, 6), ([], []))[int(appears)].append(part)
    alone: set[Part] = set()
    for time, sides in switches.items():
        if not all(sides):
            alone.update(*sides)
            continue
        boxes = boxes_of(sides[0], time - JUST_BEFORE), boxes_of(sides[1], time + JUST_BEFORE)
        sizes = [lengths(each[:, 1] - each[:, 0]) for each in boxes]
        for own, other in ((0, 1), (1, 0)):
            ones, others = BoxTree(boxes[other]).near(boxes[own], _SWAP_REACH * sizes[own])
            replaced = ones[sizes[other][others] >= _SWAP_SIZE * sizes[own][ones]]
            alone.update(sides[own][i] for i in np.setdiff1d(range(len(sides[own])), replaced))
    return [part for part in parts if part in alone]


class Transparent(DoubtKind):
    """No renderer shows what is fully transparent, though it has geometry."""

    code, fails = "transparent", True
    remedy = "give it a material that can be seen, or delete it"

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        check = row.check
        surfaces = [part for part in row.parts if isinstance(part.shape, Surface)]
        causes: list[Cause] = []
        uncut: list[Cause] = []
        changed: dict[PartKey, dict[str, Any]] = {}
        for part, clear in effects_of(row.job.scene).transparent(surfaces, row.job.span).items():
            assert isinstance(part.shape, Surface)
            if clear.all():
                causes.append(Cause(part.path, "is fully transparent", part))
                changed[key_of(part)] = {"shape": EMPTY}
            elif row.may_lose_faces and check.more_geometry() != "harms":
                faces = wording.counted(int(clear.sum()), "fully transparent face")
                rest = without_faces(part.shape, clear)
                (causes if rest else uncut).append(Cause(part.path, f"has {faces}", part))
                changed |= {key_of(part): {"shape": rest}} if rest else {}
        if causes:
            yield Doubt(causes, Reading(changed), "without that")
        if uncut:
            yield Doubt(uncut, confined=row.confined_to(uncut))
