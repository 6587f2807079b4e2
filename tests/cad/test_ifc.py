import sys
import zipfile

import numpy as np
import pytest
from cad_files import Ifc, contract, names

import sceneproof
from sceneproof.geometry.facets import bulges

STOREY = "/World/IfcBuilding_Hall/IfcBuildingStorey_Level_1"


@pytest.fixture
def check(tmp_path):
    def run(model, *requirements, **header):
        agreed = contract(*requirements, **header) if requirements else None
        result = sceneproof.check(model.save(tmp_path / "hall.ifc"), contract=agreed)
        assert result.error is None
        return result

    return run


@pytest.mark.parametrize(("millimetres", "origin"), [(True, (0, 0, 0)), (False, (5e5, 6e6, 90))])
def test_elements_keep_their_names_sizes_and_properties(check, millimetres, origin):
    model = Ifc(millimetres, origin)
    _, door = model.wall_with_door()
    model.property_set("Größe (netto)", door, Width=f"IFCLENGTHMEASURE({0.9 * model.scale})")
    attribute = {"check": "attribute", "select": "//IfcDoor_*"}
    result = check(
        model,
        {"check": "size", "select": f"{STOREY}/IfcWall_North", "size": [4, 0.2, 3]},
        {"check": "closed", "select": "//IfcWall_*"},
        attribute | {"name": "ifc:GlobalId", "equals": model.global_id(door)},
        attribute | {"name": "ifc:storey", "equals": "Level 1"},
        attribute | {"name": "Größe__netto_:Width", "equals": 0.9},
    )
    assert [row.id for row in result.requirements if row.findings] == []
    assert result.verdict == "ACCEPT"


def test_coordinates_on_the_map_lose_no_precision(check):
    model = Ifc(millimetres=False)
    model.element("Column", "A", model.box(0.123, 0.2, 3, at=(512345.678, 6123456.789)))
    size = {"check": "size", "select": "//IfcColumn_*", "size": [0.123, 0.2, 3]}
    assert check(model, size | {"tolerance": "0.01 mm"}).verdict == "ACCEPT"


def test_every_door_has_a_fire_rating(check):
    model = Ifc()
    body = model.representation(model.box(1, 0.1, 2))
    shared = model.add(f"IFCREPRESENTATIONMAP({model.axes()},{body})")
    still = model.add(f"IFCCARTESIANTRANSFORMATIONOPERATOR3D($,$,{model.point((0, 0, 0))},$,$)")
    doors = {
        name: model.element(
            "Door", name, model.add(f"IFCMAPPEDITEM({shared},{still})"), (2 * x, 0, 0),
            form="MappedRepresentation",
        )
        for x, name in enumerate(("Own", "Typed", "Blanked", "Bare"))
    }  # fmt: skip
    rated = model.property_set("Pset_DoorCommon", FireRating="IFCLABEL('EI 30')")
    kind = model.root("IFCDOORTYPE", f"'Fire',$,$,({rated}),$,$,$,.DOOR.,.NOTDEFINED.,$,$")
    model.relate("IFCRELDEFINESBYTYPE", f"({doors['Typed']},{doors['Blanked']}),{kind}")
    model.property_set("Pset_DoorCommon", doors["Own"], FireRating="IFCLABEL('EI 60')")
    model.property_set("Pset_DoorCommon", doors["Blanked"], FireRating="$")
    row = {"check": "attribute", "select": "//IfcDoor_*", "name": "Pset_DoorCommon:FireRating"}
    result = check(model, row)
    assert names(result["r0"]) == ["IfcDoor_Bare", "IfcDoor_Blanked"]
    assert np.allclose(result.inventory.bounds, [[0, 0, 0], [7, 0.1, 2]])


def test_mirrored_copies_and_second_bodies_are_whole(check):
    model = Ifc(millimetres=False)
    shared = model.add(
        f"IFCREPRESENTATIONMAP({model.axes()},{model.representation(model.box(1, 1, 2))})"
    )
    x, y = (model.add(f"IFCDIRECTION({each})") for each in ("(-1.,0.,0.)", "(0.,1.,0.)"))
    mirror = model.add(
        f"IFCCARTESIANTRANSFORMATIONOPERATOR3D({x},{y},{model.point((0, 0, 0))},$,$)"
    )
    first = model.representation(model.add(f"IFCMAPPEDITEM({shared},{mirror})"))
    second = model.representation(model.box(1, 1, 1, at=(3, 0)))
    shape = model.add(f"IFCPRODUCTDEFINITIONSHAPE($,$,({first},{second}))")
    model.root("IFCPUMP", f"'P1',$,$,{model.frame},{shape},$,$")
    result = check(model)
    assert [row.id for row in result.requirements if row.findings] == []
    assert np.allclose(result.inventory.bounds, [[-1, 0, 0], [4, 1, 2]])


def test_an_element_that_is_a_part_of_itself_is_refused(check):
    model = Ifc()
    wall, door = model.wall_with_door()
    model.aggregate(wall, door)
    model.aggregate(door, wall)
    assert "a part of itself" in check(model)["delivery.files"].findings[0].message


