"""PointInstancers against ComputeInstanceTransformsAtTime, and native instances."""

import numpy as np
import pytest
from pxr import UsdGeom
from scene.reading import array, moments, read, sampled, track_of, unit_quaternions, world_matrix
from scene.soundness import assert_sound
from support import box, group, ops, run

from sceneproof.geometry.motion.timeline import Span
from sceneproof.scene.selection import select
from sceneproof.scene.shapes import Unmeasurable

PROTOTYPES = box("A", more=ops(translate=(1, 2, 3))) + box("B", more=ops(rotateX={0: 0, 2: 400}))
ROW = "int[] protoIndices = [0, 0, 0]\npoint3f[] positions = [(0, 0, 0), (2, 0, 0), (4, 0, 0)]\n"
TYPES = {"positions": "point3f", "scales": "float3", "orientationsf": "quatf"}
POSED = ("positions", "scales", "orientationsf")


def instancer(body, prototypes=PROTOTYPES, targets="<A>, <B>", name="Many", meta=""):
    return (
        f'def PointInstancer "{name}" ({meta})\n{{\nrel prototypes = [{targets}]\n'
        f"{body}\n{prototypes}}}\n"
    )


def arrays(rng, counts, *names):
    """`counts` by time code."""

    def values(name, count):
        if name == "orientationsf":
            return unit_quaternions(rng, count)
        return rng.uniform(0.5, 2, (count, 3)) * (200 if name == "angularVelocities" else 1)

    return "".join(
        sampled(
            f"{TYPES.get(name, 'vector3f')}[] {name}",
            {code: values(name, count) for code, count in counts.items()},
        )
        for name in names
    )


def assert_as_usd(scene, within=2e-5):
    schema = UsdGeom.PointInstancer(scene.stage.GetPrimAtPath("/World/Many"))
    for time in moments(scene):
        code = scene.clock.code(time)
        expected = np.array(schema.ComputeInstanceTransformsAtTime(code, code)).reshape(-1, 4, 4)
        expected = expected @ world_matrix(scene, "/World/Many", time)
        parts = [part for part in scene.layout.parts if part.instance and part.shown.at(time)]
        found = np.array([part.pose.at(time) for part in parts]).reshape(-1, 4, 4)
        assert found == pytest.approx(expected, abs=within), time
    for part in scene.layout.parts[:2]:
        assert_sound(track_of(part, scene))


def shown(scene, time=0.0):
    return [part.name for part in scene.layout.parts if part.shown.at(time)]


@pytest.mark.parametrize(
    "rates",
    [
        (),
        ("velocities",),
        ("velocities", "accelerations"),
        ("angularVelocities",),
        ("accelerations",),
        ("velocities", "accelerations", "angularVelocities"),
    ],
)
@pytest.mark.parametrize("counts", [{5: 3, 17: 3, 40: 3}, {0: 2, 12: 4, 20: 0, 30: 3}, {10: 2}])
def test_animated_instances(tmp_path, counts, rates):
    rng = np.random.default_rng(0)
    kinds = sampled("int[] protoIndices", {c: rng.integers(2, size=n) for c, n in counts.items()})
    body = kinds + arrays(rng, counts, *POSED, *rates) + ops(rotateZ={0: 0, 2: 90})
    scene = read(tmp_path, instancer(body))
    assert_as_usd(scene)
    assert scene.layout.parts[0].has_velocities == (rates not in ((), ("accelerations",)))


@pytest.mark.parametrize("velocity_codes", [(0, 20, 48), (0, 20), (0, 7, 20, 48), (3, 9)])
def test_arrays_sampled_at_different_times(tmp_path, velocity_codes):
    rng = np.random.default_rng(0)
    body = "int[] protoIndices = [0, 1]\n" + arrays(rng, {0: 2, 20: 2, 48: 2}, "positions")
    body += arrays(rng, dict.fromkeys(velocity_codes, 2), "velocities")
    body += arrays(rng, {5: 2, 31: 2}, "scales") + arrays(rng, {-4: 2, 44: 2}, "orientationsf")
    assert_as_usd(read(tmp_path, instancer(body)))


@pytest.mark.parametrize("turn", ["(0.707, 0.707, 0, 0)", "(0, 0, 0, 0)", "(0.7, 0, 0.6, 0)"])
def test_half_precision_orientations(tmp_path, turn):
    body = f"{ROW}quath[] orientations = [{turn}, {turn}, (1, 0, 0, 0)]"
    assert_as_usd(read(tmp_path, instancer(body)))


