"""From a brief to a proposed contract."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from sceneproof.acceptance.contract import CAPTURE_BUDGET, Ask
from sceneproof.acceptance.opening import open_scene
from sceneproof.advisers.briefs.brief import Brief
from sceneproof.advisers.interpreter.interpreting import Interpretation, interpret
from sceneproof.advisers.writing import (
    CommentedRequirement,
    contract_text,
    require_new_contract,
    write_contract,
)
from sceneproof.basics.errors import InputError
from sceneproof.basics.progress import Progress, silent
from sceneproof.inspection.summary import summary_for_model
from sceneproof.models.client import Model
from sceneproof.scene import diagnostics
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import select_prims

_SELECTIONS = ("select", "target", "via", "unless")


def prepare(
    brief: Brief,
    scene: Path,
    out: Path,
    model: Model,
    *,
    author: str,
    bundle_root: Path | None = None,
    allow_roots: Sequence[Path] = (),
    capture_budget: int = CAPTURE_BUDGET,
    progress: Progress = silent,
) -> Interpretation:
    """Writes the contract to `out`. Raises InputError, and then writes none."""
    require_new_contract(out)
    if capture_budget < 0:
        raise InputError(f"--capture-budget must be 0 or more, not {capture_budget}.")
    with diagnostics.quiet():
        progress("reading the scene", 0, 1)
        opened = open_scene(scene, bundle_root, allow_roots)
        inventory = summary_for_model(opened)
        progress("waiting for the interpreter", 0, 1)
        made = interpret(brief, inventory, model, out.parent, capture_budget)
        for entry in made.agreed:
            entry.comments += _unmatched(entry, opened)
    for problem in opened.bundle.problems[:1]:
        made.notes.append(f"The model may have missed parts: {problem.subject} {problem.message}.")
    sources = ", ".join(f"{each.name} ({each.role})" for each in brief.sources)
    preface = [
        f"Proposed by the model {author}, from {sources}.",
        "Code found each quote in the brief, and each number in its quote. Whether a requirement "
        "means what its quote means is for you to judge. Edit it, then run `sceneproof approve`.",
        *made.notes,
    ]
    top: dict[str, object] = {"proposed": True}
    top |= {"intended_use": made.intended_use} if made.intended_use else {}
    top |= {"capture_budget": capture_budget} if capture_budget != CAPTURE_BUDGET else {}
    sections = {
        "From the brief": made.agreed,
        "To be settled. Each bars ACCEPT until you replace or delete it": made.unsettled,
        "Not covered. Each bars ACCEPT, unless it is advisory": made.uncovered,
    }
    write_contract(out, contract_text(preface, top, sections))
    return made


def _unmatched(entry: CommentedRequirement, scene: Scene) -> Iterator[str]:
    """Comments on selections that match nothing. The part may be missing, or the path wrong."""
    written = entry.written
    named = [written.get(key) for key in _SELECTIONS]
    if "ask" in written:
        ask = Ask.model_validate({k: v for k, v in written.items() if k in Ask.model_fields})
        named += dict.fromkeys(shot.of for shot in ask.shots)
    for each in named:
        for selection in each if isinstance(each, list) else filter(None, [each]):
            if not select_prims(scene, selection).subjects:
                yield f"{selection} matches nothing in this scene: a missing part, or a wrong path?"
