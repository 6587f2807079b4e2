"""`sceneproof build`, `make` and `mcp`, in which a model or a program makes the scene."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.cli.console import print_aside, print_document, print_line, showing_progress
from sceneproof.cli.flags import (
    NO_MODEL,
    NO_SOURCES,
    Flags,
    JsonFlag,
    ModelFlags,
    SourceFlags,
    about,
)
from sceneproof.cli.world import print_places, step_line
from sceneproof.workflows.options import MakeFlags

if TYPE_CHECKING:
    from sceneproof.builder.session.observation import StepRecord
    from sceneproof.make.job import Journal

_UNFINISHED = 2


def build(
    prompt: Annotated[str, about("What to build.")],
    /,
    *,
    out: Annotated[
        Path | None, about("The world's folder; by default one named after the prompt.")
    ] = None,
    contract: Annotated[
        Path | None, about("Requirements that the scene must meet before it can be finished.")
    ] = None,
    steps: Annotated[
        int | None, about("The batches that the model may send; by default 20.")
    ] = None,
    without: Annotated[
        tuple[str, ...], about("A gate or an aid to switch off. It may be repeated.")
    ] = (),
    models: ModelFlags = NO_MODEL,
    sources: SourceFlags = NO_SOURCES,
) -> int:
    """Have a vision model build a scene. The same command resumes a run that was cut short.

    Exits 0 when the scene is finished, 2 when the steps ran out, and 4 on an error.
    """
    settings = models.settings()

    from sceneproof.models.client import Model
    from sceneproof.models.messages import ModelError
    from sceneproof.workflows.worlds import building

    folder = out or building.folder_for(prompt)
    request = building.BuildOptions(prompt, folder, contract, steps, without, sources.settings())
    model = Model(settings, notify=print_aside)
    with showing_progress() as progress:
        progress("opening the world", 0, 1)
        world = building.world_for(request)

        def asking(step: int) -> None:
            progress(f"step {step + 1}: asking {settings.name}", 0, 1)

        def on_step(record: "StepRecord") -> None:
            print_aside(f"{step_line(record)}  [{model.spent:,} tokens]")
            asking(record.step)

        if step := world.show().step:
            print_aside(f"{folder} is at step {step}.")
        asking(step)
        try:
            stop = building.build(world, model, on_step)
        except ModelError as error:
            raise ModelError(f"{error} The same command resumes the run in {folder}.") from None
    if stop:
        print(f"{stop} Allow more with `sceneproof world tell --steps`.")
    else:
        print(f"Finished at step {world.show().step}.")
    print_places(folder)
    return _UNFINISHED if stop else 0


def make(
    *,
    flags: Flags[MakeFlags],
    as_json: Annotated[JsonFlag, about("Print make.json in place of the summary.")] = False,
    models: ModelFlags = NO_MODEL,
    sources: SourceFlags = NO_SOURCES,
) -> int:
    """Have a scene made, check it, and hand back what needs repair, until it is accepted.

    The same command resumes. Exits 0 for ACCEPT, 2 for REJECT, 3 for NEEDS_REVIEW and 4 for ERROR.
    """
    from sceneproof.make import loop
    from sceneproof.make.job import MakeOptions

    if flags.judge is None and flags.judge_url is not None:
        raise InputError(
            "--judge-url has no effect without a judge. Give --judge, or leave it out."
        )
    judge = replace(models, model=flags.judge, base_url=flags.judge_url)
    if flags.judge is not None and models.model is None:
        models = ModelFlags(base_url=models.base_url)  # The others are the judge's.
    options = MakeOptions(
        **vars(flags),
        model=models.settings_if_given(),
        sources=sources.settings(),
        judge_model=None if flags.judge is None else judge.settings(),
    )
    with _sigterm_as_interrupt(), showing_progress() as progress:
        journal = loop.make(
            options, print_aside, lambda step: print_aside(f"  {step_line(step)}"), progress
        )
    if as_json:
        print_document(journal.model_dump_json(indent=2))
    else:
        for line in _summary(journal, flags.out):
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
    from sceneproof.make.folder import costs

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


def mcp(
    root: Annotated[Path, about("The only folder that the tools may read and write.")],
    /,
    *,
    contract: Annotated[
        Path | None, about("Requirements that every new world must meet before it can be finished.")
    ] = None,
    steps: Annotated[int, about("The batches that each world allows; by default 20.")] = 20,
    without: Annotated[
        tuple[str, ...], about("A gate or an aid to switch off in every world. It may be repeated.")
    ] = (),
    sources: SourceFlags = NO_SOURCES,
) -> None:
    """Offer building, checking, inspecting and rendering to an assistant, over stdio."""
    from importlib.util import find_spec

    if find_spec("mcp") is None:
        raise InputError(wording.needs_extra("the MCP server", "mcp"))
    from sceneproof.server.app import new_server
    from sceneproof.server.builder import OwnerTerms

    new_server(root, OwnerTerms(contract, steps, without, sources.settings())).run()
