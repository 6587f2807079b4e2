import math
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from render.studio import SQUARE, camera, cut_out, lettered, material, mesh, quarters, sheet
from support import box, group, ops, row, write_contract, write_scene

import sceneproof
from sceneproof.checks.view import reading

CAMERA, FRONT = {"from": "/World/Camera"}, {"from": "front"}
SIGN = sheet("Sign")
MIRRORED = [(1, 0), (0, 0), (0, 1), (1, 1)]
INVERTED, FLIPPED, SIDEWAYS = SQUARE[2:] + SQUARE[:2], SQUARE[::-1], SQUARE[1:] + SQUARE[:1]
TARP = """def NurbsPatch "Tarp"\n{{
point3f[] points = [(0, {0}, 0.4), (1, {0}, 0.6)]\n}}\n"""
SWINGING = """def NurbsPatch "Tarp"\n{
point3f[] points.timeSamples = {0: [(0, 1, 0), (1, 1, 1)], 48: [(0, -1, 0), (1, -1, 1)]}\n}\n"""


def checked(tmp_path, check, body, seconds=None, **parameters):
    """The row, and its messages."""
    requirement = {"check": check, "select": "/World/Sign", **parameters}
    found = row(tmp_path, body, requirement, seconds=seconds)
    return found, " ".join(finding.message for finding in found.findings)


def pane(opacity, kind="UsdPreviewSurface"):
    glass = material("G", f"float inputs:opacity = {opacity}", kind=kind)
    return glass + sheet("Pane", (-1, 2), (-1, 2), y=-1, look="G")


VISIBLE = {
    "clear": (SIGN + box("Floor", (-5, -5, -1), (5, 5, 0)), FRONT, "PASS", 1, ""),
    "a distant wall": (SIGN + sheet("Wall", (0, 0.25), y=-50), FRONT, "FAIL", 0.75, "/World/Wall"),
    "boxed in": (SIGN + box("Crate", (-9,) * 3, (9,) * 3), FRONT, "FAIL", 0, "name a camera"),
    "half out of frame": (
        sheet("Sign", (1.5, 2.5)) + camera(),
        CAMERA,
        "FAIL",
        0.5,
        "out of frame",
    ),
    "behind the camera": (sheet("Sign", y=-6) + camera(), CAMERA, "FAIL", 0, "out of frame"),
    "round the camera": (
        box("Sign", (-1.5, -5, -1.5), (2.5, -1, 2.5)) + camera(),
        CAMERA,
        "FAIL",
        math.asin(0.2) / math.pi,
        "out of frame",
    ),
    "too near": (
        SIGN + camera(more="float2 clippingRange = (4, 9)"),
        CAMERA,
        "FAIL",
        0,
        "clipping",
    ),
    "a wall too near to draw": (SIGN + sheet("Wall", y=-2.95) + camera(), CAMERA, "PASS", 1, ""),
    "edge-on": (SIGN, {"from": "top"}, "FAIL", 0, "edge-on"),
    "transparent": (
        material("M", "float inputs:opacity = 0") + sheet("Sign", look="M"),
        FRONT,
        "FAIL",
        0,
        "transparent",
    ),
    "behind glass": (SIGN + pane(0.2), FRONT, "PASS", 1, ""),
    "behind smoked glass": (SIGN + pane(0.8), FRONT, "FAIL", 0, "/World/Pane"),
    "behind an unknown shader": (SIGN + pane(1, "OmniGlass"), FRONT, "UNKNOWN", 0, "opacity"),
    "behind a guide": (
        SIGN + sheet("Wall", y=-1, more='token purpose = "guide"'),
        FRONT,
        "PASS",
        1,
        "",
    ),
    "behind a patch": (SIGN + TARP.format(-1), FRONT, "UNKNOWN", 1, "/World/Tarp may be in"),
    "before a patch": (SIGN + TARP.format(1), FRONT, "PASS", 1, ""),
    "in a wall's plane": (
        SIGN + box("Wall", (-9, 0, -9), (9, 1, 9)),
        FRONT,
        "UNKNOWN",
        1,
        "one plane",
    ),
    "just off a wall": (SIGN + box("Wall", (-9, 1e-4, -9), (9, 1, 9)), FRONT, "PASS", 1, ""),
    "just inside a wall": (
        SIGN + box("Wall", (-9, -1e-4, -9), (9, 1, 9)),
        FRONT,
        "FAIL",
        0,
        "Wall",
    ),
    "specks far apart": (
        group("Sign", sheet("A", (0, 1e-3), (0, 1e-3)), sheet("B", (90, 90.003), (0, 1e-3)))
        + sheet("Wall", (89, 91), y=-1),
        FRONT,
        "FAIL",
        0.25,
        "Wall",
    ),
    "behind itself": (group("Sign", sheet("A"), sheet("B", y=1)), FRONT, "PASS", 1, ""),
    "outside what is framed": (
        SIGN + sheet("Other", (9, 10)),
        {"of": "/World/Other", **FRONT},
        "FAIL",
        0,
        "the view's `of`",
    ),
    "no camera": (SIGN, CAMERA, "FAIL", None, "it has no camera"),
    "nothing to frame": (SIGN, {"of": "/World/Gone"}, "FAIL", None, "is not in the scene"),
}


