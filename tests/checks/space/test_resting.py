"""rests_on means borne, within a tolerance that is small beside the subject."""

import math

import pytest
from support import attribute, box, group, ops, row

RESTS = {"check": "rests_on", "select": "/World/A", "target": "/World/T*"}
TABLE = box("T", (-1, -1, -1), (1, 1, 0))
FLOOR = box("T", (-9, -9, -1), (9, 9, 0))
ROLLS = ops(translate={0: (0, 0, 0.2), 1: (1.25, 0, 0.2)}, rotateY={0: 0, 1: 358})
MASS = '(prepend apiSchemas = ["PhysicsMassAPI"])'


def crate(x, more="", name="A"):
    return box(name, (x - 0.3, -0.3, 0), (x + 0.3, 0.3, 0.6), more)


def round_(kind, more, axis="Y"):
    shape = f'uniform token axis = "{axis}"\ndouble height = 0.5\n' * (kind != "Sphere")
    return f'def {kind} "A"\n{{\ndouble radius = 0.2\n{shape}{more}\n}}\n'


def mesh(name, points, faces, more=""):
    return (
        f'def Mesh "{name}"\n{{\npoint3f[] points = {points}\n'
        f"int[] faceVertexCounts = {[len(face) for face in faces]}\n"
        f"int[] faceVertexIndices = {[i for face in faces for i in face]}\n"
        f'uniform token subdivisionScheme = "none"\n{more}\n}}\n'
    )


def sheet(z):
    return mesh("A", [(0, 0, z), (0.5, 0, z), (0.5, 0.5, z), (0, 0.5, z)], [[0, 1, 2, 3]])


def wheel(more, sides=24):
    angles = [math.tau * n / sides for n in range(sides)]
    points = [(0.2 * math.cos(a), y, 0.2 * math.sin(a)) for y in (0.05, -0.05) for a in angles]
    rim = [[n, (n + 1) % sides, sides + (n + 1) % sides, sides + n] for n in range(sides)]
    return mesh("A", points, [*rim, [*range(sides)][::-1], [*range(sides, 2 * sides)]], more)


def weighed(x, centre):
    return crate(x, f"point3f physics:centerOfMass = {centre}").replace('"A"', f'"A" {MASS}')


def trestles(*places):
    return "".join(box(f"T{n}", (x - 0.05, -1, -1), (x + 0.05, 1, 0)) for n, x in enumerate(places))


PLANK = box("A", (-1, -0.1, 0), (1, 0.1, 0.05))
LEGS = [box(f"L{n}", (x, -0.3, 0), (x + 0.05, 0.3, 0.7)) for n, x in enumerate((0.4, 1.3))]
LAMP = box("Foot", (-0.2, -0.2, 0), (0.2, 0.2, 0.3)), box("Arm", (0, 0, 0.3), (2, 0.02, 0.32))
HEAD = box("Head", (1.7, -0.2, 0.32), (2.1, 0.2, 0.7))
FIN = mesh("A", [(-1, -1, 0), (1, 1, 0), (1, 1, 1), (-1, -1, 1)], [[0, 1, 2, 3]])
SLOPE = box("T", (-2, -2, -1), (2, 2, 0), ops(rotateY=25))

STILL = {
    "mostly on": (TABLE + crate(0.99), None),
    "mostly off": (TABLE + crate(1.01), "tips"),
    "mirrored": (TABLE + crate(-0.99, ops(scale=(-1, 1, 1))), None),
    "across two trestles": (trestles(-0.8, 0.8) + PLANK, None),
    "both trestles at one end": (trestles(0.2, 0.8) + PLANK, "tips"),
    "a leg over the edge": (TABLE + group("A", *LEGS), "tips"),
    "a light arm": (FLOOR + group("A", *LAMP), None),
    "a heavy head": (FLOOR + group("A", *LAMP, HEAD), "tips"),
    "on its edge": (FLOOR + box("A", more=ops(rotateY=-20)), "tips"),
    "a ball": (FLOOR + round_("Sphere", ops(translate=(0, 0, 0.2))), None),
    "a drum on its side": (FLOOR + round_("Cylinder", ops(translate=(0, 0, 0.2))), None),
    "a box on a slope": (SLOPE + box("A", (0, 0, 0), (1, 1, 0.3), ops(rotateY=25)), None),
    "a post on a slope": (SLOPE + box("A", (0, 0, 0), (0.1, 1, 1), ops(rotateY=25)), "tips"),
    "a lid on an open bin": (
        box("T", (0, 0, -1), (1, 1, 0), faces=5) + box("A", (-0.1, -0.1, 0), (1.1, 1.1, 0.1)),
        None,
    ),
    "a sheet on a seam": (FLOOR + FIN, None),
    "a rug just above": (TABLE + sheet(0.001), None),
    "a rug just beneath": (TABLE + sheet(-0.0005), "sunk"),
    "a buried plate": (TABLE + box("A", (-0.9, -0.9, -0.003), (0.9, 0.9, -0.001)), "sunk"),
    "a floating die": (TABLE + box("A", (0, 0, 0.005), (0.016, 0.016, 0.021)), "floats"),
    "a mass over the edge": (TABLE + weighed(0.9, (1.15, 0, 0.3)), "tips"),
    "a mass that alone holds it": (TABLE + weighed(1.2, (0.95, 0, 0.3)), "borne-by-mass"),
    "a mass over the table": (TABLE + weighed(0.9, (0.8, 0, 0.1)), None),
}


