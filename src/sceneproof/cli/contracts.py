"""`sceneproof prepare`, `draft`, `audit` and `probe`, which help to write a contract."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
from sceneproof.cli.flags import (
    NO_MODEL,
    USUAL_BOUNDS,
    BoundFlags,
    Flags,
    JsonDocumentFlag,
    ModelFlags,
    SceneFile,
    about,
)
from sceneproof.workflows.options import AuditOptions, DraftOptions, PrepareOptions, ProbeOptions

if TYPE_CHECKING:
    from sceneproof.probe.runner import ProbeResult

_NO_AUDIT_OPTIONS = AuditOptions()
_UNCAUGHT_TITLES = {
    "unknown": "Not caught, but left for review",
    "flagged": "Flagged only by advice, which does not count in the verdict",
    "missed": "Not noticed at all",
}


def prepare(
    brief: Annotated[
        list[Path],
        about(
            "Authoritative sources (Markdown, text, PDF, images, CSV, xlsx), or a YAML manifest."
        ),
    ],
    /,
    *,
    options: Flags[PrepareOptions],
    models: ModelFlags = NO_MODEL,
    bounds: BoundFlags = USUAL_BOUNDS,
) -> None:
    """Have a model propose a contract from a brief. Code verifies its quotes and numbers."""
    from sceneproof.workflows import advising

    if models.model is None:
        raise InputError(
            "prepare needs a model: give --model PROVIDER:NAME. "
            "`sceneproof draft` needs none, and starts from a good scene."
        )
    out = options.out
    recording = options.record or out.parent / f"{out.stem}.calls.jsonl"
    model = advising.open_model(models.settings(), recording, print_aside)
    with limits.applying(bounds.limits()), showing_progress() as progress:
        made = advising.prepare(brief, options, model, bounds.allow_root, progress)
    print_line(f"Read {made.sources}.")
    print_line(f"Proposed by {model.author}:")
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
    budget = options.capture_budget
    print_line(f"Its questions need {made.pictures} of the {budget} pictures allowed.")
    print_line(f"Wrote {out}. It accepts nothing until its owner approves it:")
    print_line(f"  sceneproof approve {shlex.quote(str(out))} --review DIR --by NAME")


def draft(
    scene: SceneFile, /, *, options: Flags[DraftOptions], bounds: BoundFlags = USUAL_BOUNDS
) -> None:
    """Write a starter contract from a scene that is known to be good. It needs no model."""
    from sceneproof.workflows import advising

    with limits.applying(bounds.limits()), showing_progress() as progress:
        made = advising.draft(scene, options, bounds.allow_root, progress)
    out = options.out
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(made.kinds).most_common())
    print_line(f"Wrote {out}, with {wording.counted(len(made.kinds), 'requirement')}: {kinds}.")
    for note in made.notes:
        print_line(note)
    print_line(
        "Delete what may change, and add what the scene is for. Then, for the next revision:"
    )
    print_line(f"  sceneproof check SCENE --contract {shlex.quote(str(out))}")


def audit(
    scene: SceneFile,
    /,
    *,
    options: Flags[AuditOptions] = _NO_AUDIT_OPTIONS,
    as_json: JsonDocumentFlag = False,
    models: ModelFlags = NO_MODEL,
    bounds: BoundFlags = USUAL_BOUNDS,
) -> int:
    """Ask about what nobody declared. It gives no verdict, and a model only adds questions."""
    from sceneproof.workflows import advising

    model = None
    if settings := models.settings_if_given():
        if options.record is None and not settings.name.startswith("replay:"):
            raise InputError("a model's calls are recorded. Give --record FILE, like calls.jsonl.")
        model = advising.open_model(settings, options.record, print_aside)
    elif options.record:
        raise InputError("--record keeps a model's calls. Give --model, or leave it out.")
    elif options.brief:
        raise InputError("only a model reads --brief. Give --model, or leave the brief out.")
    with limits.applying(bounds.limits()), showing_progress() as progress:
        found = advising.audit(scene, options, model, bounds.allow_root, progress)
    if as_json:
        print_document(found.model_dump_json(indent=2))
    else:
        print_line(f"{wording.counted(len(found.questions), 'question')} about {found.scene}")
        for number, each in enumerate(found.questions, 1):
            asked_by = f" (asked by {found.model})" if each.by == "model" else ""
            print_line(f"{number:3}. {each.question}{asked_by}")
            for citation in each.citations:
                print_line(f'       {citation.source}: "{citation.text}"')
        for note in found.notes:
            print_line(note)
    if found.error:
        print_error(f"the model added nothing: {found.error}")
    return Verdict.ERROR.exit_code if found.error else 0


def probe(
    scene: Annotated[Path, about("A scene that meets the contract, or nearly.")],
    /,
    *,
    options: Flags[ProbeOptions],
    as_json: JsonDocumentFlag = False,
    bounds: BoundFlags = USUAL_BOUNDS,
) -> None:
    """Plant faults in a good scene, and see how many its contract notices. No file is written."""
    from sceneproof.probe import runner

    with limits.applying(bounds.limits()), showing_progress() as progress:
        result = runner.probe(scene, options, bounds.allow_root, progress)
    if as_json:
        print_document(result.model_dump_json(indent=2))
    else:
        for line in _probe_lines(result):
            print_line(line)


def _probe_lines(result: ProbeResult) -> Iterator[str]:
    from sceneproof.advisers.writing import flow

    planted = wording.counted(result.planted, "fault")
    yield f"{result.contract} caught {result.caught} of {planted} planted in {result.scene}."
    kinds: dict[str, list[bool]] = {}
    for fault in result.faults:
        kinds.setdefault(fault.kind, []).append(fault.outcome == "caught")
    yield "  " + ", ".join(f"{kind} {sum(each)}/{len(each)}" for kind, each in kinds.items())
    yield from result.notes
    for outcome, title in _UNCAUGHT_TITLES.items():
        if some := [fault for fault in result.faults if fault.outcome == outcome]:
            yield from ("", f"{title} ({len(some)}):")
        for fault in sorted(some, key=lambda fault: fault.subject):
            by = f" ({wording.listing(fault.by)})" if fault.by else ""
            advice = (
                f"Add {fault.remedy.requirement['id']}" if fault.remedy else "No remedy was found"
            )
            yield f"  {fault.subject} {fault.says}{by}. {advice}."
    remedies = {it.remedy.requirement["id"]: it.remedy for it in result.faults if it.remedy}
    if remedies:
        yield from ("", "The scene meets each of these. Paste what matters under `requirements`:")
    for _, remedy in sorted(remedies.items()):
        hint = f"  # needs --baseline, a copy of {result.scene}" * remedy.needs_baseline
        yield f"  - {flow(remedy.requirement)}{hint}"