def test_spaces_and_openings_are_left_out_unless_asked_for(check):
    model = Ifc()
    model.wall_with_door()
    space = model.element("Space", "Lobby", model.box(4, 4, 3), contained=False)
    model.aggregate(model.storey, space)
    chair = model.element("Furniture", "Chair", model.box(1, 1, 1), (1, 1, 0), contained=False)
    model.relate("IFCRELCONTAINEDINSPATIALSTRUCTURE", f"({chair}),{space}")
    seat = {"check": "attribute", "select": f"{STOREY}/IfcFurniture_*", "name": "ifc:space"}
    rows = [
        {"check": "closed", "select": f"{STOREY}/Ifc{x}_*"} for x in ("Space", "OpeningElement")
    ]
    without = check(model, *rows, seat)
    assert [without[f"r{i}"].status == "PASS" for i in range(3)] == [False, False, True]
    assert "1 IfcSpace" in without.conversion.lost[0]
    result = check(model, *rows, seat, conversion={"include": ["spaces", "openings"]})
    assert (result.verdict, result["suspect.overlap"].findings) == ("ACCEPT", [])


@pytest.mark.parametrize("fault", ["whole", "one item", "axis only", "opening", "lost line"])
def test_geometry_that_is_not_converted_is_never_accepted(check, fault):
    model = Ifc()
    model.element("Slab", "Floor", model.box(5, 5, 0.2))
    sound, flat = model.box(1, 1, 1), model.box(1, 1, 0)
    items = {"whole": flat, "one item": f"{sound},{flat}", "lost line": f"{sound},#9999"}
    named = "Axis" if fault == "axis only" else "Body"
    pump = model.element("Pump", "P1", items.get(fault, sound), (0, 0, 0.2), identifier=named)
    if fault == "opening":
        hole = model.element("OpeningElement", "Hole", flat, contained=False)
        model.relate("IFCRELVOIDSELEMENT", f"{pump},{hole}")
    result = check(model, {"check": "closed", "select": "//IfcSlab_*"})
    assert result.verdict == "NEEDS_REVIEW"
    (finding,) = result["delivery.files"].findings
    assert ("9999" if fault == "lost line" else "IfcPump_P1") in finding.message


def test_only_curved_things_are_in_doubt(check):
    """The tank's facets keep 100 mm from the wall, and its true surface does not."""
    model = Ifc()
    model.element("Wall", "W", model.box(0.2, 4, 3), (1, -2, 0))
    model.element("Column", "C", model.box(0.4, 0.4, 3), (1.3, 0, 0))
    model.element("Tank", "T", model.cylinder(1.0005, 2), (1.1, 3.1, 0))
    near = {"check": "clearance", "target": "//IfcWall_*", "min": "100 mm"}
    tank = {"select": "//IfcTank_*"}
    rows = near | {"select": "//IfcColumn_*"}, near | tank, near | tank | {"min": "80 mm"}
    height = tank | {"check": "size", "size": [None, None, 2], "tolerance": "0.01 mm"}
    result = check(model, *rows, height, conversion={"tessellation": "10 mm"})
    assert [result[f"r{i}"].status == "PASS" for i in range(4)] == [True, False, True, True]
    assert [each.code for each in result["r1"].findings] == ["faceted"]
    assert check(model, rows[1])["r0"].status == "FAIL"


@pytest.mark.parametrize("seed", range(3))
def test_the_true_surface_lies_within_the_stated_error(tmp_path, seed):
    radius, model = float(np.random.default_rng(seed).uniform(0.01, 0.15)), Ifc()
    ball = model.add(f"IFCSPHERE({model.axes()},{1000 * radius:f})")
    model.element("Tank", "Ball", model.add(f"IFCCSGSOLID({ball})"), form="CSG")
    scene = sceneproof.open_scene(model.save(tmp_path / "ball.ifc"))
    (part,), (error,) = scene.layout.parts, scene.conversion.faceted.values()
    points, triangles = part.shape.points, part.shape.faces.indices.reshape(-1, 3)
    weights = np.random.default_rng(seed).dirichlet((1, 1, 1), 20)
    lifted = points + error * bulges(points, triangles)[0]
    assert np.linalg.norm(weights @ points[triangles], axis=-1).max() < radius
    assert np.linalg.norm(weights @ lifted[triangles], axis=-1).min() > radius


@pytest.mark.parametrize(
    ("damage", "says"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "", "not IFC text"),
        (lambda text: "<ifcXML/>", "not IFC text"),
        (lambda text: "PK, and no more", "zip archive"),
        (lambda text: text + text, "more than one file"),
        (lambda text: text.replace("'IFC4'", "'IFC9'"), "schema that is not read"),
        (lambda text: text.replace("'IFC4'", "'AUTOMOTIVE_DESIGN'"), "suffix .stp"),
        (lambda text: text.replace(".LENGTHUNIT.", ".TIMEUNIT."), "unit of length"),
    ],
)
def test_a_damaged_or_foreign_file_is_named_as_such(tmp_path, damage, says):
    model = Ifc()
    model.wall_with_door()
    path = model.save(tmp_path / "hall.ifc")
    path.write_text(damage(path.read_text()))
    result = sceneproof.check(path)
    assert result.exit_code != 0
    assert says in result["delivery.files"].findings[0].message


def test_a_zipped_model_is_read(tmp_path):
    model = Ifc()
    model.wall_with_door()
    with zipfile.ZipFile(tmp_path / "hall.ifcZIP", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(model.save(tmp_path / "hall.ifc"), "hall.ifc")
    assert sceneproof.check(tmp_path / "hall.ifcZIP").inventory.gprims == 2


def test_without_the_extra_the_error_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ifcopenshell.geom", None)
    error = sceneproof.check(Ifc().save(tmp_path / "hall.ifc")).error
    assert "reading hall.ifc needs the ifc extra" in error and "[ifc]" in error
