"""The study's records as Markdown."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

Record = dict[str, Any]

GROUPS = {
    "breaking": "Faults that break a requirement",
    "other": "Faults that break none",
    "harmless": "Harmless rewrites",
}
CHECKERS: dict[str, Callable[[Record], object]] = {
    "Sceneproof with the contract: REJECT": lambda it: it["verdict"] == "REJECT",
    "Sceneproof with the contract: NEEDS_REVIEW or ERROR": lambda it: (
        it["verdict"] not in ("ACCEPT", "REJECT")
    ),
    "Sceneproof without: REJECT": lambda it: it["bare_verdict"] == "REJECT",
    "Sceneproof without: any new finding": lambda it: it["bare"],
    "OpenUSD's validators: any new error or warning": lambda it: it["openusd"],
    "NVIDIA's rules: any new issue": lambda it: it["nvidia"],
}


def tables(records: list[Record]) -> str:
    groups = {name: [it for it in records if it["group"] == name] for name in GROUPS}
    overall = [["", *(f"{GROUPS[name]} ({len(each)})" for name, each in groups.items())]]
    for checker, objects in CHECKERS.items():
        overall.append([checker, *(sum(bool(objects(it)) for it in g) for g in groups.values())])
    sizes = [["Size of the fault", "Planted", "Rejected", "The predicted requirement failed"]]
    for times in sorted({it["times"] or 0 for it in groups["breaking"]}, key=lambda k: (not k, k)):
        some = [it for it in groups["breaking"] if (it["times"] or 0) == times]
        sizes.append([
            f"{times:g} × the tolerance" if times else "Not graded",
            len(some),
            sum(it["verdict"] == "REJECT" for it in some),
            sum(it["breaks"] in it["failed"] for it in some),
        ])  # fmt: skip
    return f"{_markdown(overall)}\n\n{_markdown(sizes)}"


def _markdown(rows: list[list[Any]]) -> str:
    head, *body = (f"| {' | '.join(map(str, row))} |" for row in rows)
    return "\n".join([head, "|---" * len(rows[0]) + "|", *body])