@pytest.mark.parametrize("case", VISIBLE)
def test_visible(tmp_path, case):
    body, seen_in, status, share, words = VISIBLE[case]
    found, said = checked(tmp_path, "visible", body, view=seen_in)
    assert found.status == status, said
    assert found.measured == pytest.approx(share, abs=0.004)
    assert words in said


def test_visible_sees_through_a_cut_out(tmp_path):
    bars = np.zeros((4, 400, 4), np.uint8)
    bars[:, np.arange(400) % 100 < 30] = 255
    Image.fromarray(bars).save(tmp_path / "bars.png")
    fence = material("M", cut_out("M"), "bars.png") + sheet("Fence", y=-1, look="M")
    found, _ = checked(tmp_path, "visible", SIGN + fence, view=FRONT, min=0.6)
    assert (found.status, found.measured) == ("PASS", pytest.approx(0.7, abs=0.004))


def test_visible_does_not_decide_within_its_sampling_error(tmp_path):
    found, said = checked(
        tmp_path, "visible", SIGN + sheet("W", (0, 0.5), y=-1), view=FRONT, min=0.5
    )
    assert found.status == "UNKNOWN"
    assert "too near the limit" in said


@pytest.mark.parametrize(
    ("moving", "status"),
    [
        (camera(), "PASS"),
        (camera() + sheet("Door", y=-1, more=ops(translate={0: (-5, 0, 0), 2: (5, 0, 0)})), "FAIL"),
        (
            camera() + sheet("Door", y=9, more=ops(translate={0: (-5, 0, 0), 2: (5, 0, 0)})),
            "PASS",
        ),
        (camera({0: (0.5, -3, 0.5), 2: (9, -3, 0.5)}), "FAIL"),
        (camera(more="float2 clippingRange.timeSamples = {0: (1, 9), 48: (5, 9)}"), "FAIL"),
        (camera() + SWINGING, "UNKNOWN"),
    ],
    ids=["still", "a door passes", "something moves", "camera leaves", "lens changes", "a patch"],
)
def test_visible_over_an_interval(tmp_path, moving, status):
    found, _ = checked(tmp_path, "visible", SIGN + moving, 2, view=CAMERA, during=[0, 2])
    assert found.status == status


def test_visible_fails_when_the_subject_vanishes(tmp_path):
    sign = sheet("Sign", more='token visibility.timeSamples = {0: "inherited", 24: "invisible"}')
    found, said = checked(tmp_path, "visible", sign, 2, view=FRONT, during=[0, 2])
    assert (found.status, said) == ("FAIL", "is not shown at 1 s")
    assert (
        checked(tmp_path, "visible", sign, 2, view=FRONT, at=2, hidden="include")[0].measured == 1
    )


def label(uvs=SQUARE, name="Sign", y=0, image="label.png", **look):
    return material("M", image=image, **look) + sheet(name, (0, 2), y=y, look="M", uvs=uvs)


