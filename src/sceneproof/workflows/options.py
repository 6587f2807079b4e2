"""The options of the larger commands. Each field is a flag, and its docstring is its --help.

The command line imports this before it starts a worker, so it must import nothing heavy.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Reports = Literal["none", "text", "full"]


@dataclass(frozen=True, kw_only=True)
class CheckFlags:
    """What `CheckOptions` takes from the command as it was given."""

    bundle_root: Path | None = None
    """The folder that must hold every file of the delivery; by default the scene's. Relative scene,
    baseline, contract and declared paths start here."""
    out: Path | None = None
    """A new or empty folder for result.json, report.html and the pictures that questions ask
    for."""
    bcf: Path | None = None
    """Write each finding to this .bcf file, with a viewpoint and a picture, for a BIM tool."""
    previous: Path | None = None
    """The result.json of an earlier run, to see what is new, persisting or fixed."""
    review: Path | None = None
    """A folder outside the delivery that keeps pictures, evidence and decisions between runs."""
    require_approval: bool = False
    """Never accept under a contract whose approval is not on record."""
    declared: Path | None = None
    """The producer's list of its own choices, as YAML or JSON. Each becomes a row to sign off."""
    mode: Literal["checks", "judge", "both"] = "checks"
    """checks (the default) measures. judge has --model give its opinion on each ask, from the
    pictures, and measures nothing. both does both."""
    show_measurements: bool = False
    """Let the judge read the measurements. By default it sees only the pictures."""
    further_views: int | None = None
    """How many more pictures the judge may ask for, for each question; by default 2."""


@dataclass(frozen=True, kw_only=True)
class CiFlags:
    junit: Path | None = None
    """Write JUnit XML to this file, whatever the verdict."""
    sarif: Path | None = None
    """Write SARIF 2.1.0 to this file, for code scanning."""
    markdown: Path | None = None
    """Write a summary for a pull request to this file."""


@dataclass(frozen=True, kw_only=True)
class BatchOptions:
    out: Path
    """A new or empty folder, or that of an earlier batch, whose current results are kept."""
    contract: Path | None = None
    """For every scene that a manifest gives none."""
    bundle_root: Path | None = None
    """The folder that must hold every file of the deliveries; by default each scene's own."""
    jobs: int | None = None
    """How many scenes at once; by default one for each core."""
    scheduler: str | None = None
    """A Dask scheduler's address. Its workers must see the files at the same paths."""
    timeout: float = 600
    """Seconds after which a scene is stopped and is an ERROR; by default 600."""
    reports: Reports = "text"
    """The page of each scene that is not accepted: text (the default), or full with pictures."""
    require_approval: bool = False
    """Never accept under a contract whose approval is not on record."""


@dataclass(frozen=True, kw_only=True)
class RenderOptions:
    out: Path
    """A new .png, .jpg, .webp or .gif file. A .gif plays the whole range unless told otherwise."""
    of: str | None = None
    """What to frame, as a USD path expression; by default everything."""
    from_: str = "iso"
    """iso (the default), front, rear, left, right, top, bottom, or a camera's path."""
    at: str | None = None
    """The moment, like 2.4 or 250ms; by default the start."""
    during: tuple[str, str] | None = None
    """Two times, for an animation between them."""
    fps: float = 12.0
    """An animation's frames a second; by default 12."""
    size: str | None = None
    """In pixels; by default 1280x720, or 960x540 for an animation."""
    labels: bool = False
    """Add names, axes, a ground grid with its scale and a front arrow."""
    highlight: str | None = None
    """What to mark in red, as a USD path expression."""
    ghost: bool = False
    """See through whatever hides --of."""
    quality: Literal["draft", "normal", "fine"] = "normal"
    """draft has no shadows or smooth edges; fine is for wires and other thin things."""
    bundle_root: Path | None = None
    """The folder that holds every file of the scene; by default the scene's."""
    overwrite: bool = False
    """Replace --out if it exists. A file of the scene is never replaced."""


@dataclass(frozen=True, kw_only=True)
class MakeFlags:
    """What `MakeOptions` takes from the command as it was given."""

    contract: Path
    """The requirements."""
    review: Path
    """The review folder that holds the owner's approval of them."""
    out: Path
    """The job's folder: a new one, or one to go on with."""
    brief: Path | None = None
    """A file that says what to make."""
    prompt: str | None = None
    """What to make, in place of a brief."""
    baseline: Path | None = None
    """The scene before the edit, if the scope has one."""
    producer: str | None = None
    """A command that makes the scene, in place of the builder and --model. It may hold {out},
    {brief}, {findings} and {round}."""
    scene: Path | None = None
    """The file that the command writes in {out}; by default scene.*, or the only scene there."""
    producer_timeout: float = 3600
    """Seconds for one run of the command; by default 3600."""
    blind: bool = False
    """Keep the contract from the builder. It then learns only what a rejection tells it."""
    steps: int = 20
    """The builder's steps for the first round; by default 20."""
    repair_steps: int = 8
    """The steps added for each later round; by default 8."""
    judge: str | None = None
    """A model that gives its opinion on each ask, once nothing is left to repair."""
    judge_url: str | None = None
    """The address of the judge's server, as --base-url is the builder's."""
    rounds: int = 5
    """The most revisions to make; by default 5."""
    time_budget: float | None = None
    """Seconds for all rounds together."""


@dataclass(frozen=True, kw_only=True)
class ProbeOptions:
    contract: Path
    """The requirements to put to the test."""
    bundle_root: Path | None = None
    """The folder that holds the delivery. Relative scene and contract paths start here."""
    baseline: Path | None = None
    """The earlier scene, for `same_shape` and `unchanged`. It may be the scene itself."""
    faults: int = 40
    """The most to plant, tricks included; by default 40."""
    seed: int = 0
    """Another number plants other faults; by default 0."""


@dataclass(frozen=True, kw_only=True)
class PrepareOptions:
    scene: Path
    """The scene whose prims the contract will name. It need not be right yet."""
    out: Path
    """The contract to write: a new .yaml file."""
    illustrative: tuple[Path, ...] = ()
    """A source that sets no target. May be repeated."""
    question: tuple[str, ...] = ()
    """Something that the owner has not decided. May be repeated."""
    capture_budget: int = 32
    """The most pictures that the contract's questions may ask for; by default 32."""
    bundle_root: Path | None = None
    """The folder that holds every file of the scene; by default the scene's."""
    record: Path | None = None
    """Where the calls are recorded; by default beside the contract, as NAME.calls.jsonl."""


@dataclass(frozen=True, kw_only=True)
class DraftOptions:
    out: Path
    """The contract to write: a new .yaml file."""
    bundle_root: Path | None = None
    """The folder that holds every file of the scene; by default the scene's."""
    proposed: bool = False
    """Mark it as proposed, so that it accepts nothing until it is approved."""


@dataclass(frozen=True, kw_only=True)
class AuditOptions:
    contract: Path | None = None
    """The requirements. What they touch is not asked about."""
    declared: Path | None = None
    """The producer's list of its own choices."""
    brief: tuple[Path, ...] = ()
    """A source of the brief, or its manifest, for a model to read. May be repeated."""
    bundle_root: Path | None = None
    """The folder that holds the delivery. Relative scene and contract paths start here."""
    record: Path | None = None
    """Where a model's calls are recorded. Needed with --model, except for a replay."""
