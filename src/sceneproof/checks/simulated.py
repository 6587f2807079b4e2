"""What a simulated row needs: physics that can be run, and subjects that take part in it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sceneproof.basics import wording
from sceneproof.checks.context import Context, Job
from sceneproof.checks.outcome import Measurement, Outcome, Settled, errored, failed, undecided
from sceneproof.scene.kinematics import InvalidPhysics, KinematicTree, Untranslatable
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject

if TYPE_CHECKING:
    from sceneproof.checks.base import Check

_CLEARLY = 3
"""A fault of so many times the distance between two runs is not one of rounding."""


@contextmanager
def simulating(name: str) -> Iterator[None]:
    """Settles the row if the simulation cannot be run."""
    from sceneproof.physics.world import MissingEngine

    try:
        yield
    except MissingEngine as error:
        raise Settled(errored(name, "missing-extra", str(error))) from None
    except Untranslatable as error:
        conclude = failed if isinstance(error, InvalidPhysics) else undecided
        raise Settled(conclude(name, "not-simulated", f"cannot be simulated: {error}")) from None


def unsimulated(
    subjects: Sequence[Subject], targets: Sequence[Subject], scene: Scene
) -> Iterator[Measurement]:
    """Failures for subjects that physics does not move. A fence may stand still beside a robot."""
    tree = KinematicTree(scene)
    free = {path for path in tree.bodies if not tree.is_kinematic(path)}
    jointed = free & {body for joint in tree.joints for body in tree.held_by(joint)}

    def left_out(subject: Subject) -> str | None:
        """A part that is in no free body. A mechanism may have a frame that is not."""
        paths = [part.instancer or part.path for part in subject.parts] or [subject.path]
        bodies = {path: tree.body_at(path) for path in paths}
        if not jointed.isdisjoint(bodies.values()):
            return None
        return next((path for path, body in bodies.items() if body not in free), None)

    if all(map(left_out, targets)):
        for subject in subjects:
            if path := left_out(subject):
                which = "it" if path == subject.path else path
                message = (
                    f"is not simulated, since {which} is in no free rigid body; apply "
                    "PhysicsRigidBodyAPI, and leave it enabled and not kinematic"
                )
                yield failed(subject.path, "not-simulated", message)


def reproduced(check: Check, found: list[Measurement], job: Job) -> list[Measurement]:
    """Where two runs part, a PASS must hold in both, and a miss must be wider than they part."""
    if (rerun := job.context.rerun) is None:
        return found
    tree = KinematicTree(job.scene)
    chosen = [subject for selection in job.selections for subject in selection.subjects]
    bodies = {tree.body_at(x.instancer or x.path) for subject in chosen for x in subject.parts}
    if not (spread := max((rerun.spread(body, job.span.end) for body in bodies), default=0.0)):
        return found
    fact = f"two runs that differ only by rounding part by {wording.length(spread)}"
    job.note(f"The motion is not reproducible: {fact}.")
    other = Outcome()
    try:
        check.measure_selection(Job(Context(rerun.scene), job.span), other)
    except Settled as settled:
        other.measurements += settled.measurements
    faulty = {name for x in other.measurements if not x.holds for name in (x.subject, x.other)}

    def is_chance(each: Measurement) -> bool:
        if each.holds is not False:
            return bool(each.holds) and each.subject in faulty
        miss = each.measured if check.unit == "m" and isinstance(each.measured, float) else 0.0
        is_wide = miss > _CLEARLY * spread
        return job.span.is_moment and each.time is not None and not is_wide

    message = f"cannot be judged, since {fact}; simulate for less time, or start it off its balance"
    return [undecided(x.subject, "not-reproduced", message) if is_chance(x) else x for x in found]
