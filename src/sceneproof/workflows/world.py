"""Make and open worlds."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from sceneproof.acceptance import runner
from sceneproof.acceptance.contract import read_contract
from sceneproof.acceptance.result import Requirement
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.progress import silent
from sceneproof.basics.statuses import Severity, Status
from sceneproof.builder.assets import SourceSettings
from sceneproof.builder.guide import batch_schema, guide
from sceneproof.builder.notices import standing
from sceneproof.builder.observation import Standing
from sceneproof.builder.state import SWITCHES, Settings, Switch
from sceneproof.builder.store import Head, Store
from sceneproof.builder.world import World
from sceneproof.checks.base import Check
from sceneproof.checks.context import Context
from sceneproof.checks.registry import RULES
from sceneproof.scene import diagnostics
from sceneproof.workflows.opening import find_file, open_scene

__all__ = ["World", "batch_schema", "guide", "new_world", "open_world", "switches"]

_MOST_FINDINGS = 4


def new_world(
    folder: Path,
    prompt: str,
    *,
    contract: Path | None = None,
    steps: int = 20,
    without: Iterable[str] = (),
    sources: SourceSettings | None = None,
) -> World:
    prompt, off = prompt.encode(errors="replace").decode().strip(), switches(without)
    if not prompt:
        raise InputError("--prompt is empty. Say what to build.")
    if steps < 1:
        raise InputError(f"--steps must be 1 or more, not {steps}.")
    files = [] if contract is None else read_contract(find_file(contract, None, "contract")).files
    store = Store(folder)
    if store.head_file.exists():
        raise InputError(f"{folder} is a world already. Go on with it, or name a new folder.")
    try:
        # A folder in which an earlier start was cut short holds nothing of the user's.
        if folder.exists() and any(folder.iterdir()) and not store.unsettled.exists():
            raise InputError(f"{folder} is not empty. Name a new folder.")
        folder.mkdir(parents=True, exist_ok=True)
        store.unsettled.touch()
        copy = _copy(files, folder) if files else None
    except OSError as error:
        raise InputError(f"{folder} cannot be made a world: {error.strerror}.") from error
    settings = Settings(prompt=prompt, steps=steps, without=off, contract=copy)
    world = World(folder, failed_requirements)
    world.start(Head(settings=settings, sources=sources or SourceSettings()))
    return world


def open_world(folder: Path) -> World:
    if not Store(folder).head_file.is_file():
        raise InputError(f"{folder} is not a world. Make one with `sceneproof world new`.")
    return World(folder, failed_requirements)


def switches(written: Iterable[str]) -> tuple[Switch, ...]:
    """The gates and aids that `--without` names."""
    wanted = {word.strip().lower() for each in written for word in each.split(",")}
    for name in sorted(wanted - {*SWITCHES}):
        if name in ("budget", "invalid"):
            raise InputError(f"the {name} gate cannot be switched off.")
        hint = wording.suggestion(name, SWITCHES)
        raise InputError(f'--without "{name}" is no gate or aid. {hint}')
    return tuple(name for name in SWITCHES if name in wanted)


def failed_requirements(scene_path: Path, contract_path: Path) -> list[Standing]:
    """Measured on the saved files, as for any producer. Only rules that the contract sets run."""
    contract = read_contract(contract_path)
    measured = [clause for clause in contract.clauses if isinstance(clause.body, Check)]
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
    return [_warning(row) for row in rows if row.status in (Status.FAIL, Status.ERROR)]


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


def _copy(files: list[Path], folder: Path) -> str:
    """The world keeps its own copy, so that it can be moved, and its terms cannot drift."""
    files = [Path(os.path.abspath(file)) for file in files]  # noqa: PTH100 - links stay as named.
    shared = os.path.commonpath([file.parent for file in files])
    copies = [Path("contract") / file.relative_to(shared) for file in files]
    for file, copy in zip(files, copies, strict=True):
        (folder / copy).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / copy)
    return copies[0].as_posix()
