"""Doubts about a scene whose physics does other than what is drawn suggests."""

from collections.abc import Iterator

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction
from sceneproof.checks.doubts.base import Cause, Doubt, DoubtKind, MeasuredRow
from sceneproof.geometry.arrays import lengths
from sceneproof.geometry.boxes import corners
from sceneproof.geometry.motion.timeline import Span, grid
from sceneproof.geometry.tolerances import SLACK
from sceneproof.scene.kinematics import KinematicTree, Untranslatable
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import form_of
from sceneproof.scene.rereading import key_of


class MovedByScene(DoubtKind):
    """A check that lets things go reads what is drawn. A simulator or a player may differ."""

    code = "moved-by-scene"
    remedy = (
        "give it and its support colliders that hold it at rest; if it is animated, name the "
        "moment with `at`"
    )

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        check, job = row.check, row.job
        seconds, tolerance = getattr(check, "seconds", 0.0), getattr(check, "tolerance", 0.0)
        if not (check.uses_gravity and seconds):
            return
        held = {each.subject for each in row.outcome.measurements if each.holds}
        parts = [(x.path, part) for x, _ in row.things if x.path in held for part in x.parts]
        tree, causes = KinematicTree(job.scene), dict[str, Cause]()

        def note(path: str, part: Part, span: Span, by: str) -> None:
            if (far := _farthest_move(part, span)) > tolerance + SLACK:
                fact = f"is moved {wording.length(float(f'{far:.3g}'))} by {by}"
                causes.setdefault(path, Cause(path, fact))

        free = []
        for path, part in parts:
            body = tree.body_at(part.instancer or part.path)
            if body and not tree.is_kinematic(body):
                free.append((path, part))
            if not check.names_time:
                note(path, part, job.context.whole, "its animation")
        try:
            moved = job.context.simulated(seconds)[0].scene.layout.parts if free else []
        except Untranslatable as error:
            fact = f"is a rigid body, but the scene's own physics cannot be run: {error}"
            causes |= {path: Cause(path, fact) for path, _ in free}
        else:
            simulated = {key_of(part): part for part in moved}
            for path, part in free:
                run = simulated.get(key_of(part), part)
                note(path, run, Span(0.0, seconds), "the scene's own physics")
        if causes:
            yield Doubt([*causes.values()], confined=causes)


class UnseenCollider(DoubtKind):
    """A simulator collides with what is not drawn. Someone who watches sees no cause."""

    code, action = "unseen-collider", NextAction.REVIEW_FINDING
    remedy = (
        "draw it, or let what is drawn collide in its place; if it is meant, add "
        "`geometry: collision`, or have a reviewer `decide`"
    )

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        check, unseen = row.check, row.job.context.unseen
        if not unseen or check.geometry == "collision" or check.hidden == "include":
            return
        tree, causes = KinematicTree(row.job.scene), []
        for part in row.parts:
            if name := unseen.get(tree.body_at(part.instancer or part.path) or ""):
                causes.append(
                    Cause(name, "is a collider that is not drawn, and bears a force", part)
                )
        if causes:
            yield Doubt(causes, confined=row.confined_to(causes))


def _farthest_move(part: Part, span: Span) -> float:
    """Of a corner of its box, at any key."""
    if not part.pose.moves:
        return 0.0
    matrices = part.pose.matrices(grid(part.pose.chain.keys, span.start, span.end))
    places = corners(form_of(part, span.start).cage.box) @ matrices[:, :3, :3] + matrices[:, 3:, :3]
    return float(np.max(lengths(places - places[0])))
