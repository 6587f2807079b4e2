"""`sceneproof approve`, `submit` and `decide`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from sceneproof.basics.errors import InputError
from sceneproof.basics.statuses import Verdict
from sceneproof.cli.console import printable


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
    from rich.console import Console

    from sceneproof.acceptance.review.records import signature
    from sceneproof.report import scope
    from sceneproof.report.printer import Printer
    from sceneproof.workflows import approving

    by = signature(by, "approves")
    proposal = approving.propose(contract, review, scene, baseline, bundle_root)
    out, digest = Printer(Console()), _short(proposal.scope.digest)
    out.line((f"The scope of {proposal.contract}", "bold"), (f" ({digest})", "dim"))
    scope.print_terms(proposal.scope.terms, out)
    out.gap()
    if seen := proposal.scene:
        scope.print_reference(seen.name, seen.revision, seen.features, out)
    else:
        out.line("No scene yet: the first one checked sets the materials and animation agreed to.")
    if proposal.earlier is not None:
        scope.print_changes(proposal.earlier, proposal.changes, proposal.gained, out)
    out.gap()
    _print_notes(proposal.notes)
    if not yes:
        _require_terminal("nothing was approved", "Read the scope above, then add --yes")
        if _prompt(f"Approve this scope as {by}? [y/N] ").lower() not in ("y", "yes"):
            print("Nothing was approved.")
            return Verdict.NEEDS_REVIEW.exit_code
    approving.approve(proposal, by)
    print(printable(f"Recorded the approval of scope {digest} by {by}."))
    return 0


def submit(
    *files: Path,
    review: Path,
    request: Annotated[str | None, Parameter(name="--for")] = None,
    by: str | None = None,
    unchanged: bool = False,
) -> int:
    """Hand in pictures rendered elsewhere, or files of evidence.

    They are tied to the revision last checked with the review folder. If one is refused, none is
    kept.

    Parameters
    ----------
    files
        For a view, a PNG, JPEG or WebP image of the size that was asked. For evidence, any files.
    review
        The review folder that `sceneproof check` was given.
    request
        The request that they answer, as the check named it. Without it, each file is named after
        its request, like label.front.png.
    by
        Who or what made them.
    unchanged
        State that a file which was handed in for an earlier revision holds for this one too. The
        reviewer is told.
    """
    from sceneproof.workflows import evidence

    for each in evidence.submit(files, review, request, by, unchanged):
        receipt, line = each.receipt, "Kept" if each.new else "Already had"
        line += f" {receipt.supplied_as} for {receipt.name}, revision {_short(receipt.revision)}"
        line += f", in place of the earlier {each.replaces.supplied_as}." if each.replaces else "."
        print(printable(line))
        _print_notes(receipt.notes)
    print("Check the scene again to put this before the reviewer.")
    return 0


def decide(
    row: Annotated[str, Parameter(name="id")],
    answer: Literal["accept", "reject", "more"],
    /,
    *,
    review: Path,
    by: str,
    note: str | None = None,
) -> int:
    """Record a person's answer to an ask or evidence requirement.

    It applies to the revision last checked with the review folder, and lapses when the scene, the
    contract's scope or the evidence changes.

    Parameters
    ----------
    row
        The requirement's id.
    answer
        accept makes it PASS, reject makes it FAIL, and more asks for other evidence.
    review
        The review folder that `sceneproof check` was given.
    by
        The name of the person who decides.
    note
        Why, or what is still wanted. The producer sees it.
    """
    from sceneproof.workflows import deciding

    decided = deciding.decide(row, answer, review, by, note)
    ruling = decided.ruling
    about = f"{decided.scene}, revision {_short(ruling.revision)}"
    print(printable(f"Recorded {answer} for {ruling.id} by {ruling.by}, on {about}."))
    _print_notes(decided.notes)
    print("Check the scene again for its verdict.")
    return 0


def _require_terminal(outcome: str, fix: str) -> None:
    if not (sys.stdin and sys.stdin.isatty()):
        raise InputError(f"{outcome}, because there is no terminal to ask in. {fix}.")


def _prompt(words: str, at_end: str = "") -> str:
    try:
        return input(printable(words)).strip()
    except EOFError:
        print()
        return at_end


def _short(revision: str) -> str:
    return revision.rpartition(":")[2][:12]


def _print_notes(notes: list[str]) -> None:
    for note in notes:
        print(f"note: {printable(note)}", file=sys.stderr)