def code_of(found):
    assert bool(found.findings) == (found.status != "PASS")
    return found.findings[0].code if found.findings else None


@pytest.mark.parametrize(("body", "code"), STILL.values(), ids=STILL)
def test_at_rest(tmp_path, body, code):
    assert code_of(row(tmp_path, body, RESTS)) == code


def test_the_overhang_is_measured_with_y_up_in_centimetres(tmp_path):
    body = box("T", (-100, -100, -100), (100, 0, 100)) + box("A", (0, 0, 90), (60, 60, 150))
    (found,) = row(tmp_path, body, RESTS, header='metersPerUnit = 0.01\nupAxis = "Y"').findings
    assert "its centre of mass is 200 mm outside" in found.message
    assert [*found.segment[0], *found.segment[1]] == pytest.approx(
        [0.3, 0, 1.2, 0.3, 0, 1], abs=2e-3
    )


def test_a_tolerance_that_is_given_is_kept(tmp_path):
    body = TABLE + box("A", (0, 0, 0.005), (0.016, 0.016, 0.021))
    assert row(tmp_path, body, {**RESTS, "tolerance": "10 mm"}).status == "PASS"


def test_a_grain_does_not_touch_from_twice_its_size_away(tmp_path):
    body = TABLE + box("A", (0, 0, 0.0008), (0.0004, 0.0004, 0.0012))
    assert code_of(row(tmp_path, body, {**RESTS, "check": "touches"})) == "apart"
    assert row(tmp_path, body, {**RESTS, "check": "touches", "tolerance": "1 mm"}).status == "PASS"


ACROSS = ops(translate={0: (-3, 0, 0), 1: (3.3, 0, 0)})
SPINS = ops(rotateZ={0: 0, 1: 720})
REACHES = attribute(
    "double3", "xformOp:translate", {0: (-1.9, 0, 0), 0.5: (0, 0, 0), 1: (-1.9, 0, 0)}
)
REACHES += 'uniform token[] xformOpOrder = ["xformOp:translate"]'


def belts(gap):
    return box("T1", (-5, -1, -1), (1, 1, 0)) + box("T2", (1 + gap, -1, -1), (5, 1, 0))


MOVING = {
    "a ball rolls": (FLOOR + round_("Sphere", ROLLS), None),
    "a drum rolls": (FLOOR + round_("Cylinder", ROLLS), None),
    "a drum tumbles": (FLOOR + round_("Cylinder", ROLLS, "X"), "sunk"),
    "a wheel rolls": (FLOOR + wheel(ROLLS), None),
    "a square wheel": (FLOOR + wheel(ROLLS, 4), "floats"),
    "over a narrow gap": (belts(0.29) + crate(0, ACROSS), None),
    "over a gap of more than half its length": (belts(0.31) + crate(0, ACROSS), "tips"),
    "turning on the spot": (FLOOR + crate(0, SPINS), None),
    "swung over the edge": (
        TABLE + crate(0.9, ops(rotateZ={0: 0, 1: 720}, translate=(0.15, 0, 0))),
        "tips",
    ),
    "on a turning carrier": (group("C", TABLE, crate(0.99), more=SPINS), None),
    "on a tilting carrier": (
        group("C", TABLE, crate(0.9), more=ops(rotateY={0: 0, 0.5: 30, 1: 0})),
        "tips",
    ),
    "an arm reaches out": (
        FLOOR + group("A", *LAMP, box("Head", (1.7, -0.2, 0.32), (2.1, 0.2, 0.7), REACHES)),
        "tips",
    ),
}


@pytest.mark.parametrize(("body", "code"), MOVING.values(), ids=MOVING)
def test_in_motion(tmp_path, body, code):
    asked = {**RESTS, "select": "//A", "target": "//T*"}
    assert code_of(row(tmp_path, body, asked, seconds=1)) == code
