"""NVIDIA's USD rules and SimReady's profiles, through their own packages.

Each runs in a process of its own, since it registers schemas and rules for a whole process.
"""

import os
import re
import tempfile
from abc import abstractmethod
from dataclasses import replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pxr import Usd
from pydantic import Field, StrictBool

from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction, Status
from sceneproof.basics.worker import Worker, WorkerFailure
from sceneproof.checks.base import StageCheck
from sceneproof.checks.context import Context
from sceneproof.checks.outcome import Measurement, Outcome, Settled, errored, failed, undecided
from sceneproof.checks.parameters import Seconds, Text
from sceneproof.scene.diagnostics import one_line
from sceneproof.scene.files.bundle import Bundle
from sceneproof.scene.files.locations import USD_SUFFIXES

_NOT_EVALUATED = re.compile(r"\bnot (evaluated|run)\b", re.IGNORECASE)
"""SimReady reports a rule that needs a runtime which is absent as a failure of the asset."""
_MOST_FOR_A_SUBJECT = 3


class ValidatorIssue(NamedTuple):
    severity: str
    rule: str
    code: str
    prim: str
    message: str
    fix: str


class ValidatorReport(NamedTuple):
    validator: str
    """Its name and version."""
    rule_count: int
    issues: list[ValidatorIssue]
    passed: bool = True


class _Validator(StageCheck):
    """The whole delivery, as an outside validator judges it."""

    measures = "failures that the validator reports"

    warnings: StrictBool = False
    """Whether its warnings fail too. Otherwise a note counts them."""
    timeout: Annotated[Seconds, Field(gt=0)] = 1800
    """How long it may run."""

    @abstractmethod
    def run_validator(self, scene: Path) -> ValidatorReport: ...

    def wanted(self) -> str:
        return "0 failures"

    def measure_row(self, context: Context) -> Outcome:
        bundle = context.scene.bundle
        found = _refusal(bundle) or self._in_second_process(bundle)
        if isinstance(found, Measurement):
            return Outcome([found], inspected=0)
        return self._outcome(found, bundle)

    def _in_second_process(self, bundle: Bundle) -> ValidatorReport | Measurement:
        with tempfile.TemporaryDirectory(prefix="sceneproof-") as empty, Worker() as worker:
            try:
                found = worker.run_once(partial(self._task, bundle.path, empty), self.timeout)
            except WorkerFailure as failure:
                found = f"the validator ended with code {failure.exit_code}"
                if failure.kind == "timeout":
                    found = f"the validator took over {wording.seconds(self.timeout)}"
                    found += "; raise `timeout`"
        if isinstance(found, str):
            message = f"could not be validated: {_local(found, bundle)}"
            return errored(bundle.path.name, "validator-crash", message)
        return found

    def _task(self, scene: Path, empty_folder: str) -> ValidatorReport | Measurement | str:
        """The report, the reason why there is none, or the error that the validator raised."""
        os.chdir(empty_folder)  # USD would pick up layers from the working folder.
        for stream in (1, 2):  # The validators log freely.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        try:
            report = self.run_validator(scene)
        except Settled as settled:
            return settled.measurements[0]
        except ImportError as error:
            message = wording.without_extra("validated", self.kind, error)
            return errored(scene.name, "missing-extra", message)
        except Exception as error:
            return f"{type(error).__name__}: {error}"
        if not report.rule_count:
            return undecided(scene.name, "no-rules", "was held against no rule at all")
        return report

    def _outcome(self, report: ValidatorReport, bundle: Bundle) -> Outcome:
        name, notes = bundle.path.name, [f"Validated by {report.validator}."]
        counted = {"ERROR", "FAILURE", *["WARNING"] * self.warnings}
        found = [_measurement(it, bundle) for it in sorted(report.issues) if it.severity in counted]
        if warned := [it.rule for it in report.issues if it.severity in {"WARNING"} - counted]:
            rules = wording.listing(sorted({*warned}), most=6)
            notes.append(f"It also gives {wording.counted(len(warned), 'warning')}, from {rules}.")
        if not found and not report.passed:
            found = [failed(name, "profile", "does not meet the profile, which names no cause")]
        failures = sum(each.status is Status.FAIL for each in found)
        folded = _folded(found)
        return Outcome(folded, max(1, len(folded)), complete=True, measured=failures, notes=notes)


