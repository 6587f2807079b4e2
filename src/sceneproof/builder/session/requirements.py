"""The owner's requirements, as warnings for a world's agent."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sceneproof.acceptance import runner
from sceneproof.acceptance.contract import Clause, Contract, Heading, read_contract
from sceneproof.acceptance.opening import load_scene
from sceneproof.acceptance.result import Requirement
from sceneproof.basics.progress import silent
from sceneproof.basics.statuses import Severity, Status
from sceneproof.builder.edit.editor import SceneEditor
from sceneproof.builder.session import notices
from sceneproof.builder.session.observation import ActiveWarning
from sceneproof.checks.base import Check
from sceneproof.checks.context import Context
from sceneproof.checks.registry import RULES
from sceneproof.checks.stable import Stable

_OPEN = (Status.FAIL, Status.ERROR, Status.UNKNOWN)
_MOST_FINDINGS = 4
_STABLE = "--stable"
_SETTLING = 0.01
"""Metres. What merely closes a gap that counts as touching has not fallen."""


def failed_requirements(
    editor: SceneEditor, scene_path: Path, contract_path: Path | None, loose: Sequence[str]
) -> list[ActiveWarning]:
    """Measured on the saved files, as for any producer. Only rules that the contract sets run.

    The `loose` objects must stay put. A delivery is the baseline.
    """
    base, library = editor.base, editor.library.folder
    contract = read_contract(contract_path) if contract_path else Contract("", None, False, {}, [])
    measured = [clause for clause in contract.clauses if isinstance(clause.body, Check)]
    if loose:
        select = " + ".join(editor.objects[name].path for name in loose)
        stays = Stable.model_validate({"select": select, "tolerance": _SETTLING})
        measured.append(Clause(Heading(id=_STABLE, says="Objects stay put under gravity"), stays))
    rules = dict.fromkeys(RULES, Severity.SKIP) | contract.rules
    scene, baseline = load_scene(scene_path, None), None
    compares = any(isinstance(it.body, Check) and it.body.needs_baseline for it in measured)
    if base.delivery and compares:
        baseline = load_scene(base.copies(library)[base.root_layer], library)
    contract = replace(contract, clauses=measured, rules=rules)
    rows = (it.row for it in runner.run(scene.bundle, Context(scene, baseline), contract, silent))
    named = {entry.path: name for name, entry in editor.present.items()}
    return [_warning(row, named) for row in rows if row.status in _OPEN]


def _name_at(path: str, named: Mapping[str, str]) -> str:
    """Of the object at or above a path; empty if there is none."""
    while path and path not in named:
        path = path.rpartition("/")[0]
    return named.get(path, "")


def _warning(row: Requirement, named: Mapping[str, str]) -> ActiveWarning:
    paths = (path for each in row.findings for path in (each.subject, each.other) if path)
    objects = dict.fromkeys(_name_at(path, named) for path in paths)
    found = [f"{each.subject} {each.message}" for each in row.findings[:_MOST_FINDINGS]]
    more = len(row.findings) - len(found)
    found += [f"and {more:,} more"] * (more > 0)
    required = row.severity is Severity.REQUIRED
    message = f'{"Required" if required else "Advised"}, "{row.id}": {row.says.rstrip(".")}. But '
    return notices.active(
        "requirement",
        [name for name in objects if name],
        f"{message}{'; '.join(found).rstrip('.')}.",
        topic=row.id,
        blocks=required and row.status is Status.FAIL,
    )
