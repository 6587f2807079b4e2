"""Runs one validator and writes what it found as JSON.

It is a process of its own, because these packages register schemas and rules for a whole process.
"""

from __future__ import annotations

import json
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

from pxr import Usd

_OWN_RULES = "usd_validation_nvidia."


def nvidia(scene: str, rules: list[str] | None, skip: list[str]) -> dict[str, Any]:
    import usd_validation_nvidia as validation

    registry = validation.CategoryRuleRegistry()
    # Other installed packages add rules to the defaults; a contract must mean the same everywhere.
    own = [it for it in validation.ValidationEngine().rules if it.__module__.startswith(_OWN_RULES)]
    names = {rule: {rule.__name__, str(registry.get_category(rule))} for rule in own}
    known = sorted(set().union(*names.values()))
    if unknown := [name for name in (*(rules or ()), *skip) if name not in known]:
        return {"unknown": unknown[0], "known": known}
    chosen = [it for it in own if names[it] & {*(rules or known)} and not names[it] & {*skip}]
    engine = validation.ValidationEngine(init_rules=False)
    for rule in chosen:
        engine.enable_rule(rule)
    issues = engine.validate(Usd.Stage.Open(scene)).issues() if chosen else []
    return {
        "ran": f"usd-validation-nvidia {metadata.version('usd-validation-nvidia')}",
        "rules": len(chosen),
        "issues": [_issue(issue, issue.severity.name) for issue in issues],
    }


def simready(scene: str, profile: str, version: str | None) -> dict[str, Any]:
    import simready.validate as validation

    validation.initialize([], [], [])
    profiles = validation.get_available_profiles()
    if not profiles:
        raise ImportError("no SimReady tier is installed")
    if profile not in profiles:
        return {"unknown": profile, "known": [*profiles]}
    if version is not None and version not in profiles[profile]:
        return {"unknown": version, "known": [*profiles[profile]]}
    result = validation.validate_stage(Usd.Stage.Open(scene), profile, version)
    summary = result.features_summary if result else {}
    issues = []
    if summary:
        issues = [_issue(issue, "FAILURE") for issue in result.issues]
        issues += [_issue(issue, "WARNING") for issue in result.soft_issues]
    profile += f" {result.profile_version}" if result else ""
    return {
        "ran": f"simready-validate {metadata.version('simready-validate')}, profile {profile}",
        "rules": len(summary),
        "issues": issues,
        "passed": bool(summary) and validation.features_summary_passed(summary),
    }


def _issue(issue: Any, severity: str) -> dict[str, Any]:
    place = issue.at[0] if isinstance(issue.at, list) and issue.at else issue.at
    path: Any = getattr(getattr(place, "prim_id", place), "path", None)
    return {
        "severity": severity,
        "rule": issue.rule.__name__ if issue.rule else "",
        "code": issue.code or "",
        "prim": str(path.GetPrimPath()) if hasattr(path, "GetPrimPath") else "",
        "message": issue.message or "",
        "fix": issue.suggestion.message if issue.suggestion else "",
    }


def main(request_file: Path, answer_file: Path) -> None:
    request = json.loads(request_file.read_bytes())
    validator: Any = {"nvidia": nvidia, "simready": simready}[request.pop("validator")]
    try:
        answer = validator(**request)
    except ImportError as error:
        answer = {"missing": str(error)}
    except Exception as error:
        answer = {"crashed": f"{type(error).__name__}: {error}"}
    answer_file.write_text(json.dumps(answer), encoding="ascii")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
