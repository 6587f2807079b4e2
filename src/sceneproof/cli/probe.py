"""`sceneproof probe`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from sceneproof.basics import limits, wording
from sceneproof.cli.console import print_document, print_line, showing_progress
from sceneproof.cli.flags import USUAL_BOUNDS, BoundFlags, JsonFlag

if TYPE_CHECKING:
    from sceneproof.probe.runner import ProbeResult

_UNCAUGHT_TITLES = {
    "unknown": "Not caught, but left for review",
    "flagged": "Flagged only by advice, which does not count in the verdict",
    "missed": "Not noticed at all",
}


def probe(
    scene: Path,
    /,
    *,
    contract: Path,
    bundle_root: Path | None = None,
    baseline: Path | None = None,
    faults: int = 40,
    seed: int = 0,
    as_json: JsonFlag = False,
    bounds: BoundFlags = USUAL_BOUNDS,
) -> int:
    """Plant faults in a good scene, and see how many its contract notices. No file is written.

    Parameters
    ----------
    scene
        A scene that meets the contract, or nearly.
    contract
        The requirements to put to the test.
    bundle_root
        The folder that holds the delivery. Relative scene and contract paths start here.
    baseline
        The earlier scene, for `same_shape` and `unchanged`. It may be the scene itself.
    faults
        The most to plant; by default 40.
    seed
        Another number plants other faults; by default 0.
    as_json
        Print a JSON document.
    """
    from sceneproof.probe import runner

    with limits.applying(bounds.limits()), showing_progress() as progress:
        result = runner.probe(
            scene,
            contract,
            bundle_root=bundle_root,
            allow_roots=bounds.allow_root,
            baseline=baseline,
            most=faults,
            seed=seed,
            progress=progress,
        )
    if as_json:
        print_document(result.model_dump_json(indent=2))
        return 0
    for line in _lines(result):
        print_line(line)
    return 0


def _lines(result: ProbeResult) -> Iterator[str]:
    from sceneproof.advisers.writing import flow

    planted = wording.counted(result.planted, "fault")
    yield f"{result.contract} caught {result.caught} of {planted} planted in {result.scene}."
    kinds: dict[str, list[bool]] = {}
    for fault in result.faults:
        kinds.setdefault(fault.kind, []).append(fault.outcome == "caught")
    yield "  " + ", ".join(f"{kind} {sum(each)}/{len(each)}" for kind, each in kinds.items())
    yield from result.notes
    for outcome, title in _UNCAUGHT_TITLES.items():
        if some := [fault for fault in result.faults if fault.outcome == outcome]:
            yield from ("", f"{title} ({len(some)}):")
        for fault in sorted(some, key=lambda fault: fault.subject):
            by = f" ({wording.listing(fault.by)})" if fault.by else ""
            advice = (
                f"Add {fault.remedy.requirement['id']}" if fault.remedy else "No remedy was found"
            )
            yield f"  {fault.subject} {fault.says}{by}. {advice}."
    remedies = {it.remedy.requirement["id"]: it.remedy for it in result.faults if it.remedy}
    if remedies:
        yield from ("", "The scene meets each of these. Paste what matters under `requirements`:")
    for _, remedy in sorted(remedies.items()):
        hint = f"  # needs --baseline, a copy of {result.scene}" * remedy.needs_baseline
        yield f"  - {flow(remedy.requirement)}{hint}"
