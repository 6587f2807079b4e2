import csv
import json
import runpy

from support import ROOT

from sceneproof.workflows.worlds.world import open_world, replay

STUDY = ROOT / "studies" / "gates"


def test_a_kept_run_gives_its_figures_and_a_spoilt_one_does_not(tmp_path):
    study, contract = runpy.run_path(str(STUDY / "study.py")), STUDY / "contracts" / "dinner.yaml"
    rows = list(csv.DictReader((STUDY / "results.csv").read_text().splitlines()))
    assert len(rows) == len(list(study["trials"]())) == len(list(STUDY.glob("runs/*.json")))
    kept = next(row for row in rows if (row["prompt"], row["condition"]) == ("dinner", "published"))
    assert replay(study["run_file"](contract, "published"), tmp_path / "world") == []
    world = open_world(tmp_path / "world")
    figures = study["measure"](world, contract)
    assert figures == {name: int(kept[name]) for name in figures}

    world.tell("Spoil it.")
    turned = next(each for each in world.show().objects if each.name == "chair").rotation[2] + 180
    spoiling = [
        {"type": "Rotate", "args": ["chair", "z", turned]},
        {"type": "Translate", "args": ["apple", "z", 0.5]},
        {"type": "Translate", "args": ["bowl", "z", -0.02]},
    ]
    world.act(json.dumps(spoiling))
    spoilt = study["measure"](world, contract)
    assert (spoilt["met"], spoilt["do_face"], spoilt["floating"]) == (3, 6, 1)
    assert spoilt["collisions"] >= 1