def test_animated_orientations_that_distort_are_named(tmp_path):
    turns = {0: np.tile([1, 0, 0, 0], (3, 1)), 48: np.tile([1, 1, 0, 0], (3, 1))}
    result = run(tmp_path, instancer(ROW + sampled("quath[] orientations", turns)), seconds=2)
    assert "unit quaternions" in result.inventory.unmeasured[0].reason
    assert result["delivery.meshes"].status == "PASS"


def test_ids_name_hide_and_deactivate_instances(tmp_path):
    body = f"{ROW}int64[] ids = [10, 20, 30]\n" + sampled("int64[] invisibleIds", {0: [10], 24: []})
    scene = read(tmp_path, instancer(body, meta="inactiveIds = [30]"))
    assert shown(scene) == ["/World/Many[20]"]
    assert shown(scene, 1.0) == ["/World/Many[10]", "/World/Many[20]"]
    assert_as_usd(scene)


def test_an_instance_is_followed_by_its_id(tmp_path):
    body = sampled("int[] protoIndices", {0: [0, 0], 24: [0]})
    body += sampled("int64[] ids", {0: [1, 2], 24: [2]})
    body += sampled("point3f[] positions", {0: [(0, 0, 0), (5, 0, 0)], 24: [(5, 0, 0)]})
    scene = read(tmp_path, instancer(body, box("A"), "<A>"))
    assert shown(scene, 1.5) == ["/World/Many[2]"]
    assert len(select(scene, "/World/Many", Span(1.5, 1.5), include_hidden=True).subjects) == 1
    assert not any(part.pose.moves for part in scene.layout.parts)


def test_a_prototype_elsewhere_leaves_its_ancestors_transforms_behind(tmp_path):
    library = f'over "Library"\n{{\n{ops(translate=(0, 50, 0))}\n{PROTOTYPES}}}\n'
    scene = read(tmp_path, library + instancer(ROW, "", "</World/Library/A>"))
    assert len(scene.layout.parts) == 3
    assert_as_usd(scene)


def test_nested_instancers(tmp_path):
    inner = instancer(ROW + ops(rotateZ=90), box("A"), "<A>", name="Inner")
    places = array(np.array([[0, 0, 10], [0, 0, 20]]))
    outer = f"int[] protoIndices = [0, 0]\npoint3f[] positions = {places}"
    scene = read(tmp_path, instancer(outer, inner, "<Inner>"))
    assert shown(scene) == [f"/World/Many[{i}][{j}]" for i in (0, 1) for j in (0, 1, 2)]
    assert scene.bounds == pytest.approx(np.array([[-1, 0, 10], [0, 5, 21]]))


@pytest.mark.parametrize(
    ("body", "targets", "reason"),
    [
        (ROW.replace("[0, 0, 0]", "[0, 0, 5]"), "<A>", "name no prototype"),
        (ROW + "float3[] scales = [(1, 1, 1)]", "<A>", "1 scales for 3"),
        (ROW, "</World/Gone>", "not in the scene"),
        (ROW, "</World/Many>", "holds the instancer itself"),
    ],
)
def test_a_broken_instancer_is_named(tmp_path, body, targets, reason):
    part = read(tmp_path, instancer(body, targets=targets)).layout.parts[0]
    assert isinstance(part.shape, Unmeasurable)
    assert reason in part.shape.reason


def test_native_instances_share_a_shape_and_keep_their_own_place(tmp_path):
    source = f'class "Source"\n{{\n{group("Arm", box("Tip"), more=ops(rotateY={0: 0, 2: 90}))}}}\n'
    meta = "instanceable = true\nreferences = </World/Source>"
    copies = [group(f"C{i}", more=ops(translateX={0: i, 2: -i}), meta=meta) for i in range(3)]
    hidden = group("Hidden", more='token visibility = "invisible"', meta=meta)
    scene = read(tmp_path, source + "".join(copies) + hidden)
    assert shown(scene) == [f"/World/C{i}/Arm/Tip" for i in range(3)]
    assert len({part.shape for part in scene.layout.parts}) == 1
    for part in scene.layout.parts:
        assert part.pose.at(0.7) == pytest.approx(world_matrix(scene, part.path, 0.7))
