"""From a scene that is known to be good to a starter contract."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sceneproof.acceptance import runner
from sceneproof.acceptance.opening import open_scene
from sceneproof.advisers.starter.choosing import choose
from sceneproof.advisers.writing import contract_text, require_new_contract, write_contract
from sceneproof.basics.errors import InputError
from sceneproof.basics.progress import Progress, silent
from sceneproof.basics.statuses import Severity, Status
from sceneproof.checks.context import Context
from sceneproof.scene import diagnostics

_SOUND = (Status.PASS, Status.NO_SUBJECTS)


@dataclass(frozen=True)
class Draft:
    kinds: list[str]
    """Of its requirements."""
    notes: list[str]


def draft(
    scene: Path,
    out: Path,
    *,
    bundle_root: Path | None = None,
    allow_roots: Sequence[Path] = (),
    proposed: bool = False,
    progress: Progress = silent,
) -> Draft:
    """Writes the contract to `out`. Raises InputError, and then writes none."""
    require_new_contract(out)
    with diagnostics.quiet():
        progress("reading the scene", 0, 1)
        context = Context(open_scene(scene, bundle_root, allow_roots))
        if context.scene.bounds is None:
            causes = (f": {each.subject} {each.message}." for each in context.scene.bundle.problems)
            cause = next(causes, ". Draft from a scene that does.")
            raise InputError(f"{scene} shows nothing to measure{cause}")
        rules = [each.row for each in runner.run(context.scene.bundle, context, None, progress)]
        starter = choose(context, progress)
    notes = [
        f"This scene will not be accepted, because {row.id} is {row.status}. "
        "`sceneproof check` says why."
        for row in rules
        if row.severity is Severity.REQUIRED and row.status not in _SOUND
    ] + starter.notes
    preface = [
        f"Measured off {scene.name} by `sceneproof draft`. That scene met each requirement here.",
        "It says what the scene is, not what it is for: delete what may change, and add what "
        "matters, such as clearances. Lengths are metres, within 1 mm unless a tolerance is given.",
        "Under `rules` are the suspects that it was free of, so that a new one fails.",
        *notes,
    ]
    clean = [row.id for row in rules if row.id.startswith("suspect.") and row.status is Status.PASS]
    top: dict[str, object] = {"proposed": True} if proposed else {}
    top["intended_use"] = f"Notice unintended changes to {scene.name}"
    top["rules"] = dict.fromkeys(clean, "required")
    write_contract(out, contract_text(preface, top, starter.sections))
    entries = (entry for section in starter.sections.values() for entry in section)
    return Draft([entry.written["check"] for entry in entries], notes)
