"""delivery.files: what the walk over the bundle found."""

from sceneproof.checks.delivery.faults import Faults
from sceneproof.checks.outcome import Outcome, undecided
from sceneproof.scene.bundle import Bundle


def check_files(bundle: Bundle) -> Outcome:
    """Needs no stage, so it also speaks for a scene that cannot be parsed."""
    problems, faults = bundle.problems, Faults()
    for problem in problems:
        if not problem.undecided:
            faults.add(problem.subject, problem.code, problem.message)
    outcome = faults.outcome(0)
    faulty = {observation.subject for observation in outcome.observations}
    for problem in problems:
        if problem.subject not in faulty:
            faulty.add(problem.subject)
            outcome.observations.append(undecided(problem.subject, problem.code, problem.message))
    delivered = {file.path for file in bundle.files}
    outcome.inspected = len(delivered | {subject.removeprefix("./") for subject in faulty})
    outcome.inspected = max(outcome.inspected, len(faulty))
    outcome.notes = bundle.notes
    return outcome
