"""`geometry: collision` measures colliders as an engine has them, and guides can be named."""

import numpy as np
import pytest
from checks.robots.rigs import GUIDE, apis, arm, body, cube, result_of, row_of, stage_of, trough
from support import attribute, group, ops

from sceneproof.scene.colliders import collider_layout
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.scene import Scene

COLLISION = {"geometry": "collision"}
SEEN = cube("Seen", collides=False)
FAT = (0.3, 0.3, 0.4)
INVISIBLE = 'token visibility = "invisible"'
SIZE = {"check": "size", "size": list(FAT), **COLLISION}


def faults(row):
    return [(each.subject.removeprefix("/World/"), each.code) for each in row.findings]


@pytest.mark.parametrize("more", [GUIDE, INVISIBLE, "float[] primvars:displayOpacity = [0]"])
def test_colliders_take_the_place_of_what_is_drawn(more):
    text = arm(cube("Seen", (1, 1, 1), collides=False), cube("C", FAT, more=more))
    assert row_of(text, select="/World/Hand", **SIZE).status == "PASS"


@pytest.mark.parametrize(("select", "target"), [("Hand", "Post"), ("Post", "Hand")])
def test_subjects_and_targets_alike_over_time(select, target):
    text = arm(SEEN, cube("C", FAT, more=GUIDE), turn={0: 0, 1: 90}) + cube(
        "Post", at=(0.3, 0.21, 0.6)
    )
    asked = {"check": "clearance", "select": f"/World/{select}", "target": f"/World/{target}"}
    assert row_of(text, **asked, min=0.05).status == "PASS"
    row = row_of(text, **asked, min=0.05, **COLLISION)
    assert (row.status, row.measured) == ("FAIL", pytest.approx(0.01, abs=1e-3))


@pytest.mark.parametrize(
    ("approximation", "gap"),
    [("none", 2.95), ("convexHull", 1.95), ("boundingCube", 1.95), ("boundingSphere", 0.95)],
)
def test_approximations(approximation, gap):
    text = trough("V", approximation) + cube("Speck", (0.001, 0.001, 0.1), (0, 0, 3))
    if approximation == "none":
        gap = np.hypot(1, 1.95)  # To the rim.
    asked = {"check": "clearance", "select": "/World/Speck", "target": "/World/V", "min": 0.1}
    assert row_of(text, **asked, **COLLISION).measured == pytest.approx(gap, abs=2e-3)


@pytest.mark.parametrize("seed", range(5))
def test_a_bounding_sphere_is_round_however_it_is_scaled(seed):
    scale, turn = np.random.default_rng(seed).uniform((-2, -180), (2, 180), (3, 2)).T
    placed = ops(translate=(1, 2, 3), rotateXYZ=tuple(turn.tolist()), scale=tuple(scale.tolist()))
    scene = Scene.of_stage(stage_of(trough("V", "boundingSphere", placed)))
    low, high = boxes_of(collider_layout(scene).parts, 0.0)[0]
    assert high - low == pytest.approx(np.full(3, np.linalg.norm(scale * (2, 2, 1))))


@pytest.mark.parametrize(
    "select", ["/World/Hand", "/World/H*", "/World/*", ["/World/Hand", "/World/B*"]]
)
@pytest.mark.parametrize("optional", [False, True])
def test_a_subject_with_no_collider_fails(select, optional):
    asked = {"check": "closed", "select": select, "optional": optional, **COLLISION}
    row = row_of(arm(SEEN), **asked)
    assert (row.status, faults(row)) == ("FAIL", [("Hand", "no-collider")])


def test_a_link_is_not_given_the_colliders_of_the_links_beneath_it():
    text = body("Link", SEEN, body("Next", cube("C", FAT)))
    assert faults(row_of(text, select="/World/Link", **SIZE)) == [("Link", "no-collider")]


