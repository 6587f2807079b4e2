"""The owner's requirements, as warnings for a world's agent."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sceneproof.acceptance import runner
from sceneproof.acceptance.contract import Clause, Contract, Heading, read_contract
from sceneproof.acceptance.result import Requirement
from sceneproof.basics.progress import silent
from sceneproof.basics.statuses import Severity, Status
from sceneproof.builder.notices import standing
from sceneproof.builder.observation import Standing
from sceneproof.checks.base import Check
from sceneproof.checks.context import Context
from sceneproof.checks.physics.stable import Stable
from sceneproof.checks.registry import RULES
from sceneproof.scene import diagnostics
from sceneproof.workflows.opening import open_scene

_OPEN = (Status.FAIL, Status.ERROR, Status.UNKNOWN)
_MOST_FINDINGS = 4
_STABLE = "--stable"
_SETTLING = 0.01
"""Metres. What merely closes a gap that counts as touching has not fallen."""


def failed_requirements(
    scene_path: Path, contract_path: Path | None, loose: Sequence[str]
) -> list[Standing]:
    """Measured on the saved files, as for any producer. Only rules that the contract sets run."""
    contract = read_contract(contract_path) if contract_path else Contract("", None, False, {}, [])
    measured = [clause for clause in contract.clauses if isinstance(clause.body, Check)]
    if loose:
        select = " + ".join(f"/World/{name}" for name in loose)
        stays = Stable.model_validate({"select": select, "tolerance": _SETTLING})
        measured.append(Clause(Heading(id=_STABLE, says="Objects stay put under gravity"), stays))
    rules = dict.fromkeys(RULES, Severity.SKIP) | contract.rules
    with diagnostics.quiet():
        scene = open_scene(scene_path, None)
        assessed = runner.run(
            scene.bundle,
            Context(scene, None),
            replace(contract, clauses=measured, rules=rules),
            silent,
        )
    rows = [each.row for each in assessed]
    return [_warning(row) for row in rows if row.status in _OPEN]


def _warning(row: Requirement) -> Standing:
    paths = (path for each in row.findings for path in (each.subject, each.other) if path)
    names = (path.removeprefix("/World/").partition("/")[0] for path in paths)
    found = [f"{each.subject} {each.message}" for each in row.findings[:_MOST_FINDINGS]]
    more = len(row.findings) - len(found)
    found += [f"and {more:,} more"] * (more > 0)
    required = row.severity is Severity.REQUIRED
    message = f'{"Required" if required else "Advised"}, "{row.id}": {row.says.rstrip(".")}. But '
    return standing(
        "requirement",
        [name for name in dict.fromkeys(names) if name.isidentifier()],
        f"{message}{'; '.join(found).rstrip('.')}.",
        topic=row.id,
        blocks=required and row.status is Status.FAIL,
    )
