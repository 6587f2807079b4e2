"""The physics rules name each fault at its prim, and let its sound look-alike pass."""

import runpy

import pytest
from checks.robots.rigs import GUIDE, apis, arm, body, cube, joint, stage_of, told, trough
from support import CORPUS, ROOT, group, ops

import sceneproof

SEEN = cube("Seen", collides=False)
LIMITS = {"lowerLimit": -90, "upperLimit": 90}
ROOT_API = ["ArticulationRootAPI"]
OFF = "bool physics:collisionEnabled = false"
BALL = (0.1, 0.1, 0.1)


def weighs(moments=(0.014, 0.014, 0.002), centre=(0, 0, 0.2)):
    return (
        f"float physics:mass = 1\nfloat3 physics:diagonalInertia = {moments}\n"
        f"point3f physics:centerOfMass = {centre}\n"
    )


def state(degrees):
    more = f"float state:angular:physics:position = {degrees}"
    return {"more": more, "meta": apis("JointStateAPI:angular")}


def locked(gap):
    more = "float limit:transX:physics:low = 1\nfloat limit:transX:physics:high = -1"
    return arm(kind="", at=gap, more=more, meta=apis("LimitAPI:transX"))


def third(at, more="", **held):
    """A finger on the hand's tip, whose collider is at some height above the base's foot."""
    schemas = ["FilteredPairsAPI"] if more else []
    finger = body(
        "Finger", cube("C", at=(0, 0, at - 0.8)), at=(0, 0, 0.8), more=more, schemas=schemas
    )
    return arm() + finger + joint("Knuckle", "Hand", "Finger", **held)


def part(at):
    return body("Part", cube("C", BALL, (0, 0, 0)), at=at)


def instanced(prototype):
    return f"""def PointInstancer "Many" {{
        rel prototypes = </World/Many/One>
        int[] protoIndices = [0, 0]
        point3f[] positions = [(0, 0, 0), (3, 0, 0)]
        {group("One", prototype)}
    }}"""


