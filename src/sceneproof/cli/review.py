"""`sceneproof approve`, `submit`, `import`, `triage` and `decide`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final, Literal

from cyclopts import Parameter

from sceneproof.basics import limits, wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.statuses import Verdict
from sceneproof.cli.console import (
    print_error,
    print_line,
    print_notes,
    printable,
    showing_progress,
)
from sceneproof.cli.flags import NO_MODEL, USUAL_BOUNDS, BoundFlags, ModelFlags, about

if TYPE_CHECKING:
    from sceneproof.review.decisions import Decided

_CheckedWith = Annotated[Path, about("The review folder that `sceneproof check` was given.")]
_CHOICES: Final = ("accept", "reject", "more", "skip", "quit")


def approve(
    contract: Path,
    /,
    *,
    review: Path,
    by: str,
    scene: Path | None = None,
    baseline: Path | None = None,
    bundle_root: Path | None = None,
    yes: bool = False,
    bounds: BoundFlags = USUAL_BOUNDS,
) -> int:
    """Show a contract's scope as plain sentences, and record that its owner approves it.

    Exits 0 when it is recorded, and 3 when the owner declines.

    Parameters
    ----------
    contract
        The requirements, as YAML or JSON.
    review
        The job's review folder, outside the delivery.
    by
        The name of the person who approves.
    scene
        The scene whose materials and animation are agreed to. By default the one last checked with
        the review folder or, failing that, the next.
    baseline
        The scene before it was edited, which is part of the scope. By default the last check's.
    bundle_root
        The folder that holds the delivery. Relative contract, scene and baseline paths start here.
    yes
        Approve without being asked.
    """
    from sceneproof.report.printer import Printer
    from sceneproof.review import approval, terminal
    from sceneproof.review.records import signature

    by = signature(by, "approves")
    with limits.applying(bounds.limits()):
        request = approval.propose(
            contract, review, scene, baseline, bundle_root, bounds.allow_root
        )
    terminal.print_scope(request, Printer())
    print_notes(request.notes)
    if not yes:
        _require_terminal("nothing was approved", "Read the scope above, then add --yes")
        if _prompt(f"Approve this scope as {by}? [y/N] ").lower() not in ("y", "yes"):
            print("Nothing was approved.")
            return Verdict.NEEDS_REVIEW.exit_code
    approval.approve(request, by)
    print_line(
        f"Recorded the approval of scope {wording.short_hash(request.scope.digest)} by {by}."
    )
    return 0


def submit(
    *files: Path,
    review: _CheckedWith,
    request: Annotated[str | None, Parameter(name="--for")] = None,
    by: str | None = None,
    unchanged: bool = False,
) -> None:
    """Hand in pictures rendered elsewhere, or files of evidence.

    They are tied to the revision last checked with the review folder. If one is refused, none is
    kept.

    Parameters
    ----------
    files
        For a view, a PNG, JPEG or WebP image of the size that was asked. For evidence, any files.
    request
        The request that they answer, as the check named it. Without it, each file is named after
        its request, like label.front.png.
    by
        Who or what made them.
    unchanged
        State that a file which was handed in for an earlier revision holds for this one too. The
        reviewer is told.
    """
    from sceneproof.review import submissions

    for each in submissions.submit(files, review, request, by, unchanged):
        receipt, line = each.receipt, "Kept" if each.new else "Already had"
        revision = wording.short_hash(receipt.revision)
        line += f" {receipt.supplied_as} for {receipt.name}, revision {revision}"
        line += f", in place of the earlier {each.replaces.supplied_as}." if each.replaces else "."
        print_line(line)
        print_notes(receipt.notes)
    print("Check the scene again to put this before the reviewer.")


def import_results(
    file: Annotated[
        Path, about("The results, as YAML, JSON or JUnit XML. It must lie outside the delivery.")
    ],
    /,
    *,
    review: _CheckedWith,
    engine: Annotated[str | None, about("What ran, if the file does not say.")] = None,
    revision: Annotated[
        str | None,
        about("The revision that it ran on, from result.json, if the file does not say."),
    ] = None,
    row: Annotated[
        str | None,
        Parameter(name="--for"),
        about("The evidence requirement that all the tests of a JUnit file are about."),
    ] = None,
) -> None:
    """Import an outside engine's results as evidence for the revision last checked."""
    from sceneproof.review import imports

    kept, notes = imports.import_results(file, review, engine, revision, row)
    for each in kept:
        worst = next((it for it in each.results if it.status != "PASS"), each.results[0])
        among = f" ({len(each.results):,} results)" * (len(each.results) > 1)
        print_line(f"{each.id}{among}: {imports.sentence(worst)}")
    print_notes(notes)
    revision = wording.short_hash(kept[0].revision)
    print(f"Kept for revision {revision}. Check the scene again to apply it.")


