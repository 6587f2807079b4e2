"""`sceneproof prepare`, `draft` and `audit`."""

import shlex
from collections import Counter
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from sceneproof.basics import limits, wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.statuses import Verdict
from sceneproof.cli.console import (
    print_aside,
    print_document,
    print_error,
    print_line,
    showing_progress,
)
from sceneproof.cli.flags import NO_MODEL, USUAL_BOUNDS, BoundFlags, ModelFlags


def prepare(
    brief: list[Path],
    /,
    *,
    scene: Path,
    out: Path,
    illustrative: list[Path] | None = None,
    question: list[str] | None = None,
    capture_budget: int = 32,
    bundle_root: Path | None = None,
    record: Path | None = None,
    models: ModelFlags = NO_MODEL,
    bounds: BoundFlags = USUAL_BOUNDS,
) -> int:
    """Have a model propose a contract from a brief. Code verifies its quotes and numbers.

    Parameters
    ----------
    brief
        Authoritative sources (Markdown, text, PDF, images, CSV, xlsx), or a YAML manifest.
    scene
        The scene whose prims the contract will name. It need not be right yet.
    out
        The contract to write: a new .yaml file.
    illustrative
        A source that sets no target. May be repeated.
    question
        Something that the owner has not decided. May be repeated.
    capture_budget
        The most pictures that the contract's questions may ask for; by default 32.
    bundle_root
        The folder that holds every file of the scene; by default the scene's.
    record
        Where the calls are recorded; by default beside the contract, as NAME.calls.jsonl.
    """
    from sceneproof.advisers.briefs.reading import read_brief
    from sceneproof.advisers.calling import open_model
    from sceneproof.workflows.contracts import preparing

    if models.model is None:
        raise InputError(
            "prepare needs a model: give --model PROVIDER:NAME. "
            "`sceneproof draft` needs none, and starts from a good scene."
        )
    read = read_brief(brief, illustrative or (), question or ())
    recording = record or out.parent / f"{out.stem}.calls.jsonl"
    model, author = open_model(models.settings(), recording, print_aside)
    with limits.applying(bounds.limits()), showing_progress() as progress:
        made = preparing.prepare(
            read,
            scene,
            out,
            model,
            author=author,
            bundle_root=bundle_root,
            allow_roots=bounds.allow_root,
            capture_budget=capture_budget,
            progress=progress,
        )
    print_line(f"Read {', '.join(f'{each.name} ({each.role})' for each in read.sources)}.")
    print_line(f"Proposed by {author}:")
    for entry in made.agreed:
        written = entry.written
        kind = written.get("check") or next(k for k in ("ask", "evidence", "gap") if k in written)
        print_line(f"  {written['id']} ({kind}) from {written['source']}")
        for comment in entry.comments:
            print_line(f"    {comment}")
    for title, entries in (("To be settled:", made.unsettled), ("Not covered:", made.uncovered)):
        if entries:
            print_line(title)
        for written in (entry.written for entry in entries):
            source = f" [{written['source']}]" if "source" in written else ""
            severity = written.get("severity", "required")
            print_line(f"  {written['id']} ({severity}): {written['gap']}{source}")
    for note in made.notes:
        print_line(note)
    print_line(f"Its questions need {made.pictures} of the {capture_budget} pictures allowed.")
    print_line(f"Wrote {out}. It accepts nothing until its owner approves it:")
    print_line(f"  sceneproof approve {shlex.quote(str(out))} --review DIR --by NAME")
    return 0


def draft(
    scene: Path,
    /,
    *,
    out: Path,
    bundle_root: Path | None = None,
    proposed: bool = False,
    bounds: BoundFlags = USUAL_BOUNDS,
) -> int:
    """Write a starter contract from a scene that is known to be good. It needs no model.

    Parameters
    ----------
    scene
        A USD file, or a glTF, OBJ or STL one.
    out
        The contract to write: a new .yaml file.
    bundle_root
        The folder that holds every file of the scene; by default the scene's.
    proposed
        Mark it as proposed, so that it accepts nothing until it is approved.
    """
    from sceneproof.workflows.contracts import drafting

    with limits.applying(bounds.limits()), showing_progress() as progress:
        made = drafting.draft(
            scene,
            out,
            bundle_root=bundle_root,
            allow_roots=bounds.allow_root,
            proposed=proposed,
            progress=progress,
        )
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(made.kinds).most_common())
    print_line(f"Wrote {out}, with {wording.counted(len(made.kinds), 'requirement')}: {kinds}.")
    for note in made.notes:
        print_line(note)
    print_line(
        "Delete what may change, and add what the scene is for. Then, for the next revision:"
    )
    print_line(f"  sceneproof check SCENE --contract {shlex.quote(str(out))}")
    return 0


def audit(
    scene: Path,
    /,
    *,
    contract: Path | None = None,
    declared: Path | None = None,
    brief: list[Path] | None = None,
    bundle_root: Path | None = None,
    record: Path | None = None,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
    models: ModelFlags = NO_MODEL,
    bounds: BoundFlags = USUAL_BOUNDS,
) -> int:
    """Ask about what nobody declared. It gives no verdict, and a model only adds questions.

    Parameters
    ----------
    scene
        A USD file, or a glTF, OBJ or STL one.
    contract
        The requirements. What they touch is not asked about.
    declared
        The producer's list of its own choices.
    brief
        A source of the brief, or its manifest, for a model to read. May be repeated.
    bundle_root
        The folder that holds the delivery. Relative scene and contract paths start here.
    record
        Where a model's calls are recorded. Needed with --model, except for a replay.
    as_json
        Print a JSON document.
    """
    from sceneproof.advisers.briefs.reading import read_brief
    from sceneproof.advisers.calling import open_model
    from sceneproof.workflows.contracts import auditing

    model = author = None
    if models.model is not None:
        if record is None and not models.model.startswith("replay:"):
            raise InputError("a model's calls are recorded. Give --record FILE, like calls.jsonl.")
        model, author = open_model(models.settings(), record, print_aside)
    elif brief:
        raise InputError("only a model reads --brief. Give --model, or leave the brief out.")
    read = read_brief(brief) if brief else None
    with limits.applying(bounds.limits()), showing_progress() as progress:
        found = auditing.audit(
            scene,
            contract=contract,
            declared=declared,
            brief=read,
            bundle_root=bundle_root,
            allow_roots=bounds.allow_root,
            model=model,
            author=author,
            progress=progress,
        )
    if as_json:
        print_document(found.model_dump_json(indent=2))
    else:
        print_line(f"{wording.counted(len(found.questions), 'question')} about {found.scene}")
        for number, each in enumerate(found.questions, 1):
            print_line(
                f"{number:3}. {each.question}" + f" (asked by {author})" * (each.by == "model")
            )
            for citation in each.citations:
                print_line(f'       {citation.source}: "{citation.text}"')
        for note in found.notes:
            print_line(note)
    if found.error:
        print_error(f"the model added nothing: {found.error}")
    return Verdict.ERROR.exit_code if found.error else 0
