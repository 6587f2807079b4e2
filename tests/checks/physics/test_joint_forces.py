"""Joints as the converters and Isaac Sim write them, against MuJoCo's own run of an MJCF."""

import math

import numpy as np
import pytest
from scene.reading import read
from support import row

from sceneproof.physics.simulation import simulate

mujoco = pytest.importorskip("mujoco")

SECONDS, PER_DEGREE = 0.4, math.pi / 180
ARM = """<mujoco><option timestep="{step}"/><worldbody>
<body name="Upper" pos="0 0 1"><joint name="Shoulder" axis="0 1 0" {shoulder}/>{twist}
<geom size="0.05" pos="0.2 0.1 0"/>
<body name="It" pos="0.3 0 0"><joint name="Elbow" axis="0 1 0" {elbow}/>
<geom size="0.05" pos="0.2 0 0"/></body></body></worldbody>{more}</mujoco>"""
FOR_MUJOCO = """def PhysicsScene "Physics" (apiSchemas = ["MjcSceneAPI", "NewtonSceneAPI"])
{\nint newton:timeStepsPerSecond = 500\n}\n"""
PHYSX_MIMIC = """rel physxMimicJoint:rotY:referenceJoint = </World/Shoulder>
float physxMimicJoint:rotY:gearing = 0.5"""
NEWTON_MIMIC = "rel newton:mimicJoint = </World/Shoulder>\nfloat newton:mimicCoef1 = -0.5"
MIMIC = '<equality><joint joint1="Elbow" joint2="Shoulder" polycoef="0 -0.5 0 0 0" {}/></equality>'
HARD = 'solref="0.0004 1" solimp="0.999 0.999"'


def link(name, at, ball, inner="", more="", schemas=()):
    return f"""def Xform "{name}" (apiSchemas = {["PhysicsRigidBodyAPI", *schemas]})
{{\ndouble3 xformOp:translate = {at}\nuniform token[] xformOpOrder = ["xformOp:translate"]\n{more}
def Sphere "Ball" (apiSchemas = ["PhysicsCollisionAPI"])
{{\ndouble radius = 0.05\ndouble3 xformOp:translate = {ball}
uniform token[] xformOpOrder = ["xformOp:translate"]\n}}\n{inner}}}\n"""


def hinge(name, first, second, at, more, schemas, axis="Y"):
    physx = {"physxJoint:": "PhysxJointAPI", "physxJointAxis:": "PhysxJointAxisAPI:angular"}
    schemas = [*schemas, *(schema for prefix, schema in physx.items() if prefix in more)]
    return f"""def PhysicsRevoluteJoint "{name}" (apiSchemas = {schemas})
{{\nrel physics:body0 = <{first}>\nrel physics:body1 = <{second}>\npoint3f physics:localPos0 = {at}
uniform token physics:axis = "{axis}"\n{more}\n}}\n"""


def arm(shoulder="", elbow="", schemas=(), more="", twist=False, root=True, body="", height=1):
    """`schemas` are applied to the elbow. With `FOR_MUJOCO`, both joints are MuJoCo's."""
    own = ["MjcJointAPI"] * (FOR_MUJOCO in more)
    lower = link("It", (0.3, 0, 0), (0.2, 0, 0), more=body)
    roots = ["PhysicsArticulationRootAPI"] * root
    at, upper = (0, 0, height), "/World/Upper"
    return (
        link("Upper", at, (0.2, 0.1, 0), lower, schemas=roots)
        + hinge("Shoulder", "/World", upper, at, shoulder, own)
        + hinge("Twist", "/World", upper, at, "", own, "X") * twist
        + hinge("Elbow", upper, f"{upper}/It", (0.3, 0, 0), elbow, [*own, *schemas])
        + more
    )


def own_run(step=0.0002, speed=0.0, **given):
    texts = dict.fromkeys(("shoulder", "elbow", "twist", "more"), "") | given
    model = mujoco.MjModel.from_xml_string(ARM.format(step=step, **texts))
    data = mujoco.MjData(model)
    data.qvel[-1] = speed
    mujoco.mj_step(model, data, round(SECONDS / step))
    mujoco.mj_kinematics(model, data)
    return data.geom_xpos[1]


def tip(folder, body, time=SECONDS):
    nodes = simulate(read(folder, body, seconds=0), SECONDS).scene.layout.nodes
    return nodes["/World/Upper/It/Ball"].pose.at(time)[3, :3]


