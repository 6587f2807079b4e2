"""The detection study: planted faults and harmless rewrites, before four checkers.

Usage: python run.py [--out FILE] [--every N] [EXAMPLE ...]
It adds the cases that FILE lacks, and prints the tables.
"""

from __future__ import annotations

import argparse
import json
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from pxr import Sdf, Usd, UsdValidation

sys.path.insert(0, str(Path(__file__).parent))
import faults
import rewrites
import tables

import sceneproof
from sceneproof.checks.outside import Nvidia

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
REWRITES, FEWEST = {"panel": 135, "tray": 135, "ramp": 40}, 30
"""How many of each example. The four large ones, which are slow to check, get the fewest."""

Case = faults.Fault | rewrites.Rewrite
Record = dict[str, Any]


def cases(example: str) -> Iterator[tuple[Record, Case]]:
    for fault in faults.EXAMPLES[example]():
        group = "breaking" if fault.breaks else "other"
        about = {"kind": fault.edit.kind, "breaks": fault.breaks, "times": fault.times}
        yield {"example": example, "case": fault.edit.says, "group": group, **about}, fault
    for rewrite in rewrites.rewrites(example, REWRITES.get(example, FEWEST)):
        yield {"example": example, "case": rewrite.says, "group": "harmless"}, rewrite


def deliver(example: str, case: Case, folder: Path) -> Path:
    """Writes the scene, with its contract beside it."""
    source = EXAMPLES / example
    for table in source.glob("*.csv"):
        shutil.copy(table, folder)
    contract = (source / "contract.yaml").read_text(encoding="utf-8")
    layer = Sdf.Layer.OpenAsAnonymous(str(source / "repaired.usda"))
    if isinstance(case, rewrites.Rewrite):
        scene, contract = rewrites.write(case, layer, folder), rewrites.contract_for(case, contract)
    else:
        case.edit.apply(Usd.Stage.Open(layer))
        layer.Export(str(scene := folder / "scene.usda"))
    (folder / "contract.yaml").write_text(contract, encoding="utf-8")
    return scene


def complaints(example: str, scene: Path) -> tuple[Record, dict[str, set[tuple[str, str]]]]:
    """Our answers, and each rule and prim that a checker without a contract complains of.

    A prim goes by its last name, so that instancing does not make an old complaint new.
    """
    baseline = EXAMPLES / example / "baseline.usda"
    contract = scene.with_name("contract.yaml")
    result = sceneproof.check(
        scene, contract=contract, baseline=baseline if baseline.exists() else None
    )
    assert result.error is None, result.error
    bare = sceneproof.check(scene)
    required = [row for row in result.requirements if row.severity == "required"]
    ours = {
        "verdict": result.verdict,
        "failed": [row.id for row in required if row.status == "FAIL"],
        "open": [row.id for row in required if row.status in ("UNKNOWN", "ERROR")],
        "bare_verdict": bare.verdict,
    }
    stage = Usd.Stage.Open(str(scene))
    validators = UsdValidation.ValidationRegistry().GetOrLoadAllValidators()
    found = {
        "bare": [
            (row.id, each.subject if each.subject.startswith("/") else "")
            for row in bare.requirements
            for each in row.findings
            if each.status == "FAIL"
        ],
        "openusd": [
            (error.GetName(), _site(error))
            for error in UsdValidation.ValidationContext(validators).Validate(stage)
        ],
        "nvidia": [(it.rule, it.prim) for it in Nvidia().run_validator(scene).issues],
    }
    return ours, {
        name: {(rule, path.rpartition("/")[2]) for rule, path in each}
        for name, each in found.items()
    }


def _site(error: Any) -> str:
    prims = (s.GetProperty().GetPrim() if s.IsProperty() else s.GetPrim() for s in error.GetSites())
    return next((str(prim.GetPath()) for prim in prims if prim), "")


@cache
def unaltered(example: str) -> dict[str, set[tuple[str, str]]]:
    ours, found = complaints(example, EXAMPLES / example / "repaired.usda")
    assert ours["verdict"] == "ACCEPT", example
    return found


def measure(example: str, case: Case) -> Record:
    before, began = unaltered(example), time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        ours, found = complaints(example, deliver(example, case, Path(folder)))
    new = {name: sorted({rule for rule, _ in found[name] - before[name]}) for name in found}
    return {**ours, **new, "cpu": round(time.process_time() - began, 2)}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", nargs="*", metavar="EXAMPLE", help="by default all")
    parser.add_argument("--out", type=Path, default=HERE / "results.jsonl")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth case")
    given = parser.parse_args(arguments)
    if unknown := set(given.examples) - faults.EXAMPLES.keys():
        parser.error(f"no example is named {min(unknown)}; choose from {[*faults.EXAMPLES]}")
    text = given.out.read_text(encoding="utf-8") if given.out.exists() else ""
    whole = text[: text.rfind("\n") + 1]  # A killed run may have left half a line.
    records = [json.loads(line) for line in whole.splitlines()]
    done = {(record["example"], record["case"]) for record in records}
    for example in given.examples or faults.EXAMPLES:
        for about, case in list(cases(example))[:: given.every]:
            if (example, about["case"]) not in done:
                records.append({"sceneproof": 1, **about, **measure(example, case)})
                with given.out.open("ab") as file:
                    file.truncate(len(whole))
                    line = json.dumps(records[-1]) + "\n"
                    file.write(line.encode())
                whole += line
    print(tables.tables(records))


if __name__ == "__main__":
    main()
