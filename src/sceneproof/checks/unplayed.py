"""A conversion that leaves motion out must not let a check of motion pass."""

from sceneproof.basics.statuses import NextAction
from sceneproof.checks.base import Check
from sceneproof.checks.outcome import Outcome, undecided
from sceneproof.scene.scene import Scene


def doubt_unplayed(check: Check, outcome: Outcome, scene: Scene) -> Outcome:
    """Turns each PASS into UNKNOWN, unless the row is only about time 0."""
    account = scene.bundle.conversion
    if account is None or not account.unplayed:
        return outcome
    lasts = check.continuous and check.at is None
    if not (lasts or check.kind == "duration" or outcome.interval not in (None, (0, 0))):
        return outcome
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
    return outcome