@pytest.mark.parametrize(
    ("usd", "mjcf"),
    [
        ({"shoulder": f"float newton:damping = {PER_DEGREE}"}, {"shoulder": 'damping="1"'}),
        ({"shoulder": "double mjc:damping = 1"}, {"shoulder": 'damping="1"'}),
        ({"shoulder": "float physxJoint:armature = 0.2"}, {"shoulder": 'armature="0.2"'}),
        (
            {"shoulder": f"float physxJointAxis:angular:viscousFrictionCoefficient = {PER_DEGREE}"},
            {"shoulder": 'damping="1"'},
        ),
        (
            {"shoulder": "float newton:friction = 2"},
            {"shoulder": 'frictionloss="2" solreffriction="0.0004 1" solimpfriction=".999 .999"'},
        ),
        (
            {"elbow": PHYSX_MIMIC, "schemas": ["PhysxMimicJointAPI:rotY"]},
            {"more": MIMIC.format(HARD)},
        ),
        (
            {
                "elbow": "float state:angular:physics:velocity = -360",
                "schemas": ["PhysicsJointStateAPI:angular"],
            },
            {"speed": -math.tau},
        ),
    ],
)
def test_hard_joints_follow_mujoco(tmp_path, usd, mjcf):
    wanted = own_run(**mjcf)
    assert np.linalg.norm(wanted - own_run()) > 0.02
    assert np.linalg.norm(tip(tmp_path, arm(**usd)) - wanted) < 0.003


ACTUATOR = """def MjcActuator "Servo" {\nrel mjc:target = </World/%s>
uniform token mjc:biasType = "affine"\nuniform double[] mjc:biasPrm = [0, -9, -0.1]
uniform double mjc:forceRange:min = -2\nuniform double mjc:forceRange:max = 2\n}\n"""
TENDON = """def MjcTendon "Sum" {\nrel mjc:path = [</World/Shoulder>, </World/Elbow>]
uniform token mjc:type = "fixed"\nuniform double[] mjc:path:coef = [1, -2]\n}\n"""
SUM = '<tendon><fixed name="Sum"><joint joint="Shoulder" coef="1"/><joint joint="Elbow" coef="-2"/>'
SERVO = '<actuator><position %s kp="9" kv="0.1" forcerange="-2 2"/></actuator>'


@pytest.mark.parametrize(
    ("usd", "mjcf"),
    [
        (
            {"shoulder": "float mjc:stiffness = 5\nfloat mjc:springref = -20\nint mjc:ref = 10"},
            {"shoulder": 'stiffness="5" springref="-20" ref="10"'},
        ),
        (
            {"shoulder": "float physics:lowerLimit = 20\nfloat physics:upperLimit = 30"},
            {"shoulder": 'range="20 30"'},
        ),
        ({"twist": True}, {"twist": '<joint axis="1 0 0"/>'}),
        ({"more": ACTUATOR % "Shoulder"}, {"more": SERVO % 'joint="Shoulder"'}),
        (
            {"more": TENDON + ACTUATOR % "Sum"},
            {"more": SUM + "</fixed></tendon>" + SERVO % 'tendon="Sum"'},
        ),
        (
            {
                "elbow": NEWTON_MIMIC,
                "schemas": ["NewtonMimicAPI", "MjcEqualityJointAPI"],
            },
            {"more": MIMIC.format("")},
        ),
    ],
)
def test_a_stage_for_mujoco_runs_as_its_mjcf_does(tmp_path, usd, mjcf):
    wanted = own_run(0.002, **mjcf)
    assert np.linalg.norm(wanted - own_run(0.002)) > 0.02
    body = arm(**usd | {"more": usd.get("more", "") + FOR_MUJOCO})
    assert np.linalg.norm(tip(tmp_path, body) - wanted) < 1e-5


def still(folder, body, seconds=0.2):
    return row(folder, body, {"check": "still", "select": "//It", "simulate": seconds})


