"""What a job needs before it starts: options that agree, an approved scope and its own folder."""

from __future__ import annotations

import math
import shlex
from dataclasses import dataclass
from pathlib import Path

from sceneproof.acceptance.contract import read_contract
from sceneproof.acceptance.opening import find_file, open_bundle
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import PARTIAL
from sceneproof.make.job import LOCK, MakeOptions
from sceneproof.review.approval import approval_status
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.records import baseline_of
from sceneproof.review.scope import scope_of
from sceneproof.scene import diagnostics


@dataclass(frozen=True)
class ApprovedScope:
    digest: str
    files: list[Path]
    """The contract, all that it names, the baseline and the review folder."""


def require_approved(options: MakeOptions) -> ApprovedScope:
    contract = read_contract(find_file(options.contract, None, "contract"))
    files, baseline = [*contract.files, options.review], None
    if options.baseline is not None:
        with diagnostics.quiet():
            bundle = open_bundle(options.baseline, None, "baseline", contract.conversion)
        baseline = baseline_of(bundle)
        files += [options.baseline, *(bundle.root / file.path for file in bundle.files)]
    out = options.out.resolve()
    for path in (*files, *filter(None, [options.brief])):
        if path.resolve().is_relative_to(out) or out.is_relative_to(path.resolve()):
            raise InputError(
                f"{path} and the output folder {options.out} lie one inside the other, and the "
                "producer writes to the latter. Keep them apart."
            )
    folder, scope = ReviewFolder(options.review), scope_of(contract, baseline)
    folder.require_usable()
    standing = approval_status(contract, scope, folder, None, "")
    if standing.state != "recorded":
        why = " ".join(standing.notes) or f"No approval is on record in {options.review}."
        raise InputError(
            f"make works only under an approved scope. {why} "
            f"The owner approves it with: {approval_command(options)}"
        )
    return ApprovedScope(scope.digest, files)


def approval_command(options: MakeOptions) -> str:
    """The command that approves the job's scope."""
    baseline = ["--baseline", options.baseline] if options.baseline else []
    words = ["sceneproof", "approve", options.contract, *baseline, "--review", options.review]
    return shlex.join([*map(str, words), "--by", "NAME"])


def require_coherent(options: MakeOptions) -> None:
    if (options.model is None) == (options.producer is None):
        raise InputError("name one producer: --model for the builder, or --producer COMMAND.")
    if (options.brief is None) == (not (options.prompt or "").strip()):
        raise InputError("say what to make: give either --brief FILE or --prompt TEXT.")
    if options.brief is not None:
        find_file(options.brief, None, "brief")
    if options.producer is not None and options.blind:
        raise InputError("--blind is for the builder. A command is told only the findings anyway.")
    if (scene := options.scene) and (options.model or scene.is_absolute() or ".." in scene.parts):
        raise InputError("--scene is the name of the file that --producer writes, within {out}.")
    amounts = {
        "--rounds": options.rounds,
        "--steps": options.steps,
        "--repair-steps": options.repair_steps,
        "--producer-timeout": options.producer_timeout,
        "--time-budget": 1 if options.time_budget is None else options.time_budget,
    }
    for flag, amount in amounts.items():
        if not (math.isfinite(amount) and amount > 0):
            raise InputError(f"{flag} must be above 0, not {amount:g}.")


def require_empty(out: Path) -> None:
    """A start that was killed before it wrote its journal may have left these files."""
    names = (path.name for path in out.glob("*"))
    if out.is_file() or any(name != LOCK and not name.startswith(PARTIAL) for name in names):
        raise InputError(f"{out} is not an empty folder, and holds no job. Name a new one.")