CASES = {
    "sound": (arm(link=weighs(), **LIMITS), ""),
    "bent": (arm(turn=60, **LIMITS), ""),
    "mirrored whole": (group("Left", arm(turn=60, **LIMITS), more=ops(scale=(-1, 1, 1))), ""),
    "frames apart": (arm(at=(0, 0.002, 0.4)), "physics Elbow frames-apart"),
    "frames turned": (arm(turn=2, kind="Fixed"), "physics Elbow frames-apart"),
    "slid along its axis": (arm(at=(0, 0.2, 0.4), kind="Prismatic"), ""),
    "apart in a loop": (
        arm(at=(0, 0, 0.5), more="uniform bool physics:excludeFromArticulation = true"),
        "joints Elbow frames-apart",
    ),
    "apart where locked": (locked((0.1, 0, 0.4)), "physics Elbow frames-apart"),
    "apart where free": (locked((0, 0.1, 0.4)), ""),
    "slide reversed": (
        arm(kind="Prismatic", lowerLimit=1, upperLimit=0),
        "physics Elbow limits-reversed",
    ),
    "rope reversed": (
        arm(kind="Distance", minDistance=2, maxDistance=1),
        "physics Elbow limits-reversed",
    ),
    "locked by equal limits": (arm(lowerLimit=0, upperLimit=0), ""),
    "inertia unset": (arm(link=weighs((0, 0, 0), "(-inf, -inf, -inf)")), ""),
    "rounded plate": (arm(link=weighs((0.00667, 0.00666, 0.0134))), ""),
    "one moment only": (arm(link=weighs((0, 0, 0.01))), "physics Hand inertia"),
    "no number": (arm(link=weighs("(nan, 1, 1)")), "physics Hand value"),
    "placeholder inertia": (arm(link=weighs((1, 1, 1))), "masses Hand large-inertia"),
    "by density": (arm(link="float3 physics:diagonalInertia = (0.057, 0.057, 0.007)"), ""),
    "too large by density": (
        arm(link="float3 physics:diagonalInertia = (9, 9, 9)"),
        "masses Hand large-inertia",
    ),
    "a prop that fits": (group("Post", SEEN, cube("C", more=GUIDE)), ""),
    "a prop's collider aside": (
        group("Post", SEEN, cube("C", at=(1, 0, 0.2), more=GUIDE)),
        "colliders Post far",
    ),
    "an unseen fence": (SEEN + cube("Fence", at=(1, 0, 0.2), more=GUIDE), ""),
    "a box for a trough": (
        group("Bin", trough("V", "none", OFF), cube("C", (2, 2, 1), (0, 0, 0.5), GUIDE))
        + part((0, 0, 2)),
        "colliders C fills-cavity",
    ),
    "speck of inertia": (arm(link=weighs((1e-6, 1e-6, 1e-6))), "masses Hand small-inertia"),
    "centre outside": (arm(link=weighs(centre=(0, 0, 0.7))), "masses Hand centre"),
    "frame with a placeholder": (arm(group("Tip"), link=weighs((1, 1, 1)), kind="Fixed"), ""),
    "radians": (arm(lowerLimit=-3.14, upperLimit=3.14), "joints Elbow radians"),
    "five degrees": (arm(lowerLimit=-5, upperLimit=5), ""),
    "a tenth of a radian": (arm(lowerLimit=0, upperLimit=5.729578), ""),
    "a short slide": (arm(kind="Prismatic", lowerLimit=0, upperLimit=1.57), ""),
    "twice": (arm(lowerLimit=0, upperLimit=5156.62), "joints Elbow converted-twice"),
    "ten turns": (arm(lowerLimit=0, upperLimit=3600), ""),
    "bent too far": (arm(turn=100, **LIMITS), "joints Elbow outside-limits"),
    "state within": (arm(lowerLimit=20, upperLimit=90, **state(30)), ""),
    "state outside": (arm(**LIMITS, **state(120)), "joints Elbow outside-limits"),
    "swings within": (arm(turn={0: -80, 1: 80}, **LIMITS), ""),
    "swings a whole turn": (arm(turn={0: 0, 1: 360}, **LIMITS), "joints Elbow animation"),
    "spins freely": (arm(turn={0: 0, 1: 720}), ""),
    "a weld that swings": (arm(turn={0: 0, 1: 9}, kind="Fixed"), "joints Elbow animation"),
    "holds no body": (cube("Post") + joint("J", "", "Post", (0, 0, 0.2)), "joints J no-body"),
    "nested and loose": (body("A", cube("C"), part((0, 0, 1))), "joints Part loose"),
    "grouped and loose": (
        group("Robot", arm(), part((0, 0, 0.85)), meta=apis(*ROOT_API)),
        "joints Part loose",
    ),
    "a load on a robot": (group("Robot", arm(), meta=apis(*ROOT_API)) + part((0, 0, 0.85)), ""),
    "two robots": (
        "".join(
            group(x, arm(), more=ops(translate=(n, 0, 0)), meta=apis(*ROOT_API))
            for n, x in enumerate("AB")
        ),
        "",
    ),
    "two roots": (
        group("Robot", arm(meta=apis(*ROOT_API)), meta=apis(*ROOT_API)),
        "joints Elbow second-root",
    ),
    "mass not applied": (cube("C", more="float physics:mass = 2"), "schemas C not-applied"),
    "hull not applied": (
        cube("C", more='uniform token physics:approximation = "convexHull"'),
        "schemas C not-applied",
    ),
    "a joint's own switch": (arm(more="bool physics:collisionEnabled = true"), ""),
    "a link with no collider": (arm(SEEN), "colliders Hand no-collider"),
    "a cover with no collider": (arm(SEEN, kind="Fixed"), ""),
    "a frame on a hinge": (arm(group("Tip")), ""),
    "a floor that is off": (cube("Floor", more=OFF), "colliders Floor off"),
    "off beside one that is on": (cube("Floor", more=OFF) + cube("Slab", more=GUIDE), ""),
    "thin and askew": (
        arm(
            cube("Seen", collides=False, rotateZ=45),
            cube("C", (0.005, 0.1, 0.4), more=GUIDE, rotateZ=45),
        ),
        "colliders Hand thin",
    ),
    "thin in a prototype": (
        instanced(arm(SEEN, cube("C", (0.005, 0.1, 0.4), more=GUIDE))),
        "colliders Hand thin",
    ),
    "moving triangles": (body("Bowl", trough("V", "none")), "colliders V triangles"),
    "fixed triangles": (trough("V", "none") + part((0, 0, 0.5)), ""),
    "in a hull": (trough("V", "convexHull") + part((0, 0, 0.5)), "colliders V fills-cavity"),
    "over a bounding cube": (
        trough("V", "boundingCube") + part((0, 0, 2)),
        "colliders V fills-cavity",
    ),
    "beside a hull": (trough("V", "convexHull") + part((2, 0, 0.5)), ""),
    "on a lid": (
        trough("V", "convexHull") + cube("Lid", (2, 2, 0.1), (0, 0, 1.05)) + part((0, 0, 2)),
        "",
    ),
    "a finger clear": (third(1.0), ""),
    "a finger in the base": (third(0.3), "colliders Finger in-collision"),
    "filtered": (third(0.3, "rel physics:filteredPairs = </World/Base>"), ""),
    "welded at the joint": (third(0.3, kind="Fixed"), ""),
    "a link in a wall": (arm() + cube("Wall", BALL, (0.08, 0, 0.6)), "colliders Hand in-collision"),
}


@pytest.mark.parametrize("name", CASES)
def test_each_fault_is_named_alone(name):
    text, wanted = CASES[name]
    assert told(text) == ({wanted} if wanted else set())


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (arm(link=weighs(), at=(0, 0.05, 0.4)), set()),
        (arm(at=(0, 0.2, 0.4)), {"physics Elbow frames-apart"}),
        (arm(link=weighs((1, 1, 1))), {"masses Hand large-inertia"}),
    ],
)
def test_centimetres(text, wanted):
    assert told(text, 'metersPerUnit = 0.01\nupAxis = "Y"') == wanted


def test_a_frame_may_have_principal_axes_and_no_inertia():
    frame = weighs((0, 0, 0)) + "quatf physics:principalAxes = (1, 0, 0, 0)"
    result = sceneproof.check(stage_of(arm(group("Tip"), link=frame, kind="Fixed")))
    assert [row.id for row in result.requirements if row.findings] == []


def test_a_cavity_opens_along_the_up_axis():
    text = trough("V", "convexHull", ops(rotateX=-90)) + part((0, 2, 0))
    assert told(text, 'metersPerUnit = 1\nupAxis = "Y"') == {"colliders V fills-cavity"}
    assert told(text) == set()


@pytest.mark.parametrize(("robot", "findings"), [("ur5", 6), ("humanoid", 0), ("fetch", 3)])
def test_faults_planted_in_real_robots_are_named(robot, findings):
    if not (paths := list((CORPUS.parent / "samples" / "robots" / robot).glob("*.usda"))):
        pytest.skip("the sample robots are not here")
    study = runpy.run_path(str(ROOT / "studies" / "robots" / "run.py"))
    known, named = study["study"](paths[0])
    assert len(known) == findings
    assert named == dict.fromkeys(study["FAULTS"], True)
