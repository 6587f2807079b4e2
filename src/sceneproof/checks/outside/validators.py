"""NVIDIA's USD rules and SimReady's profiles, through their own packages."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from abc import abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, StrictBool

from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction, Status
from sceneproof.checks.base import StageCheck
from sceneproof.checks.context import Context
from sceneproof.checks.outcome import Measurement, Outcome, errored, failed, undecided
from sceneproof.checks.parameters import Seconds, Text
from sceneproof.scene.diagnostics import one_line
from sceneproof.scene.files.bundle import Bundle
from sceneproof.scene.files.locations import USD_SUFFIXES

_NOT_EVALUATED = re.compile(r"\bnot (evaluated|run)\b", re.IGNORECASE)
"""SimReady reports a rule that needs a runtime which is absent as a failure of the asset."""
_MOST_FOR_A_SUBJECT = 3


class _Validator(StageCheck):
    """The whole delivery, as an outside validator judges it."""

    measures = "failures that the validator reports"

    warnings: StrictBool = False
    """Whether its warnings fail too. Otherwise a note counts them."""
    timeout: Annotated[Seconds, Field(gt=0)] = 1800
    """How long it may run."""

    @abstractmethod
    def arguments(self) -> dict[str, Any]: ...

    def wanted(self) -> str:
        return "0 failures"

    def measure_row(self, context: Context) -> Outcome:
        bundle = context.scene.bundle
        name = bundle.path.name
        if bundle.path.suffix.lower() not in USD_SUFFIXES:
            return _not_validated(
                undecided(name, "not-usd", "is not USD, which alone this validator reads")
            )
        if not bundle.is_saved:
            message = "has unsaved edits, and the validator reads only files; save the stage"
            return _not_validated(undecided(name, "unsaved", message))
        if bundle.problems:
            # The validator would follow each path itself, wherever it leads.
            message = "was not given to the validator; first mend what delivery.files reports"
            return _not_validated(
                undecided(name, "unsound-files", message, action=NextAction.REPAIR_SCENE)
            )
        answer = self._ask(bundle.path)
        if "issues" in answer:
            return self._outcome(answer, bundle)
        if "unknown" in answer:
            hint = wording.suggestion(answer["unknown"], answer["known"])
            message = f"is no name that the installed validator knows. {hint}"
            action = NextAction.REVIEW_SPECIFICATION
            return _not_validated(
                errored(answer["unknown"], "unknown-name", message, action=action)
            )
        if "missing" in answer:
            message = wording.without_extra("validated", self.kind, answer["missing"])
            return _not_validated(errored(name, "missing-extra", message))
        message = f"could not be validated: {_local(answer['crashed'], bundle)}"
        return _not_validated(errored(name, "validator-crash", message))

    def _ask(self, scene: Path) -> Any:
        with tempfile.TemporaryDirectory(prefix="sceneproof-") as folder:
            request, answer = Path(folder, "request.json"), Path(folder, "answer.json")
            asked = {"validator": self.kind, "scene": str(scene), **self.arguments()}
            request.write_text(json.dumps(asked), encoding="ascii")
            # -P and an empty working folder: no module or layer is picked up from the delivery.
            script = Path(__file__).with_name("worker.py")
            command = [sys.executable, "-P", str(script), str(request), str(answer)]
            try:
                done = subprocess.run(
                    command, cwd=folder, capture_output=True, timeout=self.timeout, check=False
                )
            except subprocess.TimeoutExpired:
                took = wording.seconds(self.timeout)
                return {"crashed": f"the validator took over {took}; raise `timeout`"}
            if not answer.exists():
                return {"crashed": f"the validator ended with code {done.returncode}"}
            return json.loads(answer.read_bytes())

    def _outcome(self, answer: dict[str, Any], bundle: Bundle) -> Outcome:
        name, notes = bundle.path.name, [f"Validated by {answer['ran']}."]
        if not answer["rules"]:
            return _not_validated(undecided(name, "no-rules", "was held against no rule at all"))
        counted = {"ERROR", "FAILURE", *["WARNING"] * self.warnings}
        issues = sorted(answer["issues"], key=lambda issue: json.dumps(issue))
        found = [_measurement(it, bundle) for it in issues if it["severity"] in counted]
        if warned := [it["rule"] for it in issues if it["severity"] in {"WARNING"} - counted]:
            rules = wording.listing(sorted({*warned}), most=6)
            notes.append(f"It also gives {wording.counted(len(warned), 'warning')}, from {rules}.")
        if not found and not answer.get("passed", True):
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

    def arguments(self) -> dict[str, Any]:
        return {"rules": self.rules, "skip": self.skip}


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

    def arguments(self) -> dict[str, Any]:
        return {"profile": self.profile, "version": self.profile_version}


def _not_validated(measurement: Measurement) -> Outcome:
    return Outcome([measurement], inspected=0)


def _local(text: str, bundle: Bundle) -> str:
    text = text.replace(f"{bundle.root}{os.sep}", "").replace(str(bundle.root), ".")
    return one_line(text, longest=400).rstrip(".")


def _measurement(issue: dict[str, str], bundle: Bundle) -> Measurement:
    subject = issue["prim"] if issue["prim"] not in ("", "/") else bundle.path.name
    rule = issue["code"].removeprefix("com.nvidia.") or issue["rule"]
    said = _local(issue["message"], bundle)
    if issue["severity"] == "ERROR" or _NOT_EVALUATED.search(said):
        return errored(subject, rule, f"could not be held to {rule}: {said}")
    fix = f" ({_local(issue['fix'], bundle)})" if issue["fix"] else ""
    named = f"{issue['rule']} {rule}" if rule != issue["rule"] else rule
    return failed(subject, issue["rule"], f"fails {named}: {said}{fix}")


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
