"""The mass that an engine would use."""

import math

import numpy as np
import pytest
from support import box, group, row

from sceneproof.geometry.implicit import Implicit
from sceneproof.physics.inertia import form_inertia, hull_inertia
from sceneproof.scene.shapes import Primitive

BODY, COLLIDER, MASS = "PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"


def cube(name, *schemas, more="", faces=6):
    """Of a litre."""
    prim = box(name, (0, 0, 0), (0.1, 0.1, 0.1), more, faces=faces)
    return prim.replace('"\n{', f'" (apiSchemas = {list(schemas)})\n{{', 1)


def body(name, *inner, more="", schemas=(BODY, MASS), meta=""):
    return group(name, *inner, more=more, meta=f"apiSchemas = {list(schemas)}\n{meta}")


def weighed(folder, scene, select="/World/It", **stage):
    return row(folder, scene, {"check": "mass", "select": select, "max": "4 kg"}, **stage)


STEEL = """rel material:binding:physics = </World/Steel>
def Material "Steel" (apiSchemas = ["PhysicsMaterialAPI"]) {\nfloat physics:density = 7800\n}\n"""
SHAPE = cube("Shape", COLLIDER)


@pytest.mark.parametrize(
    ("scene", "mass"),
    [
        (body("It", SHAPE), 1),
        (body("It", SHAPE, cube("Drawn")), 1),
        (body("It", SHAPE) + STEEL, 7.8),
        (body("It", SHAPE, more="float physics:density = 2700") + STEEL, 2.7),
        (body("It", SHAPE, more="float physics:mass = 3") + STEEL, 3),
        (body("It", SHAPE, more="float physics:mass = 3", schemas=[BODY]) + STEEL, 7.8),
        (body("It", SHAPE, cube("Lead", COLLIDER, MASS, more="float physics:mass = 9")), 10),
        (body("It", cube("Guide", COLLIDER, more='uniform token purpose = "guide"')), 1),
        (body("It", body("Child", SHAPE), more="float physics:density = 9e3", schemas=[MASS]), 1),
    ],
)
def test_mass_follows_the_order_of_the_schema(tmp_path, scene, mass):
    found = weighed(tmp_path, scene)
    assert found.measured == pytest.approx(mass, rel=1e-5)
    assert found.status == ("PASS" if mass <= 4 else "FAIL")


def test_the_units_of_the_stage_count(tmp_path):
    header = 'metersPerUnit = 0.01\nkilogramsPerUnit = 0.001\nupAxis = "Y"'
    shape = f'def Sphere "Shape" (apiSchemas = ["{COLLIDER}"]) {{\ndouble radius = 10\n}}\n'
    found = weighed(tmp_path, body("It", shape, more="float physics:density = 2.7"), header=header)
    assert found.measured == pytest.approx(2.7 * 4 / 3 * math.pi, rel=1e-6)


@pytest.mark.parametrize(
    ("select", "meta", "mass"),
    [
        ("/World/It", "", 5),
        ("/World/It/Base", "", 3),
        ("/World/It/Base/Arm", "", 2),
        (f"//*{{hasAPI:{BODY}}}", 'kind = "component"', 3),
        ("/World/It/Base", 'kind = "component"', 5),
    ],
)
def test_a_link_weighs_alone_and_a_robot_as_a_whole(tmp_path, select, meta, mass):
    arm = body("Arm", SHAPE, more="float physics:mass = 2")
    robot = group("It", body("Base", SHAPE, arm, more="float physics:mass = 3", meta=meta))
    assert weighed(tmp_path, robot, select).measured == pytest.approx(mass)


def test_what_engines_weigh_differently_must_hold_for_each(tmp_path):
    hull = 'uniform token physics:approximation = "convexHull"'
    scene = body("It", cube("Tin", COLLIDER, more=hull, faces=5))
    asked = {"check": "mass", "select": "/World/It"}
    assert row(tmp_path, scene, asked | {"min": "500 g"}).status == "UNKNOWN"
    assert row(tmp_path, scene, asked | {"max": "500 g"}).status == "FAIL"
    assert row(tmp_path, scene, asked | {"max": "1 kg"}).status == "PASS"


@pytest.mark.parametrize(
    ("scene", "status", "words"),
    [
        (cube("It", COLLIDER, MASS, more="float physics:mass = 1"), "FAIL", "no rigid body"),
        (body("It", SHAPE, more="float physics:mass = -1"), "FAIL", "finite number"),
        (
            body("It", SHAPE, more="float physics:mass.timeSamples = {0: 1, 1: 9}"),
            "UNKNOWN",
            "keys",
        ),
    ],
)
def test_what_has_no_mass_does_not_pass(tmp_path, scene, status, words):
    found = weighed(tmp_path, scene)
    assert found.status == status and words in found.findings[0].message


@pytest.mark.parametrize("seed", range(6))
def test_the_inertia_of_a_round_shape_is_that_of_a_fine_mesh(seed):
    random = np.random.default_rng(seed)
    radius, top, height = random.uniform(0.2, 1, 3)
    cone, capsule = Implicit.cylinder(radius, top, height, seed % 3), Implicit.capsule
    form = Primitive(cone if seed % 2 else capsule(radius, radius, height, seed % 3), shift=0.3)
    matrix = np.eye(4)
    matrix[:, :3] += random.uniform(-0.3, 0.3, (4, 3))
    exact = form_inertia(form, matrix)
    fine = hull_inertia(form.tessellated(2e-3)[1] @ matrix[:3, :3] + matrix[3, :3])
    assert exact.mass == pytest.approx(fine.mass, rel=0.015)
    assert exact.centre == pytest.approx(fine.centre, abs=1e-3)
    assert np.abs(exact.tensor - fine.tensor).max() < 0.025 * exact.tensor.max()