LEGIBLE = {
    "two lines": ("This side\nup", label(), "THIS SIDE UP", "PASS", ""),
    "behind glass": ("EXIT", label() + pane(0.2), "EXIT", "PASS", ""),
    "on its side": ("STOP", label(SIDEWAYS), "STOP", "PASS", ""),
    "one digit": ("7", label(), 7, "PASS", ""),
    "symmetric": ("TOT", label(), "TOT", "PASS", ""),
    "mirrored": ("BOX", label(MIRRORED), "BOX", "FAIL", "mirrored"),
    "upside down": ("STOP", label(INVERTED), "STOP", "FAIL", "upside down"),
    "flipped": ("FRAGILE", label(FLIPPED), "FRAGILE", "FAIL", "top to bottom"),
    "another word": ("UNSAFE", label(), "SAFE", "FAIL", 'reads "UNSAFE"'),
    "half hidden": ("FRAGILE", label() + sheet("Post", y=-1), "FRAGILE", "FAIL", "/World/Post"),
    "on a neighbour": (
        "EXIT",
        sheet("Sign", (-1, 3), (-1, 2)) + label(name="Other", y=-0.1),
        "EXIT",
        "FAIL",
        "the text is on /World/Other",
    ),
    "an unknown script": ("EXIT", label(), "خروج", "UNKNOWN", "does not know"),
    "a missing texture": ("EXIT", label(image="gone.png"), "EXIT", "FAIL", "gone.png"),
    "an unknown shader": ("EXIT", label(kind="Neon"), "EXIT", "UNKNOWN", "Neon"),
}


@pytest.mark.parametrize("case", LEGIBLE)
def test_legible(tmp_path, case):
    printed, body, text, status, words = LEGIBLE[case]
    lettered(tmp_path / "label.png", printed)
    found, said = checked(tmp_path, "legible", body, view=FRONT, text=text, pixels=480)
    assert found.status == status, said
    assert words in said


def test_legible_depends_on_the_cameras_distance(tmp_path):
    lettered(tmp_path / "label.png", "FRAGILE")
    near, far = (
        checked(tmp_path, "legible", label() + camera((1, y, 0.5), ""), view=CAMERA, text="FRAGILE")
        for y in (-15, -250)
    )
    assert (near[0].status, far[0].status) == ("PASS", "FAIL")
    assert "pixels" in far[1]


@pytest.mark.parametrize(
    ("wanted", "read", "matches"),
    [
        ("10 kg", "Max 10kg.", True),
        ("10 kg", "110 kg", False),
        ("5 kg", "1.5 kg", False),
        ("15 kg", "1.5 kg", False),
        ("Bay 1", "Bay 1.5", False),
        ("20 C", "-20 C", False),
        ("101", "P-101", True),
        ("出口", "安全出口", True),
    ],
)
def test_text_matches_as_whole_words_and_numbers(wanted, read, matches):
    assert bool(reading.match(wanted, [reading.TextLine(read, 1.0, np.zeros((4, 2)))])) == matches


def test_legible_without_its_extra_says_how_to_install_it(tmp_path, monkeypatch):
    reading.engine.cache_clear()
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    asked = {"check": "legible", "select": "/World/Sign", "view": FRONT, "text": "EXIT"}
    contract = write_contract(tmp_path / "contract.json", asked)
    found = sceneproof.check(write_scene(tmp_path / "scene.usda", SIGN), contract=contract)["r0"]
    assert (found.status, found.next_action) == ("ERROR", "fix_environment")
    assert 'pip install ".[ocr]"' in found.findings[0].message


def scaled(factor, shift=0):
    return [(u * factor + shift, v * factor) for u, v in SQUARE]


def can():
    """Wrapped once in a label."""
    turns = [step * math.tau / 12 for step in range(12)]
    points = [(math.cos(turn), math.sin(turn), z) for turn in turns for z in (0, 1)]
    faces = [[2 * i, (2 * i + 2) % 24, (2 * i + 3) % 24, 2 * i + 1] for i in range(12)]
    return mesh(
        "Sign", points, faces, "M", [((i + u) / 12, v) for i in range(12) for u, v in SQUARE]
    )


