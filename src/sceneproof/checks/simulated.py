"""What a simulated row needs: physics that can be run, and subjects that take part in it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sceneproof.checks.outcome import Measurement, Settled, errored, failed, undecided
from sceneproof.scene.kinematics import InvalidPhysics, KinematicTree, Untranslatable
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject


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
