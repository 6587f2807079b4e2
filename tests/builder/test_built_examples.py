"""The model-driven runs replay, and the checker agrees with the builder about them."""

import pytest
from support import ROOT, write_contract

import sceneproof
from sceneproof.cli.main import main
from sceneproof.workflows.worlds.world import open_world

BUILT = ROOT / "examples" / "built"
CHAIRS, CANS = "/World/chair*", "/World/can + /World/can_copy_*"
PROMPTED = {
    "dining": [
        {"check": "count", "select": CHAIRS, "equals": 8},
        {"check": "faces", "select": CHAIRS, "target": "/World/table", "front": "-y"},
    ],
    "cans": [
        {"check": "count", "select": CANS, "equals": 15},
        {"check": "stable", "select": CANS},
    ],
}


@pytest.mark.parametrize("run", sorted(BUILT.glob("*.json")), ids=lambda run: run.stem)
def test_it_replays_to_a_clean_scene(tmp_path, run):
    assert main(["world", "replay", str(run), str(tmp_path / "world")]) == 0
    world = open_world(tmp_path / "world")
    seen = world.show()
    assert seen.finished and not seen.allowed
    assert (
        f"({run.name}) | {seen.step} | {len(seen.objects)} |" in (BUILT / "README.md").read_text()
    )
    contract = write_contract(tmp_path / "contract.json", *PROMPTED.get(run.stem, ()))
    rows = sceneproof.check(world.scene, contract=contract).requirements
    assert [row.findings[:2] for row in rows if row.status not in ("PASS", "NO_SUBJECTS")] == []