@pytest.mark.parametrize(
    ("given", "status", "words"),
    [
        ({"elbow": "float physxLimit:angular:stiffness = 5"}, "UNKNOWN", "physxLimit:angular"),
        ({"elbow": "float newton:somethingNew = 1"}, "UNKNOWN", "newton:somethingNew"),
        ({"body": "float mjc:body:gravcomp = 1"}, "UNKNOWN", "gravcomp"),
        ({"body": "float physxRigidBody:linearDamping = 1e6"}, "UNKNOWN", "linearDamping"),
        ({"elbow": "float physxJoint:armature = 9", "root": False}, "UNKNOWN", "armature"),
        ({"elbow": "float newton:armature = 1\nfloat mjc:armature = 2"}, "UNKNOWN", "differ"),
        ({"elbow": "float newton:damping = -1"}, "FAIL", "newton:damping"),
        ({"elbow": "float physics:lowerLimit = 1\nfloat physics:upperLimit = 0"}, "FAIL", "swap"),
        ({"schemas": ["NewtonMimicAPI"]}, "FAIL", "mimics no other"),
        ({"body": "int physxRigidBody:solverPositionIterationCount = 32"}, "FAIL", "moves"),
    ],
)
def test_no_setting_is_passed_over(tmp_path, given, status, words):
    found = still(tmp_path, arm(**given))
    assert found.status == status and words in found.findings[0].message


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("float newton:damping = 1e6", "Joint damping"),
        ("float newton:friction = 50", "Joint friction, in N or N m: 50"),
        ("float physxJointAxis:angular:staticFrictionEffort = 50", "Joint friction"),
        ("float physxJoint:jointFriction = 5", "share of the load"),
        ("float newton:armature = 1e6", "Armature"),
        ("float newton:velocityLimit = 0.01", "top speed"),
    ],
)
def test_what_holds_an_arm_still_is_stated(tmp_path, setting, words):
    found = still(tmp_path, arm(setting, setting))
    notes = " ".join(found.notes)
    assert (
        found.status == "PASS" and words in notes and "/World/Shoulder holds /World/Upper" in notes
    )


def test_a_link_whose_shape_was_lost_in_conversion_is_unknown(tmp_path):
    found = still(tmp_path, arm(more=FOR_MUJOCO).replace('"PhysicsCollisionAPI"', "", 1))
    assert found.status == "UNKNOWN" and "/World/Upper can move but" in found.findings[0].message


def test_a_drive_needs_its_schema_and_adds_to_friction(tmp_path):
    drive = (
        "float drive:angular:physics:stiffness = 1e6\nfloat drive:angular:physics:maxForce = 0.6"
    )
    held, both = "float newton:friction = 50", drive + "\nfloat newton:friction = 0.6"
    schemas = ["PhysicsDriveAPI:angular"]  # The forearm's weight is 1.03 N m.
    assert still(tmp_path, arm(held, both, schemas)).status == "PASS"
    assert still(tmp_path, arm(held, drive, schemas)).status == "FAIL"
    assert still(tmp_path, arm(held, both)).status == "FAIL"


def test_a_joint_jumps_to_its_authored_state(tmp_path):
    held = "float newton:friction = 50\n"
    state = held + "float state:angular:physics:position = 90"
    body = arm(held, state, ["PhysicsJointStateAPI:angular"])
    assert tip(tmp_path, body) == pytest.approx((0.3, 0, 0.8), abs=1e-4)
    assert still(tmp_path, body).status == "FAIL"


def test_a_body_is_damped_as_physx_does(tmp_path):
    body = link("It", (0, 0, 0), (0, 0, 0), more="float physxRigidBody:linearDamping = 10")
    fall = 0.981 * (0.5 - (1 - math.exp(-5)) / 10)
    assert still(tmp_path, body, 0.5).measured == pytest.approx(fall, abs=2e-3)


def test_where_rounding_decides_the_motion_a_place_is_unknown(tmp_path):
    """A long free fall of a double pendulum is chaotic, and a short one is not."""
    body = arm(more=FOR_MUJOCO).replace("(0.3, 0, 0)", "(0.03, 0, 0.03)").replace("0.05", "0.002")
    body = body.replace("(0.2, 0.1, 0)", "(0.03, 0.1, 0.03)").replace("(0.2, 0, 0)", "(0, 0, 0.04)")
    asked = {"check": "position", "select": "//It", "center": [0, 0, 1], "tolerance": 0.0001}
    assert row(tmp_path, body, asked | {"simulate": 0.2}).status == "FAIL"
    found = row(tmp_path, body, asked | {"simulate": 6})
    assert found.status == "UNKNOWN" and "rounding" in found.findings[0].message


@pytest.mark.parametrize(("switch", "end"), [("true", 0.1), ("false", -1)])
def test_self_collision_can_be_off(tmp_path, switch, end):
    below = link("Upper", (0, 0, 0), (0, 0, 0), schemas=["NewtonArticulationRootAPI"]).replace(
        "{\n", f"{{\nbool newton:selfCollisionEnabled = {switch}\n", 1
    )
    joints = """def PhysicsFixedJoint "Root" {\nrel physics:body1 = </World/Upper>\n}
def PhysicsPrismaticJoint "Rail" {\nrel physics:body0 = </World/Upper>
rel physics:body1 = </World/It>\nuniform token physics:axis = "Z"\nbool physics:collisionEnabled = 1
float physics:lowerLimit = -1\n}\n"""
    found = still(tmp_path, below + link("It", (0, 0, 0.2), (0, 0, 0)) + joints, 0.6)
    assert found.measured == pytest.approx(0.2 - end, abs=2e-3)