class Nvidia(_Validator):
    """NVIDIA's USD validation rules report no failure.

    It needs the `nvidia` extra. Only that package's own rules run, whatever else is installed.

    The validator runs in a process of its own. The row notes its version, which is not part of
    `scope`. A failure is one finding for each prim, and a warning is a note. A crash or an unknown
    rule is an ERROR, and a run of no rules is UNKNOWN. A delivery that fails `delivery.files` is
    not handed over, since the validator follows paths wherever they lead.
    """

    kind = "nvidia"
    example = "rules: [Geometry, KindChecker], skip: [WeldChecker]"

    rules: Annotated[list[Text], Field(min_length=1)] | None = None
    """Names of rules, or of categories: Basic, Geometry, Layer, Layout, Material, Other, Physics.
    By default all."""
    skip: list[Text] = Field(default_factory=list)
    """Rules or categories to leave out."""

    def sentence(self) -> str:
        which = f" ({wording.listing(self.rules, most=8)})" if self.rules else ""
        but = f", but for {wording.listing(self.skip, most=8)}" if self.skip else ""
        return f"The delivery passes NVIDIA's USD validation rules{which}{but}"

    def run_validator(self, scene: Path) -> ValidatorReport:
        import usd_validation_nvidia as validation

        # Other packages add rules to the defaults, but a contract must mean the same everywhere.
        defaults, registry = validation.ValidationEngine().rules, validation.CategoryRuleRegistry()
        own = [rule for rule in defaults if rule.__module__.startswith("usd_validation_nvidia.")]
        names = {rule: {rule.__name__, str(registry.get_category(rule))} for rule in own}
        known = sorted(set().union(*names.values()))
        for name in (*(self.rules or ()), *self.skip):
            _require_known(name, known)
        asked = set(self.rules or known)
        chosen = [rule for rule in own if names[rule] & asked and names[rule].isdisjoint(self.skip)]
        engine = validation.ValidationEngine(init_rules=False)
        for rule in chosen:
            engine.enable_rule(rule)
        found = engine.validate(Usd.Stage.Open(str(scene))).issues() if chosen else []
        issues = [_issue(each, each.severity.name) for each in found]
        return ValidatorReport(_release("usd-validation-nvidia"), len(chosen), issues)


class SimReady(_Validator):
    """The asset meets a SimReady profile, as simready-validate judges it.

    It needs the `simready` extra. A rule that needs a runtime which is not installed is an ERROR
    of the environment, not a failure of the asset.

    It runs and reports as `nvidia` does, and an optional requirement counts as a warning. Some
    rules read files beside the asset, such as thumbnails, which `revision` does not cover.
    """

    kind = "simready"
    example = "profile: Robotics-Prop, profile_version: 3.0.0"

    profile: Text
    """Its name."""
    profile_version: Text | None = None
    """By default the validator chooses, so the meaning can change when it is upgraded."""

    def sentence(self) -> str:
        return f"The asset meets SimReady's {self.profile} {self.profile_version or 'profile'}"

    def run_validator(self, scene: Path) -> ValidatorReport:
        import simready.validate as validation

        validation.initialize([], [], [])
        if not (profiles := validation.get_available_profiles()):
            raise ImportError("no SimReady tier is installed")
        _require_known(self.profile, [*profiles])
        if self.profile_version is not None:
            _require_known(self.profile_version, [*profiles[self.profile]])
        stage = Usd.Stage.Open(str(scene))
        result = validation.validate_stage(stage, self.profile, self.profile_version)
        if not result or not (features := result.features_summary):
            return ValidatorReport("simready-validate", 0, [])
        issues = [_issue(each, "FAILURE") for each in result.issues]
        issues += [_issue(each, "WARNING") for each in result.soft_issues]
        ran = f"{_release('simready-validate')}, profile {self.profile} {result.profile_version}"
        passed = validation.features_summary_passed(features)
        return ValidatorReport(ran, len(features), issues, passed)


