import io
import os
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from cad_files import Ifc, contract, names
from PIL import Image

import sceneproof

SCHEMAS = os.environ.get("SCENEPROOF_BCF_SCHEMAS")
"""A folder with buildingSMART's XSD files for BCF 2.1, which are not ours to distribute."""
CUBES = """#usda 1.0
(defaultPrim = "World"; metersPerUnit = 1; upAxis = "Y")
def Xform "World" {
    def Cube "A" {}
    def Cube "B" {
        double3 xformOp:translate = (1.5, 0, 0)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }
}
"""


def house(is_declared=True, door_x=0.95):
    model = Ifc()
    wall, _ = model.wall_with_door(door_x)
    side = model.element("Wall", "East", model.box(0.2, 4, 3), (3.8, 0, 0))
    parts = [
        model.element("Member", name, model.box(1, 1, 1), (x, 2, 0), contained=not is_declared)
        for name, x in (("A", 0), ("B", 0.9))
    ]
    if is_declared:
        model.relate("IFCRELCONNECTSPATHELEMENTS", f"$,{wall},{side},(),(),.ATSTART.,.ATEND.")
        model.aggregate(model.element("ElementAssembly", "Truss"), *parts)
    return model


def test_declared_overlaps_are_no_findings_unless_a_target_is_named(tmp_path):
    agreed = contract(
        {"check": "no_overlap", "select": "/World/*"},
        {"check": "no_overlap", "select": "//IfcDoor_*", "target": "//IfcWall_*"},
    )
    result = sceneproof.check(house().save(tmp_path / "a.ifc"), contract=agreed)
    for row in result["suspect.overlap"], result["r0"]:
        assert row.status == "PASS" and "3 overlaps that the model declares" in row.notes[0]
    assert names(result["r1"]) == ["IfcDoor_Front"]


def test_the_rest_are_grouped_by_cause_and_classes(tmp_path):
    model = house(is_declared=False, door_x=1.5)
    model.element("PipeSegment", "Drain", model.box(1, 0.1, 0.1), (3.4, 2, 1))
    model.element("Column", "Buried", model.box(0.1, 0.1, 1), (3.85, 3, 1))
    model.element("Furniture", "Sunk", model.box(0.5, 0.5, 0.5), (0.1, 2.2, 0.98))
    row = sceneproof.check(model.save(tmp_path / "a.ifc"))["suspect.overlap"]
    assert sorted(each.code for each in row.findings) == [
        "level:IfcFurniture+IfcMember",
        "overlap:IfcMember+IfcMember",
        "overlap:IfcWall+IfcWall",
        "through:IfcPipeSegment+IfcWall",
        "within:IfcColumn+IfcWall",
        "within:IfcDoor+IfcWall",
    ]
    (sunk,) = (each for each in row.findings if each.code.startswith("level"))
    assert sunk.subject.endswith("Sunk") and np.allclose(sunk.mend, (0, 0, 0.02), atol=1e-4)


def test_a_copy_within_an_aggregate_is_still_found(tmp_path):
    model = Ifc()
    twins = [model.element("Member", "M", model.box(1, 1, 1), contained=False) for _ in "ab"]
    model.aggregate(model.element("ElementAssembly", "Truss"), *twins)
    row = sceneproof.check(model.save(tmp_path / "a.ifc"))["suspect.overlap"]
    assert [each.code for each in row.findings] == ["copy:IfcMember+IfcMember"]


def test_a_declared_join_does_not_excuse_a_buried_element(tmp_path):
    model = Ifc()
    parts = [
        model.element("Member", "M", model.box(1, 1, 1), (x, 0, 0), contained=False)
        for x in (0, 0.2)
    ]
    model.aggregate(model.element("ElementAssembly", "Truss"), *parts)
    agreed = contract({"check": "no_overlap", "select": "/World/*"})
    row = sceneproof.check(model.save(tmp_path / "a.ifc"), contract=agreed)["r0"]
    assert row.status == "UNKNOWN" and "mostly within" in row.findings[0].message


