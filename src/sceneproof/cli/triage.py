"""`sceneproof triage`."""

from pathlib import Path

from sceneproof.basics.statuses import Verdict
from sceneproof.cli.console import print_error, showing_progress
from sceneproof.cli.models import NO_MODEL, ModelFlags

_FIRST = ("high", "medium", "low", "needs_person", "needs_context", "routine", None)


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
    from rich.console import Console

    from sceneproof.basics import wording
    from sceneproof.report import advice, text
    from sceneproof.report.printer import Printer
    from sceneproof.review import triaging

    with showing_progress() as progress:
        items = triaging.triage(review, models.settings(), context, progress)
    out = Printer(Console())
    items.sort(key=lambda i: _FIRST.index(i.opinion and (i.opinion.risk or i.opinion.answer)))
    for each in items:
        out.line((f"{each.question.id}  ", "bold"), text.prose(each.question.says))
        lines = advice.lines(each.opinion, each.policy, whole=True)
        if each.error or not lines:
            lines.append([f"Not sorted: {each.error or 'a person has decided it.'}"])
        for line in lines:
            out.line("  ", *line, hang=4)
        out.gap()
    closed = sum(each.policy.closed for each in items)
    out.line(
        f"{wording.counted(len(items), 'item')}, {closed:,} closed by the policy. "
        "Check the scene again for its verdict and report."
    )
    if failed := [each for each in items if each.error]:
        print_error(f"{wording.counted(len(failed), 'item')} not sorted: {failed[0].error}")
        return Verdict.ERROR.exit_code
    return 0