def _refusal(bundle: Bundle) -> Measurement | None:
    """Why the delivery cannot be handed to a validator, if it cannot."""
    name = bundle.path.name
    if bundle.path.suffix.lower() not in USD_SUFFIXES:
        return undecided(name, "not-usd", "is not USD, which alone this validator reads")
    if not bundle.is_saved:
        message = "has unsaved edits, and the validator reads only files; save the stage"
        return undecided(name, "unsaved", message)
    if bundle.problems:  # The validator would follow each path itself, wherever it leads.
        message = "was not given to the validator; first mend what delivery.files reports"
        return undecided(name, "unsound-files", message, action=NextAction.REPAIR_SCENE)
    return None


def _require_known(name: str, known: list[str]) -> None:
    if name not in known:
        hint = wording.suggestion(name, known)
        message = f"is no name that the installed validator knows. {hint}"
        action = NextAction.REVIEW_SPECIFICATION
        raise Settled(errored(name, "unknown-name", message, action=action))


def _release(package: str) -> str:
    return f"{package} {metadata.version(package)}"


def _issue(issue: Any, severity: str) -> ValidatorIssue:
    place = issue.at[0] if isinstance(issue.at, list) and issue.at else issue.at
    path: Any = getattr(getattr(place, "prim_id", place), "path", None)
    prim = str(path.GetPrimPath()) if hasattr(path, "GetPrimPath") else ""
    rule = issue.rule.__name__ if issue.rule else ""
    fix = issue.suggestion.message if issue.suggestion else ""
    return ValidatorIssue(severity, rule, issue.code or "", prim, issue.message or "", fix or "")


def _local(text: str, bundle: Bundle) -> str:
    text = text.replace(f"{bundle.root}{os.sep}", "").replace(str(bundle.root), ".")
    return one_line(text, longest=400).rstrip(".")


def _measurement(issue: ValidatorIssue, bundle: Bundle) -> Measurement:
    subject = issue.prim if issue.prim not in ("", "/") else bundle.path.name
    rule = issue.code.removeprefix("com.nvidia.") or issue.rule
    said = _local(issue.message, bundle)
    if issue.severity == "ERROR" or _NOT_EVALUATED.search(said):
        return errored(subject, rule, f"could not be held to {rule}: {said}")
    fix = f" ({_local(issue.fix, bundle)})" if issue.fix else ""
    named = f"{issue.rule} {rule}" if rule != issue.rule else rule
    return failed(subject, issue.rule, f"fails {named}: {said}{fix}")


def _folded(found: list[Measurement]) -> list[Measurement]:
    """One for each subject, which quotes its first few faults and names the rules of the rest."""
    alike: dict[str, dict[str, Measurement]] = {}
    for each in sorted(found, key=lambda each: each.status is not Status.FAIL):
        alike.setdefault(each.subject, {}).setdefault(each.message, each)
    folded = []
    for faults in alike.values():
        every = [*faults.values()]
        message = "; ".join([*faults][:_MOST_FOR_A_SUBJECT])
        if rest := every[_MOST_FOR_A_SUBJECT:]:
            rules = wording.listing(sorted({each.code for each in rest}), most=12)
            message += f"; and {len(rest):,} more, from {rules}"
        code = "+".join(sorted({each.code for each in every}))
        folded.append(replace(every[0], message=message, code=code, badness=len(every)))
    return folded


CHECKS = (Nvidia, SimReady)
