"""A double-precision translate to map coordinates costs no precision."""

import pytest
from pxr import Usd
from support import box, group, ops, row, write_scene

from sceneproof.advisers.candidates import Gauge, Group
from sceneproof.basics import wording
from sceneproof.geometry.motion.timeline import Span
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import select

UTM = (500_000.125, 5_400_000.375, 300)


def site(*things):
    return group("Site", *things, more=ops(translate=UTM))


def test_a_place_is_given_to_the_millimetre():
    assert wording.point(UTM) == "(500000.125, 5400000.375, 300) m"
    assert wording.length(812.548) == "812.548 m"


def test_a_draft_keeps_its_tolerance(tmp_path):
    scene = Scene.of_stage(Usd.Stage.Open(str(write_scene(tmp_path / "a.usda", site(box("A"))))))
    assert Gauge(Group("//A", select(scene, "//A", Span(0, 0)).subjects)).tolerance == 0.001


def test_a_cover_close_before_a_sign_hides_it(tmp_path):
    body = site(box("Sign", (0, 0, 0), (1, 0.01, 1)), box("Cover", (0, -0.02, 0), (0.5, -0.01, 1)))
    found = row(tmp_path, body, {"check": "visible", "select": "//Sign", "view": {"from": "front"}})
    assert (found.status, found.measured) == ("FAIL", pytest.approx(0.5, abs=0.02))


@pytest.mark.parametrize("compare", ["points", "surface"])
@pytest.mark.parametrize(("length", "status"), [(1, "PASS"), (1.01, "FAIL")])
def test_a_turned_shape_is_registered(tmp_path, compare, length, status):
    turned = site(box("A", high=(length, 2, 3), more=ops(translate=(1, 2, 0), rotateZ=35)))
    same = {"check": "same_shape", "select": "//A", "allow": "rigid", "compare": compare}
    assert row(tmp_path, turned, same, baseline=site(box("A", high=(1, 2, 3)))).status == status