def test_a_target_or_a_component_with_no_collider_fails():
    posts = group(
        "Posts", cube("Post_1", at=(2, 0, 0)), cube("Post_2", at=(3, 0, 0), collides=False)
    )
    asked = {"check": "clearance", "select": "/World/Hand", "min": 0.1, **COLLISION}
    wanted = [("Posts/Post_2", "no-collider")]
    assert faults(row_of(arm() + posts, **asked, target="/World/Posts/*")) == wanted
    assert (
        faults(row_of(arm() + posts, check="no_overlap", select="/World/*", **COLLISION)) == wanted
    )


def test_colliders_may_lie_in_a_folder_beside_what_is_drawn():
    visuals = group("visuals", SEEN, cube("More", collides=False))
    table = group("Table", visuals, group("collisions", cube("C", more=GUIDE)))
    text = table + cube("Post", at=(2, 0, 0))
    assert row_of(text, check="no_overlap", select="/World/*", **COLLISION).status == "PASS"


def test_a_collider_counts_while_it_is_enabled():
    switch = attribute("bool", "physics:collisionEnabled", {0: False, 0.5: True})
    text = cube("A") + cube("B", at=(0.05, 0, 0.2), more=switch) + cube("C", at=(3, 0, 0))
    row = row_of(text, check="no_overlap", select="/World/*", **COLLISION)
    assert (row.status, row.findings[0].time >= 0.5) == ("FAIL", True)


def test_a_plane_has_no_end_and_no_underside():
    text = f'def Plane "Ground" ({apis("CollisionAPI")}) {{}}\n' + cube("A", at=(9, 0, -1))
    row = row_of(text, check="no_overlap", select="/World/*", **COLLISION)
    assert (row.status, row.measured) == ("FAIL", pytest.approx(1.2))


def test_guide_colliders_of_instances_are_placed():
    text = f"""def PointInstancer "Many" {{
        rel prototypes = </World/Many/One>
        int[] protoIndices = [0, 0]
        point3f[] positions = [(0, 0, 0), (20, 0, 0)]
        {group("One", cube("Seen", (9, 9, 9), collides=False), cube("C", (30, 30, 40), more=GUIDE))}
    }}"""
    header = 'metersPerUnit = 0.01\nupAxis = "Y"'
    assert row_of(text, header, select="/World/Many", **SIZE).status == "PASS"
    row = row_of(text, header, check="no_overlap", select="/World/Many", **COLLISION)
    assert (row.status, row.measured) == ("FAIL", pytest.approx(0.1))


def test_colliders_follow_a_simulation_under_every_gravity():
    pytest.importorskip("mujoco")
    weak = 'def PhysicsScene "P" {\nfloat physics:gravityMagnitude = 5\n}\n'
    crate = body("Crate", SEEN, cube("C", FAT, more=GUIDE), at=(0, 0, 0.05))
    text = weak + cube("Floor", (4, 4, 1), (0, 0, -0.5)) + crate
    assert row_of(text, select="/World/Crate", simulate=0.3, **SIZE).status == "PASS"
    asked = {"check": "touches", "select": "/World/Crate", "target": "/World/Floor", **COLLISION}
    assert row_of(text, **asked).status == "FAIL"
    assert row_of(text, **asked, simulate=0.3, at=0.3).status == "PASS"


def test_other_checks_refuse_it():
    result = result_of(arm(), check="attribute", select="/World/Hand", name="a", **COLLISION)
    assert "`geometry` is for" in result.error


@pytest.mark.parametrize("select", ["/World/Hand/C", "/World/*/C"])
def test_a_named_guide_is_measured_only_on_request(select):
    text, asked = arm(SEEN, cube("C", FAT, more=GUIDE)), {"check": "size", "size": list(FAT)}
    assert row_of(text, **asked, select=select).status == "FAIL"
    assert row_of(text, **asked, select=select, hidden="include").status == "PASS"
    assert row_of(text, **asked, select="/World/Hand", hidden="include").status == "FAIL"


def test_guides_can_be_subject_and_target():
    text = cube("A", more=GUIDE) + cube("B", at=(0.5, 0, 0.2), more=GUIDE)
    asked = {"check": "clearance", "select": "/World/A", "target": "/World/B", "min": 0.1}
    assert row_of(text, **asked, hidden="include").measured == pytest.approx(0.4)
