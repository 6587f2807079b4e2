"""Turning a PASS into UNKNOWN where some of the geometry or the motion was never measured."""

from collections.abc import Iterator

from sceneproof.basics.statuses import NextAction
from sceneproof.checks.outcome import Measurement, Outcome, undecided
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Unmeasurable


def unmeasured_reason(subject: Subject) -> str:
    """`/World/Cable is a set of curves`."""
    part = subject.unmeasured[0]
    assert isinstance(part.shape, Unmeasurable)
    more = len(subject.unmeasured) - 1
    return f"{part.path} {part.shape.reason}" + (f" (and {more:,} more)" if more else "")


def unmeasured_doubt(subject: Subject, verb: str = "holds") -> str:
    """The message for geometry of the subject's that cannot be measured."""
    return (
        f"{verb} geometry that cannot be measured: {unmeasured_reason(subject)}; "
        "deliver it as a sound mesh, or subtract it from the selection"
    )


def doubt_unmeasured(found: list[Measurement], subjects: list[Subject]) -> Iterator[Measurement]:
    """A subject that could be measured only in part, or not at all, does not pass."""
    partial = {subject.path: subject for subject in subjects if subject.unmeasured}
    for each in found:
        if each.holds and each.subject in partial:
            yield each.doubted("unmeasurable", unmeasured_doubt(partial[each.subject]))
        else:
            yield each
    for subject in partial.values():
        if not subject.parts:
            yield undecided(subject.path, "unmeasurable", unmeasured_doubt(subject))


def doubt_unconverted(outcome: Outcome, scene: Scene) -> None:
    """For a scene that was converted from another format, with some of its motion left out."""
    account = scene.bundle.conversion
    if account is None or not account.unplayed:
        return
    message = f"complies in the motion that was converted, but {account.unplayed}"
    outcome.notes.append(f"Not all motion was converted: {account.unplayed}.")
    if not outcome.measurements and outcome.inspected:
        outcome.measurements.append(undecided(scene.bundle.path.name, "not-converted", message))
    outcome.measurements = [
        each.doubted("not-converted", message, action=NextAction.PROVIDE_EVIDENCE)
        if each.holds
        else each
        for each in outcome.measurements
    ]
