"""What a worker does for one scene: survey its files, and check it."""

import time
from dataclasses import dataclass, field, fields, replace
from functools import cache
from importlib import metadata
from pathlib import Path
from tempfile import mkdtemp

from sceneproof.acceptance.contract import fingerprint, read_contract
from sceneproof.acceptance.opening import SCENE_SUFFIXES, open_bundle
from sceneproof.acceptance.result import Result
from sceneproof.basics import limits
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import PARTIAL, digest, utf8
from sceneproof.checks.registry import RULES
from sceneproof.report.html import render_report
from sceneproof.workflows import checking
from sceneproof.workflows.options import Reports


@dataclass(frozen=True, slots=True)
class SceneSurvey:
    stamp: str | None = None
    """A hash of all that the result depends on. None if that is not known."""
    needs: tuple[str, ...] = ()
    """The other scene files among its dependencies."""


@dataclass(frozen=True)
class CheckedScene:
    result: Result
    stamp: str | None = None
    seconds: float = 0.0
    files: dict[str, bytes] = field(default_factory=dict)
    folder: Path | None = None
    """Holds its files, if the report is a full one."""


@cache
def installed_version() -> str:
    return metadata.version("sceneproof")


@dataclass(frozen=True, slots=True)
class SceneTask:
    options: checking.CheckOptions
    version: str
    """The batch's version of Sceneproof, which a cluster's worker must share."""
    reports: Reports
    scratch: Path
    """Where a full report's folder is made, so that it can be renamed into place."""

    def survey(self) -> SceneSurvey:
        options, needs = self.options, tuple[str, ...]()
        contract, root, allowed = options.contract, options.bundle_root, options.allow_roots
        try:
            with limits.applying(options.limits):
                bundle = open_bundle(options.scene, root, allow_roots=allowed)
                paths = (bundle.root / file.path for file in bundle.files)
                scenes = {path.resolve() for path in paths if path.suffix.lower() in SCENE_SUFFIXES}
                needs = tuple(map(str, scenes - {options.scene.resolve()}))
                baseline = options.baseline and open_bundle(
                    options.baseline, root, "baseline", allow_roots=allowed
                )
                settings = self.version, self.reports, options.require_approval
                inputs = [
                    [*settings, *sorted(options.limits.items())],
                    [(rule.id, rule.version) for rule in RULES.values()],
                    [each and each.fingerprint for each in (bundle, baseline)],
                    _contract_inputs(contract) if isinstance(contract, Path) else None,
                ]
        except (InputError, OSError):  # The check meets the same fault, and reports it.
            return SceneSurvey(None, needs)
        return SceneSurvey(fingerprint(inputs), needs)

    def check(self) -> CheckedScene:
        if (version := installed_version()) != self.version:
            raise InputError(
                f"its worker has Sceneproof {version}, not {self.version}. Install the same."
            )
        started = time.perf_counter()
        result, folder, files = checking.run(self.options), None, {}
        if self.reports == "full" and result.exit_code and result.error is None:
            if not self.scratch.is_dir():
                raise InputError("--reports full needs an output folder that workers share.")
            folder = Path(mkdtemp(prefix=PARTIAL, dir=self.scratch))
            folder.chmod(self.scratch.stat().st_mode)
            result = checking.run(replace(self.options, out=folder))
        elif self.reports != "none" and result.exit_code:
            files["report.html"] = utf8(render_report(result))
        stamp = self.survey().stamp
        return CheckedScene(result, stamp, time.perf_counter() - started, files, folder)


def _contract_inputs(path: Path) -> list[object]:
    """A contract's wording as well as its meaning, since a result quotes it."""
    contract = read_contract(path)
    skipped = ("clauses", "documents")
    return [
        [repr(getattr(contract, x.name)) for x in fields(contract) if x.name not in skipped],
        [clause.meaning for clause in contract.clauses],
        [digest(file.read_bytes()) for file in contract.files if file.is_file()],
    ]
