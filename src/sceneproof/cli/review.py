"""`sceneproof submit` and `sceneproof decide`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from sceneproof.cli.console import printable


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


def _short(revision: str) -> str:
    return revision.rpartition(":")[2][:12]


def _print_notes(notes: list[str]) -> None:
    for note in notes:
        print(f"note: {printable(note)}", file=sys.stderr)
