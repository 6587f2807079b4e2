"""A job: its options and paths, its journal (`make.json`), and what it needs to start."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from sceneproof.acceptance.contract import read_contract
from sceneproof.acceptance.opening import find_file, open_bundle
from sceneproof.acceptance.result import Approved, Result
from sceneproof.acceptance.verdict import removed_from
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import PARTIAL, read_record
from sceneproof.basics.statuses import Verdict
from sceneproof.builder.assets.sources import SourceSettings
from sceneproof.models.settings import ModelSettings
from sceneproof.review.approval import approval_status
from sceneproof.review.folder import ReviewFolder
from sceneproof.review.records import baseline_of
from sceneproof.review.scope import scope_of
from sceneproof.scene import diagnostics
from sceneproof.workflows.options import MakeFlags

Cause = Literal[
    "accepted", "rounds", "tokens", "time", "no_progress", "producer_failed", "scope_altered",
    "fix_environment", "review_specification", "provide_evidence", "review_finding", "removed",
]  # fmt: skip
Change = Literal["added", "changed", "removed"]
DECLARED, LOCK = "declared.yaml", ".lock"
SCENE, CHECK = "scene", "check"
"""The folders of a round."""


class Cost(BaseModel):
    seconds: float = Field(default=0, ge=0)
    tokens: int = Field(default=0, ge=0)
    """Of the builder and the judge. A command's are not known."""


class Round(Cost):
    """One revision. Its files and its result are in `rounds/<number>/`."""

    number: int = Field(ge=1)
    producer: str
    scene: str
    """Relative to the round's `scene/`."""
    revision: str | None = None
    verdict: Verdict | None = None
    """Null until it is checked."""
    decisions: int = 0
    """The decisions that people made on this revision."""
    progress: bool = True
    removed: list[str] = Field(default_factory=list)
    """Prims that were at fault, and that this round left out without a replacement."""
    approvals: int = 0
    """How many were on record when it was first checked. A later one agrees to `removed`."""
    notes: list[str] = Field(default_factory=list)


class Breach(BaseModel):
    """A file of the owner's that changed while the producer ran. It was put back."""

    round: int
    path: str
    what: Change
    kept: str | None = None
    """Where the other version is, within the job's folder."""


class Stop(BaseModel):
    cause: Cause
    who: str
    """Who must act."""
    says: str


class Journal(BaseModel):
    sceneproof: Literal[1]
    brief: str
    """A hash of the brief or the prompt."""
    title: str
    built_by: Literal["builder", "command"]
    blind: bool = False
    approvals: list[Approved] = Field(default_factory=list)
    """Every approval that a round was checked under."""
    rounds: list[Round] = Field(default_factory=list)
    unfinished: Cost = Field(default_factory=Cost)
    """Spent on a round that has no revision yet."""
    best: int | None = None
    breaches: list[Breach] = Field(default_factory=list)
    stop: Stop | None = None

    @property
    def spent(self) -> Cost:
        costs = [*self.rounds, self.unfinished]
        return Cost(seconds=sum(c.seconds for c in costs), tokens=sum(c.tokens for c in costs))

    def unagreed_removals(self, result: Result, approvals: int) -> list[str]:
        """What a result still lacks of the prims removed since the latest of so many approvals."""
        since = {path for x in self.rounds if x.approvals == approvals for path in x.removed}
        return [path for path in removed_from(result.requirements) if path in since]

    @property
    def verdict(self) -> Verdict:
        """The best round's, but never ACCEPT for a job that stopped for another reason."""
        best = next((each.verdict for each in self.rounds if each.number == self.best), None)
        cause = self.stop and self.stop.cause
        if best is None or cause in ("producer_failed", "fix_environment"):
            return Verdict.ERROR
        return Verdict.NEEDS_REVIEW if best is Verdict.ACCEPT and cause != "accepted" else best


def read_journal(path: Path) -> Journal:
    return read_record(path, Journal, "Restore it, or name a new --out")


@dataclass(frozen=True, kw_only=True)
class MakeOptions(MakeFlags):
    model: ModelSettings | None
    judge_model: ModelSettings | None
    sources: SourceSettings


class JobPaths:
    """The files and folders within a job's folder."""

    def __init__(self, out: Path) -> None:
        self.root = out.resolve()
        self.journal, self.page = self.root / "make.json", self.root / "make.html"
        self.rounds, self.best = self.root / "rounds", self.root / "best"
        self.world, self.work = self.root / "world", self.root / "work"
        self.findings, self.log = self.root / "findings.json", self.root / "producer.log"
        self.prompt = self.root / "brief.md"
        self.guard, self.set_aside = self.root / ".seal", self.root / "set-aside"

    def round(self, number: int) -> Path:
        return self.rounds / str(number)


@dataclass(eq=False)
class Halt(Exception):
    """Ends the loop. A later run may resume the job."""

    cause: Cause
    says: str


@dataclass(frozen=True)
class ProducerTask:
    """What a producer is asked for one round."""

    number: int
    last: Result | None
    """The result of the round before."""
    seconds: float | None
    """What is left of the job's time."""
    removed: Sequence[str] = ()
    """Prims that were at fault, and that were taken away without the owner's agreement."""


@dataclass(frozen=True)
class ProducerOutput:
    folder: Path
    scene: str
    """Relative to `folder`."""
    declared: Path | None
    notes: list[str] = field(default_factory=list)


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
