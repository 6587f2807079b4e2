"""What the gates and aids buy: the same prompts under three conditions, scored unseen.

    study.py start WORLDS               make the worlds, for a fresh agent each to drive
    study.py keep WORLDS --by MARK      save their runs into runs/
    study.py score [WORLDS]             write results.csv; without WORLDS, replay runs/ first

Each contract's `intended_use` is its prompt. The world is given the prompt alone.
"""

import argparse
import csv
import json
import random
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import sceneproof
from sceneproof.acceptance.contract import read_contract
from sceneproof.builder.session.world import World
from sceneproof.workflows.worlds.world import export, new_world, open_world, replay

HERE = Path(__file__).parent
CONDITIONS = {
    "published": ("look", "kinds", "sight", "finish", "computed", "plan", "staging", "reminders"),
    "no-look": ("look", "sight"),
    "everything": (),
}
NAMING = " Name each object by the word in brackets after it, and add no other object."
CAMERA_VERBS = ("ViewScene", "FocusOn", "RotateCamera", "MoveCamera")


def trials() -> Iterator[tuple[str, Path, str]]:
    """A folder's name, which does not tell the condition; the contract; the condition."""
    pairs = [(path, each) for path in sorted(HERE.glob("contracts/*.yaml")) for each in CONDITIONS]
    random.Random(7).shuffle(pairs)
    for number, (contract, condition) in enumerate(pairs, 1):
        yield f"w{number:02}", contract, condition


def run_file(contract: Path, condition: str) -> Path:
    return HERE / "runs" / f"{contract.stem}.{condition}.json"


def measure(world: World, contract: Path) -> dict[str, int]:
    result = sceneproof.check(world.scene, contract=contract)
    asked = [row for row in result.requirements if row.kind == "check"]
    if broken := result.error or [row.id for row in asked if row.status == "ERROR"]:
        raise SystemExit(f"{world.folder} cannot be scored: {broken}")
    facing = [row.subjects for row in asked if row.check == "faces"]
    steps = world.history()[1:]
    ran = [json.loads(step.batch)["actions"] for step in steps if not step.observation.refused]
    return {
        "finished": int(world.show().finished),
        "requirements": len(asked),
        "met": sum(row.status == "PASS" for row in asked),
        "unknown": sum(row.status == "UNKNOWN" for row in asked),
        "collisions": len(result["suspect.overlap"].findings),
        "floating": len(result["suspect.floating"].findings),
        "should_face": sum(each.total for each in facing),
        "do_face": sum(each.passed for each in facing),
        "steps": len(steps),
        "refusals": len(steps) - len(ran),
        "camera_moves": sum(action["type"] in CAMERA_VERBS for batch in ran for action in batch),
    }


def score(worlds: Path) -> None:
    rows, totals = [], {condition: Counter[str]() for condition in CONDITIONS}
    for name, contract, condition in trials():
        figures = measure(open_world(worlds / name), contract)
        rows.append({"prompt": contract.stem, "condition": condition, **figures})
        totals[condition].update(figures)
    with (HERE / "results.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, [*rows[0]], lineterminator="\n")
        writer.writeheader()
        writer.writerows(sorted(rows, key=lambda row: (row["prompt"], row["condition"])))
    print(f"| | {' | '.join(CONDITIONS)} |\n|{'---|' * (len(CONDITIONS) + 1)}")
    for figure in figures:
        print(f"| {figure} | {' | '.join(str(each[figure]) for each in totals.values())} |")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("command", choices=["start", "keep", "score"])
    parser.add_argument("worlds", type=Path, nargs="?")
    parser.add_argument("--by")
    asked = parser.parse_args()
    if asked.command != "score" and asked.worlds is None:
        parser.error("name the folder of the worlds")
    with tempfile.TemporaryDirectory() as scratch:
        worlds = asked.worlds or Path(scratch)
        for name, contract, condition in trials():
            if asked.command == "start":
                prompt = f"{read_contract(contract).intended_use}{NAMING}"
                new_world(worlds / name, prompt, without=CONDITIONS[condition])
            elif asked.command == "keep":
                export(open_world(worlds / name), run_file(contract, condition), asked.by)
            elif asked.worlds is None:
                for difference in replay(run_file(contract, condition), worlds / name):
                    print(f"{contract.stem}, {condition}: {difference}")
        if asked.command == "score":
            score(worlds)


if __name__ == "__main__":
    main()
