import numpy as np
import pytest
from cad_files import Step, contract, names

import sceneproof


def rack(prefix=".MILLI.", unit=1.0, apart=100):
    model = Step(prefix)
    roller = model.cylinder("Roller", 50 * unit, 300 * unit)
    model.place(roller, "Roller:1", (0, 0, 0))
    model.place(roller, "", (0, apart * unit, 0), x=(0.6, 0.8, 0))
    return model


@pytest.mark.parametrize(("prefix", "unit"), [(".MILLI.", 1.0), ("$", 0.001)])
def test_parts_are_named_closed_and_within_the_stated_error(tmp_path, prefix, unit):
    path = rack(prefix, unit).save(tmp_path / "rack.stp")
    rollers = {"select": "/World/Rack/Roller*"}
    agreed = contract(
        rollers | {"check": "size", "size": [0.1, 0.1, 0.3]},
        rollers | {"check": "closed"},
        rollers | {"check": "attribute", "name": "step:product", "equals": "Roller"},
    )
    result = sceneproof.check(path, contract=agreed)
    assert [row.id for row in result.requirements if row.findings] == []
    assert (result.verdict, result["r0"].subjects.total) == ("ACCEPT", 2)
    assert np.allclose(result.inventory.bounds, [[-0.05, -0.05, 0], [0.05, 0.15, 0.3]], atol=1e-4)
    scene = sceneproof.open_scene(path)
    mesh, error = scene.layout.parts[0].shape, scene.conversion.faceted[scene.layout.parts[0].path]
    centres = mesh.points[mesh.faces.indices.reshape(-1, 3)].mean(axis=1)
    on_side = centres[(centres[:, 2] > 0.01) & (centres[:, 2] < 0.29)]
    assert 0 < 0.05 - np.linalg.norm(on_side[:, :2], axis=1).min() <= error


def test_parts_that_run_into_each_other_are_found(tmp_path):
    row = sceneproof.check(rack(apart=90).save(tmp_path / "rack.step"))["suspect.overlap"]
    assert len(names(row)) == 1 and row.measured == pytest.approx(0.01, abs=5e-4)


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("END-ISO-10303-21;", "", "cut short"),
        ("AUTOMOTIVE_DESIGN", "IFC4", "suffix .ifc"),
        ("#8=", "#8000=", "refers to #8"),
        ("CYLINDRICAL_SURFACE", "NO_SUCH_SURFACE", "face"),
        ("MANIFOLD_SOLID_BREP", "NO_SUCH_SOLID", "face"),
        ("DATA;", "DATA;#900=DOCUMENT_FILE('part.stp','','',$,'','');", "other files"),
    ],
)
def test_what_is_not_read_is_reported_and_nothing_is_printed(tmp_path, capfd, old, new, says):
    path = rack().save(tmp_path / "rack.stp")
    path.write_text(path.read_text().replace(old, new))
    result = sceneproof.check(path)
    assert result.exit_code != 0
    assert says in result["delivery.files"].findings[0].message
    assert capfd.readouterr().out == ""