LOOK = material("M", image="label.png")
PRINTED = sheet("Sign", look="M")
HALVES = [[(u / 2 + shift, v) for u, v in SQUARE] for shift in (0, 0.5)]
BOARD = LOOK + group("Sign", sheet("A", look="M"), sheet("B", (1, 0), y=0.1, look="M"))
FITS = {
    "once": (label(), {}, "PASS", ""),
    "round a can": (LOOK + can(), {}, "PASS", ""),
    "lying flat": (LOOK + sheet("Sign", look="M", more=ops(rotateX=-90)), {}, "PASS", ""),
    "in two halves": (
        LOOK
        + group(
            "Sign", sheet("A", look="M", uvs=HALVES[0]), sheet("B", (1, 2), look="M", uvs=HALVES[1])
        ),
        {},
        "PASS",
        "",
    ),
    "one half twice": (
        LOOK
        + group(
            "Sign", sheet("A", look="M", uvs=HALVES[0]), sheet("B", (1, 2), look="M", uvs=HALVES[0])
        ),
        {},
        "FAIL",
        "cropped to 50%",
    ),
    "tiled": (label(scaled(2), wrap="repeat"), {}, "FAIL", "repeated 4 times"),
    "tiled by its shader": (
        label(wrap="repeat", placing="float2 inputs:scale = (3, 1)"),
        {},
        "FAIL",
        "repeated 3 times",
    ),
    "in a corner": (label(scaled(2), wrap="clamp"), {}, "FAIL", "short of the edges"),
    "cropped": (label(scaled(0.5)), {}, "FAIL", "cropped to 25%"),
    "one texel": (label(scaled(0)), {}, "FAIL", "cropped to 0%"),
    "shifted": (label(scaled(1, 0.3), wrap="repeat"), {}, "FAIL", "wraps round"),
    "a whole tile on": (label(scaled(1, 1), wrap="repeat"), {}, "PASS", ""),
    "a mirrored tile on": (label(scaled(1, 1), wrap="mirror"), {}, "FAIL", "mirrored"),
    "mirrored": (label(MIRRORED), {}, "FAIL", "mirrored"),
    "mirrored twice": (
        label(
            MIRRORED, placing="float2 inputs:scale = (-1, 1)\nfloat2 inputs:translation = (1, 0)"
        ),
        {},
        "PASS",
        "",
    ),
    "mirrored by its scale": (
        LOOK + sheet("Sign", look="M", more=ops(scale=(-1, 1, 1))),
        {},
        "FAIL",
        "mirrored",
    ),
    "left-handed": (
        LOOK + sheet("Sign", look="M", more='token orientation = "leftHanded"'),
        {},
        "FAIL",
        "winding",
    ),
    "from behind": (label(), {"view": {"from": "rear"}}, "FAIL", "mirrored"),
    "upside down": (label(INVERTED), {}, "FAIL", "upside down"),
    "on its side": (label(SIDEWAYS), {}, "FAIL", "turned 90° clockwise"),
    "on its side as asked": (label(SIDEWAYS), {"up": "+x"}, "PASS", ""),
    "on both sides": (BOARD, {}, "FAIL", "give a `view`"),
    "on both sides, from one": (BOARD, {"view": {"from": "rear"}}, "PASS", ""),
    "stretched": (label(), {"stretch": 0.05}, "FAIL", "100% too wide"),
    "in proportion": (LOOK + PRINTED, {"stretch": 0.01}, "PASS", ""),
    "no UVs": (label(None), {}, "FAIL", 'no primvar "st"'),
    "no texture": (SIGN, {}, "FAIL", "no base-colour texture"),
    "an unknown shader": (label(kind="Neon"), {}, "UNKNOWN", "Neon"),
}


@pytest.mark.parametrize("case", FITS)
def test_texture_fit(tmp_path, case):
    body, parameters, status, words = FITS[case]
    quarters(tmp_path / "label.png")
    found, said = checked(tmp_path, "texture_fit", body, **parameters)
    assert found.status == status, said
    assert words in said


def test_the_checks_load_without_the_renderer():
    code = "import sys, sceneproof.checks.view; print('sceneproof.render' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize(
    ("motion", "status"),
    [
        (ops(translate={0: (0, 0, 0), 2: (5, 1, 2)}, rotateZ={0: 0, 2: 720}), "PASS"),
        (ops(rotateY={0: 0, 2: 720}), "FAIL"),
    ],
    ids=["carried upright", "rolled over"],
)
def test_texture_fit_over_an_interval(tmp_path, motion, status):
    quarters(tmp_path / "label.png")
    body = material("L", image="label.png") + sheet("Sign", look="L", more=motion)
    assert checked(tmp_path, "texture_fit", body, 2)[0].status == status


def test_legible_while_something_passes_behind(tmp_path):
    pytest.importorskip("rapidocr")
    lettered(tmp_path / "label.png", "EXIT")
    door = sheet("Door", (-1, 3), y=1, more=ops(translate={0: (-9, 0, 0), 2: (9, 0, 0)}))
    found, said = checked(tmp_path, "legible", label() + door, 2, view=FRONT, text="EXIT")
    assert found.status == "PASS", said