def test_the_same_model_as_usd_declares_nothing(tmp_path):
    scene = sceneproof.open_scene(house().save(tmp_path / "a.ifc"))
    scene.stage.GetRootLayer().Export(str(tmp_path / "a.usda"))
    assert len(sceneproof.check(tmp_path / "a.usda")["suspect.overlap"].findings) == 3


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The files in the BCF of an IFC model and in that of a USD scene."""
    folder, model = tmp_path_factory.mktemp("bcf"), Ifc()
    ids = [model.element("Column", "C", model.box(1, 1, 3), (x, 0, 0)) for x in (0, 0.9)]
    (folder / "a.usda").write_text(CUBES)
    gap = contract({"gap": "<b>&amp;</b> \x07 ]]> ü"})
    sceneproof.check(model.save(folder / "a.ifc"), bcf=folder / "ifc.bcf")
    sceneproof.check(folder / "a.usda", contract=gap, bcf=folder / "usd.bcf")
    files = {}
    for name in ("ifc", "usd"):
        with zipfile.ZipFile(folder / f"{name}.bcf") as archive:
            files[name] = {member: archive.read(member) for member in archive.namelist()}
    return files, sorted(map(model.global_id, ids))


def _all(files, suffix):
    return [data for name, data in files.items() if name.endswith(suffix)]


def test_a_topic_selects_its_elements_and_looks_at_them(written):
    files, ids = written[0]["ifc"], written[1]
    (view,) = map(ElementTree.fromstring, _all(files, ".bcfv"))
    assert sorted(x.get("IfcGuid") for x in view.findall(".//Selection/Component")) == ids
    place, direction = (
        np.array([float(axis.text) for axis in view.find(f".//Camera{name}")])
        for name in ("ViewPoint", "Direction")
    )
    towards = np.array([0.95, 0.5, 1.5]) - place
    assert towards @ direction > 0.95 * np.linalg.norm(towards)
    (picture,) = _all(files, "/snapshot.png")
    assert np.asarray(Image.open(io.BytesIO(picture))).std() > 10


def test_a_usd_scene_gives_paths_and_text_stays_text(written):
    files = written[0]["usd"]
    topics = [ElementTree.fromstring(each) for each in _all(files, "markup.bcf")]
    assert "<b>&amp;</b> \\x07 ]]> ü" in topics[0].findtext("Topic/Description")
    assert topics[0].find("Viewpoints") is None
    view = ElementTree.fromstring(_all(files, ".bcfv")[-1])
    assert {x.text for x in view.findall(".//Selection//AuthoringToolId")} == {
        "/World/A",
        "/World/B",
    }


@pytest.mark.skipif(not SCHEMAS, reason="SCENEPROOF_BCF_SCHEMAS is not set")
def test_the_files_follow_the_schema(written):
    import xmlschema

    for suffix, name in ((".version", "version"), (".bcf", "markup"), (".bcfv", "visinfo")):
        schema = xmlschema.XMLSchema(Path(SCHEMAS) / f"{name}.xsd")
        documents = [data for files in written[0].values() for data in _all(files, suffix)]
        assert len(documents) >= 2
        for data in documents:
            schema.validate(ElementTree.fromstring(data))


def test_only_our_own_bcf_is_replaced_and_none_outlives_an_error(tmp_path):
    scene, bcf = house().save(tmp_path / "a.ifc"), tmp_path / "a.bcf"
    assert sceneproof.check(scene, bcf=bcf).error is None and bcf.exists()
    assert "does not exist" in sceneproof.check(tmp_path / "b.ifc", bcf=bcf).error
    assert not bcf.exists()
    zipfile.ZipFile(bcf, "w").close()
    assert "would be lost" in sceneproof.check(scene, bcf=bcf).error and bcf.exists()
