"""A conversion that leaves motion out must not let a check of motion pass."""

from dataclasses import replace

from sceneproof.basics.statuses import NextAction, Status
from sceneproof.checks.base import Check, SubjectCheck
from sceneproof.checks.outcome import Outcome, undecided
from sceneproof.scene.scene import Scene


def doubt_unplayed(check: Check, outcome: Outcome, scene: Scene) -> Outcome:
    """What holds at time 0 alone still stands."""
    account = scene.bundle.conversion
    if account is None or not account.unplayed:
        return outcome
    lasts = isinstance(check, SubjectCheck) and check.continuous and check.at is None
    if not (lasts or check.kind == "duration" or outcome.interval not in (None, (0, 0))):
        return outcome
    message = f"complies in the motion that was converted, but {account.unplayed}"
    outcome.notes.append(f"Not all motion was converted: {account.unplayed}.")
    if not outcome.observations and outcome.inspected:
        outcome.observations.append(undecided(scene.bundle.path.name, "not-converted", message))
    outcome.observations = [
        replace(
            each,
            status=Status.UNKNOWN,
            code="not-converted",
            message=message,
            action=NextAction.PROVIDE_EVIDENCE,
        )
        if each.status is Status.PASS
        else each
        for each in outcome.observations
    ]
    return outcome
