"""What is done for one scene, inside a cell. Whoever only sends these imports nothing heavy."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from sceneproof.basics import limits
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import PARTIAL, digest

if TYPE_CHECKING:
    from sceneproof.acceptance.result import Result

Reports = Literal["none", "text", "full"]


@dataclass(frozen=True, slots=True)
class SceneJob:
    """Its paths are absolute."""

    scene: Path
    contract: Path | None = None
    baseline: Path | None = None
    bundle_root: Path | None = None


@dataclass(frozen=True, slots=True)
class SceneTask:
    job: SceneJob
    version: str
    reports: Reports
    require_approval: bool = False
    scratch: Path | None = None
    """Where a full report's folder is made: beside the place that it is to have."""
    allow_roots: tuple[Path, ...] = ()
    limits: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class SceneSurvey:
    stamp: str | None = None
    """A hash of all that the result depends on. None where that cannot be told."""
    needs: tuple[str, ...] = ()
    """The other scene files among its dependencies."""


@dataclass(frozen=True)
class Checked:
    result: Result
    stamp: str | None = None
    seconds: float = 0.0
    files: dict[str, bytes] = field(default_factory=dict)
    folder: Path | None = None
    """Holds its files, where the report is a full one."""


@cache
def version() -> str:
    return metadata.version("sceneproof")


def survey(order: SceneTask) -> SceneSurvey:
    with limits.applying(order.limits):
        return _survey(order)


def _survey(order: SceneTask) -> SceneSurvey:
    from sceneproof.acceptance.contract import fingerprint
    from sceneproof.acceptance.opening import SCENE_SUFFIXES, open_bundle
    from sceneproof.checks.registry import RULES

    job, needs = order.job, tuple[str, ...]()
    try:
        bundle = open_bundle(job.scene, job.bundle_root, allow_roots=order.allow_roots)
        paths = (bundle.root / file.path for file in bundle.files)
        scenes = {path.resolve() for path in paths if path.suffix.lower() in SCENE_SUFFIXES}
        needs = tuple(map(str, scenes - {job.scene.resolve()}))
        earlier = job.baseline and open_bundle(
            job.baseline, job.bundle_root, "baseline", allow_roots=order.allow_roots
        )
        grounds = [
            [order.version, order.reports, order.require_approval, *sorted(order.limits.items())],
            [(rule.id, rule.version) for rule in RULES.values()],
            [each and each.fingerprint for each in (bundle, earlier)],
            job.contract and _terms(job.contract),
        ]
    except (InputError, OSError):  # The check meets the same fault, and words it.
        return SceneSurvey(None, needs)
    return SceneSurvey(fingerprint(grounds), needs)


def _terms(path: Path) -> list[object]:
    """A contract's wording as well as its meaning, since a result quotes it."""
    from sceneproof.acceptance.contract import read_contract

    contract = read_contract(path)
    skipped = ("clauses", "documents")
    return [
        [repr(getattr(contract, x.name)) for x in fields(contract) if x.name not in skipped],
        [clause.meaning for clause in contract.clauses],
        [digest(file.read_bytes()) for file in contract.files if file.is_file()],
    ]


def check(order: SceneTask) -> Checked:
    from sceneproof.acceptance.result import refusal
    from sceneproof.workflows.checking import CheckOptions, run

    if version() != order.version:
        cause = f"its worker has Sceneproof {version()}, not {order.version}. Install the same."
        return Checked(refusal(cause))
    job, started = order.job, time.perf_counter()

    def checked(out: Path | None) -> Result:
        paths = job.scene, job.contract, job.baseline, job.bundle_root, out
        return run(
            CheckOptions(
                *paths,
                require_approval=order.require_approval,
                allow_roots=order.allow_roots,
                limits=order.limits,
            )
        )

    result, folder, files = checked(None), None, {}
    if order.scratch and result.exit_code and result.error is None:
        if not order.scratch.is_dir():
            return Checked(refusal("--reports full needs an output folder that workers share."))
        from tempfile import mkdtemp

        folder = Path(mkdtemp(prefix=PARTIAL, dir=order.scratch))
        folder.chmod(order.scratch.stat().st_mode)
        result = checked(folder)
    elif order.reports != "none" and result.exit_code:
        from sceneproof.report.html import render_report

        files["report.html"] = render_report(result).encode(errors="backslashreplace")
    return Checked(result, survey(order).stamp, time.perf_counter() - started, files, folder)
