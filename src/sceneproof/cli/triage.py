"""`sceneproof triage`."""

from pathlib import Path

from sceneproof.basics import wording
from sceneproof.basics.statuses import Verdict
from sceneproof.cli.console import print_error, showing_progress
from sceneproof.cli.models import NO_MODEL, ModelFlags


def triage(*, review: Path, context: tuple[Path, ...] = (), models: ModelFlags = NO_MODEL) -> int:
    """Have a model sort the declared items of the last check, and say what could go wrong.

    It advises. An item is closed only where the contract's policy says that it needs no person.
    Exits 4 if the model gave no opinion on some item; the others are kept.

    Parameters
    ----------
    review
        The review folder that `sceneproof check` was given.
    context
        A text, Markdown or CSV file of the owner's for the model to read, such as the brief. Repeat
        it for several.
    """
    from sceneproof.report.printer import Printer
    from sceneproof.review import terminal, triage

    with showing_progress() as progress:
        items = triage.triage(review, models.settings(), context, progress)
    terminal.print_triage(items, Printer())
    if failed := [each for each in items if each.error]:
        print_error(f"{wording.counted(len(failed), 'item')} not sorted: {failed[0].error}")
        return Verdict.ERROR.exit_code
    return 0
