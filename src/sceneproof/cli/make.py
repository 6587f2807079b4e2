"""`sceneproof make`."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from sceneproof.basics import wording
from sceneproof.cli.console import print_aside, print_document, print_line, showing_progress
from sceneproof.cli.flags import NO_MODEL, JsonFlag, ModelFlags
from sceneproof.cli.run import step_line
from sceneproof.cli.sources import NO_SOURCES, SourceFlags

if TYPE_CHECKING:
    from sceneproof.make.journal import Journal


def make(
    *,
    contract: Path,
    review: Path,
    out: Path,
    brief: Path | None = None,
    prompt: str | None = None,
    baseline: Path | None = None,
    producer: str | None = None,
    scene: Path | None = None,
    producer_timeout: float = 3600,
    blind: bool = False,
    steps: int = 20,
    repair_steps: int = 8,
    judge: str | None = None,
    judge_url: str | None = None,
    rounds: int = 5,
    time_budget: float | None = None,
    as_json: JsonFlag = False,
    models: ModelFlags = NO_MODEL,
    sources: SourceFlags = NO_SOURCES,
) -> int:
    """Have a scene made, check it, and hand back what needs repair, until it is accepted.

    The same command resumes. Exits 0 for ACCEPT, 2 for REJECT, 3 for NEEDS_REVIEW and 4 for ERROR.

    Parameters
    ----------
    contract
        The requirements.
    review
        The review folder that holds the owner's approval of them.
    out
        The job's folder: a new one, or one to go on with.
    brief
        A file that says what to make.
    prompt
        What to make, in place of a brief.
    baseline
        The scene before the edit, if the scope has one.
    producer
        A command that makes the scene, in place of the builder and --model. It may hold {out},
        {brief}, {findings} and {round}.
    scene
        The file that the command writes in {out}; by default scene.*, or the only scene there.
    producer_timeout
        Seconds for one run of the command; by default 3600.
    blind
        Keep the contract from the builder. It then learns only what a rejection tells it.
    steps
        The builder's steps for the first round; by default 20.
    repair_steps
        The steps added for each later round; by default 8.
    judge
        A model that gives its opinion on each ask, once nothing is left to repair.
    judge_url
        The address of the judge's server, as --base-url is the builder's.
    rounds
        The most revisions to make; by default 5.
    time_budget
        Seconds for all rounds together.
    as_json
        Print make.json in place of the summary.
    """
    from sceneproof.make import loop
    from sceneproof.make.job import MakeOptions

    options = MakeOptions(
        contract,
        review,
        out,
        brief=brief,
        prompt=prompt,
        baseline=baseline,
        command=producer,
        scene=scene,
        command_timeout=producer_timeout,
        model=None if models.model is None else models.settings(),
        blind=blind,
        steps=steps,
        repair_steps=repair_steps,
        sources=sources.settings(),
        judge=None
        if judge is None
        else replace(models, model=judge, base_url=judge_url).settings(),
        rounds=rounds,
        seconds=time_budget,
    )
    with _sigterm_as_interrupt(), showing_progress() as progress:
        journal = loop.make(
            options, print_aside, lambda step: print_aside(f"  {step_line(step)}"), progress
        )
    if as_json:
        print_document(journal.model_dump_json(indent=2))
    else:
        for line in _summary(journal, out):
            print_line(line)
    return journal.verdict.exit_code


@contextmanager
def _sigterm_as_interrupt() -> Iterator[None]:
    """A job that is cancelled ends its producer too, as on Ctrl-C."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _summary(journal: "Journal", out: Path) -> list[str]:
    from sceneproof.make.page import costs

    rounds = wording.counted(len(journal.rounds), "round")
    lines = [f"{journal.verdict} after {rounds}: {', '.join(costs(journal))}."]
    if stop := journal.stop:
        lines += stop.says.splitlines()
        if stop.cause != "accepted":
            lines.append(f"To act: {stop.who}. The same command then resumes.")
    if journal.breaches and not (stop and stop.cause == "scope_altered"):
        lines.append(
            "The owner's files were altered in an earlier run, and put back: see the page."
        )
    lines.append("")
    for each in journal.rounds:
        if each.number == journal.best:
            lines.append(f"Best (round {each.number}): {out / 'best' / 'scene' / each.scene}")
    return [*lines, f"Rounds: {out / 'make.html'}"]
