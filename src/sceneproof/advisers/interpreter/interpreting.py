"""Ask the interpreter, and send its faults back once."""

from __future__ import annotations

import json
from collections import Counter
from importlib import resources
from pathlib import Path
from typing import Any

from sceneproof.advisers.briefs.brief import Brief
from sceneproof.advisers.interpreter.assembly import Interpretation, assemble
from sceneproof.advisers.interpreter.proposal import Proposal
from sceneproof.advisers.interpreter.reference import reference
from sceneproof.advisers.writing import flow
from sceneproof.basics import wording
from sceneproof.models.door import Model
from sceneproof.models.messages import ModelError, Question

ROLE = "interpreter"
_ROWS_SHOWN = 100
_AGAIN = """
If the document has `faults`, code found them in `your_last_reply`. Send the whole reply again, with
them mended. What is still at fault then becomes a gap for the owner.
"""


def interpret(
    brief: Brief, scene: dict[str, Any], model: Model, folder: Path, budget: int
) -> Interpretation:
    """Raises ModelError if no usable reply comes."""
    guide = resources.files(__package__).joinpath("interpreter.md").read_text(encoding="utf-8")
    instructions = f"{guide}\n{reference()}\n{_AGAIN}"
    document = {"brief": brief_data(brief), "capture_budget": budget, "scene": scene}
    up = scene["up_axis"].lower()

    def ask(more: dict[str, Any], tries: int) -> Proposal:
        text = json.dumps(document | more, indent=1, ensure_ascii=False)
        return model.ask_for(Proposal, Question(ROLE, instructions, text, brief.images), tries)

    first = ask({}, 2)
    made = assemble(first, brief, folder, budget, up)
    if not made.faults:
        return made
    try:
        second = ask({"your_last_reply": first.model_dump(), "faults": made.faults}, 1)
    except ModelError as error:
        made.notes.append(f"The faults were sent back, but the first reply stands: {error}")
        return made
    mended = assemble(second, brief, folder, budget, up)
    mended.notes.append(f"The first reply was sent back: {wording.listing(made.faults, 5)}")
    kept = {each.id for each in second.requirements}
    mended.notes += [
        f"The interpreter then withdrew {each.id}: {flow(each.requirement)}"
        for each in first.requirements
        if each.id not in kept
    ]
    return mended


def brief_data(brief: Brief) -> list[dict[str, Any]]:
    """By source. It names no folder, so that a recording can be replayed elsewhere."""
    rows: Counter[str] = Counter()
    sources: dict[str, dict[str, Any]] = {
        each.name: {"source": each.name, "passages": []}
        | ({"note": each.note} if each.note else {})
        | ({"columns": each.columns} if each.columns else {})
        for each in brief.sources
    }
    for each in brief.passages:
        source = sources.setdefault(each.source, {"source": each.place, "passages": []})
        rows[each.source] += each.form == "row"
        if rows[each.source] > _ROWS_SHOWN:
            source["rows_not_shown"] = rows[each.source] - _ROWS_SHOWN
        else:
            source["passages"].append({"id": each.id, "role": each.role, each.form: each.text})
    return list(sources.values())
