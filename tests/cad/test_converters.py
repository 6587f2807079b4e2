from importlib import metadata

import numpy as np
import pytest
from cad_files import Ifc, Step, contract

import sceneproof
from sceneproof.basics.progress import silent
from sceneproof.batch.runner import run_batch
from sceneproof.geometry.mesh import box_mesh
from sceneproof.inspection.inspect import inspect_scene
from sceneproof.scene.conversion import registry
from sceneproof.scene.conversion.source import unitless_tree
from sceneproof.workflows.options import BatchOptions

CLOSED = {"check": "closed", "select": "/World/*"}


def convert_box(source, layer):
    tree = unitless_tree(source, layer, 1.0, "Z")
    mesh = box_mesh(np.array([[0, 0, 0], source.scene.read().split()], float))
    tree.write_mesh(tree.add(tree.world, "Box", "Mesh"), mesh.points, [3] * 12, mesh.triangles)


BOX = registry.Converter("Box", convert_box)


def test_a_package_adds_a_format(tmp_path, monkeypatch):
    added = {
        f".{name}": [metadata.EntryPoint(name, value, registry.ENTRY_POINTS)]
        for name, value in (("box", f"{__name__}:BOX"), ("bad", "os:sep"))
    }
    monkeypatch.setattr(registry, "_added", lambda: added)
    for name in ("a.box", "a.bad"):
        (tmp_path / name).write_text("1 2 3")
    result = sceneproof.check(tmp_path / "a.box", contract=contract(CLOSED))
    assert (result.verdict, result.conversion.format) == ("ACCEPT", "Box")
    assert "it is no Converter" in sceneproof.check(tmp_path / "a.bad").error


@pytest.mark.parametrize(
    ("name", "conversion", "says"),
    [
        ("a.usda", {"unit": "1 mm"}, "the scene is USD"),
        ("a.ifc", {"unit": "1 mm"}, "`unit` in the contract's `conversion` has no effect on IFC"),
        ("a.stl", {"include": "spaces"}, "which takes `unit` and `up`"),
    ],
)
def test_a_conversion_with_no_effect_is_an_error(tmp_path, name, conversion, says):
    path = Ifc().save(tmp_path / name)
    assert says in sceneproof.check(path, contract=contract(CLOSED, conversion=conversion)).error


def test_batch_inspect_and_render_take_the_formats(tmp_path):
    building, rack = Ifc(), Step()
    building.wall_with_door()
    rack.place(rack.cylinder("Roller", 50, 300), "Roller", (0, 0, 0))
    (folder := tmp_path / "in").mkdir()
    paths = building.save(folder / "hall.ifc"), rack.save(folder / "rack.STP")
    overview = run_batch([folder], BatchOptions(out=tmp_path / "out", jobs=1), (), {}, silent)
    assert [each.converted_from for each in overview.scenes] == ["IFC", "STEP"]
    for path, gprims in zip(paths, (2, 1), strict=True):
        assert inspect_scene(path).gprims == gprims
        picture = sceneproof.render_image(sceneproof.open_scene(path), size=(64, 64))
        assert np.asarray(picture).std() > 5