def triage(
    *, review: _CheckedWith, context: tuple[Path, ...] = (), models: ModelFlags = NO_MODEL
) -> int:
    """Have a model sort the declared items of the last check, and say what could go wrong.

    It advises. An item is closed only where the contract's policy says that it needs no person.
    Exits 4 if the model gave no opinion on some item; the others are kept.

    Parameters
    ----------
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


def decide(
    row: Annotated[str | None, Parameter(name="id"), about("The row's id.")] = None,
    answer: Annotated[
        Literal["accept", "reject", "more"] | None,
        about("accept makes it PASS, reject makes it FAIL, and more asks for other evidence."),
    ] = None,
    /,
    *,
    review: _CheckedWith,
    by: Annotated[str, about("The name of the person who decides.")],
    note: Annotated[
        str | None, about("Why, or what is still wanted. The producer sees it.")
    ] = None,
) -> None:
    """Record a person's answer to an ask, an evidence requirement or a declared item.

    It applies to the revision last checked with the review folder, and lapses when the scene, the
    contract's scope or the evidence changes. With no answer it asks for one, and with no id it goes
    through all that are open.
    """
    from sceneproof.report.printer import Printer
    from sceneproof.review import decisions, terminal
    from sceneproof.review.records import signature

    by = signature(by, "decides")
    if row is not None and answer is not None:
        _print_decided(decisions.decide(row, answer, review, by, note))
    else:
        last, waiting = decisions.open_items(review, row)
        if not waiting:
            print("Nothing in the last check awaits a decision.")
            return
        ids = wording.listing([question.id for question, _ in waiting], 12)
        _require_terminal("nothing was decided", f"Give an id ({ids}) and accept, reject or more")
        for number, (question, answers) in enumerate(waiting, 1):
            terminal.print_question(
                question, answers, f"{number} of {len(waiting)}", review, Printer()
            )
            if (chosen := _choose()) == "quit":
                break
            if chosen != "skip":
                why = note or _prompt("Note (optional): ")
                _print_decided(decisions.decide(question.id, chosen, review, by, why, last))
    print("Check the scene again for its verdict.")


def _choose() -> Literal["accept", "reject", "more", "skip", "quit"]:
    """An empty line skips, so that pressing Return decides nothing."""
    while True:
        typed = _prompt("[a]ccept, [r]eject, [m]ore evidence, [s]kip or [q]uit? ", at_end="q")
        for choice in _CHOICES:
            if (typed.lower() or "s") in (choice, choice[0]):
                return choice


def _print_decided(decided: "Decided") -> None:
    ruling = decided.ruling
    about = f"{decided.scene}, revision {wording.short_hash(ruling.revision)}"
    print_line(f"Recorded {ruling.answer} for {ruling.id} by {ruling.by}, on {about}.")
    print_notes(decided.notes)


def _require_terminal(outcome: str, fix: str) -> None:
    if not (sys.stdin and sys.stdin.isatty()):
        raise InputError(f"{outcome}, because there is no terminal to ask in. {fix}.")


def _prompt(words: str, at_end: str = "") -> str:
    try:
        return input(printable(words)).strip()
    except EOFError:
        print()
        return at_end
