import numpy as np
import pytest
from render.studio import camera, mesh, name_at, renderer, sheet, shot
from support import box, group, ops

from sceneproof.basics.errors import InputError
from sceneproof.render.renderer import render
from sceneproof.render.views import DIRECTIONS, in_stage_axes, view
from sceneproof.scene.placement import surface_of


def test_rays_meet_what_testing_every_triangle_finds(tmp_path):
    random = np.random.default_rng(1)
    body = ""
    for number in range(12):
        points = (random.normal(size=(60, 1, 3)) + 0.4 * random.normal(size=(60, 3, 3))).round(3)
        turn, scale, move = (tuple(each) for each in random.uniform(-2, 2, (3, 3)).tolist())
        pose = ops(translate=move, rotateXYZ=tuple(90 * each for each in turn), scale=scale)
        corners = [tuple(each) for each in points.reshape(-1, 3).tolist()]
        body += mesh(f"M{number}", corners, np.arange(180).reshape(-1, 3).tolist(), more=pose)
    snapshot = renderer(tmp_path, body).at(0.0)
    origins, directions = 3 * random.normal(size=(2, 400, 3))
    directions[:100] = np.eye(3)[random.integers(3, size=100)]

    hits = snapshot.cast(origins, directions)

    nearest = []
    for part in snapshot.parts:
        surface, points = surface_of(part, 0.0, 0.0)
        a, b, c = points[surface.triangles].transpose(1, 0, 2)
        system = np.stack(np.broadcast_arrays(b - a, c - a, -directions[:, None]), axis=-1)
        u, v, t = np.moveaxis(
            np.linalg.solve(system, (origins[:, None] - a)[..., None])[..., 0], 2, 0
        )
        nearest.append(
            np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (t > 0), t, np.inf).min(axis=1)
        )
    met = np.isfinite(np.min(nearest, axis=0))
    assert 100 < met.sum() < 400
    assert hits.parts.tolist() == np.where(met, np.argmin(nearest, axis=0), -1).tolist()
    assert hits.distances == pytest.approx(np.min(nearest, axis=0), abs=1e-9)


def test_no_ray_slips_between_triangles(tmp_path):
    snapshot = renderer(tmp_path, 'def Sphere "Ball"\n{\n}').at(0.0)
    surface, points = surface_of(snapshot.parts[0], 0.0, 4e-4)
    aims = np.vstack((points, points[surface.triangles[:, :2]].mean(axis=1))).astype(np.float32)
    assert (snapshot.cast(np.zeros_like(aims), aims).parts == 0).all()


def test_ids_and_depths_are_exact(tmp_path):
    body = sheet("Near", (0, 0.5), y=-1) + sheet("Far", (-1, 2), (-1, 2), y=3) + camera()
    frame = shot(tmp_path, body, "/World/Camera")
    assert np.unique(frame.depth[frame.ids == 0].round(9)).tolist() == [2]
    assert np.unique(frame.depth[frame.ids == 1].round(9)).tolist() == [6]
    assert (frame.ids == 0).sum() == 16 * 32
    assert (frame.ids >= 0).sum() == 32 * 32
    assert np.isinf(frame.depth[frame.ids < 0]).all()


@pytest.mark.parametrize("up", "YZ")
def test_each_named_view_sees_its_side(tmp_path, up):
    sides = {"left": (-1, 0, 0), "right": (1, 0, 0)} | {
        "Z": {"front": (0, -1, 0), "rear": (0, 1, 0), "top": (0, 0, 1), "bottom": (0, 0, -1)},
        "Y": {"front": (0, 0, 1), "rear": (0, 0, -1), "top": (0, 1, 0), "bottom": (0, -1, 0)},
    }[up]
    body = "".join(
        box(name, (-0.3,) * 3, (0.3,) * 3, ops(translate=at)) for name, at in sides.items()
    )
    snapshot = renderer(tmp_path, body, header=f'metersPerUnit = 1\nupAxis = "{up}"').at(0.0)
    for name in DIRECTIONS:
        frame = render(snapshot, view(snapshot, name, size=(48, 32)), quality="draft")
        assert name == "iso" or name_at(frame, (0, 0, 0)) == name
        assert frame.ids[[0, -1]].max() == frame.ids[:, [0, -1]].max() == -1
        assert np.ptp(np.nonzero(frame.ids >= 0)[0]) > 22
    right, top = (in_stage_axes(snapshot.scene, each) for each in ((1, 0, 0), (0, 0, 1)))
    assert view(snapshot, "front").axes[:2] == pytest.approx(np.array([right, top]))


@pytest.mark.parametrize("projection", ["perspective", "orthographic"])
def test_an_authored_camera_projects_as_usd_does(tmp_path, projection):
    from pxr import Gf, UsdGeom

    lens = (
        f'token projection = "{projection}"\nfloat horizontalApertureOffset = 4\n'
        "float verticalApertureOffset = -3\nfloat horizontalAperture = 40\n"
        f"float verticalAperture = 20\n{ops(translate=(1, 2, 30), rotateXYZ=(5, 10, 20))}"
    )
    body = box("Box") + group("Rig", f'def Camera "Eye"\n{{\n{lens}\n}}\n', more=ops(rotateX=8))
    snapshot = renderer(tmp_path, body, header="metersPerUnit = 0.01").at(0.0)
    ours = view(snapshot, "/World/Rig/Eye", size=(200, 200))
    prim = snapshot.scene.stage.GetPrimAtPath("/World/Rig/Eye")
    frustum = UsdGeom.Camera(prim).GetCamera(0).frustum
    x, y, _ = (frustum.ComputeViewMatrix() * frustum.ComputeProjectionMatrix()).Transform(
        Gf.Vec3d(1, 2, 3)
    )
    assert ours.size == (200, 100)
    assert ours.project((0.01, 0.02, 0.03))[:2] == pytest.approx((100 + 100 * x, 50 - 50 * y))


def test_names_the_cameras_when_the_one_asked_for_is_absent(tmp_path):
    snapshot = renderer(tmp_path, box("Box") + camera()).at(0.0)
    with pytest.raises(
        InputError, match="/World/Box is not a Camera; its cameras include /World/C"
    ):
        view(snapshot, "/World/Box")


def test_follows_motion_and_visibility_without_building_trees_again(tmp_path):
    shown = 'token visibility.timeSamples = {0: "invisible", 36: "inherited"}'
    body = box("Cart", more=ops(translate={0: (0, 0, 0), 2: (4, 0, 0)}))
    studio = renderer(tmp_path, body + box("Late", (0, 0, 2), (1, 1, 3), shown), seconds=2)
    down = np.array([[0.5, 0.5, 9], [2.5, 0.5, 9], [4.5, 0.5, 9]]), np.array([[0, 0, -1.0]] * 3)
    first, second, third = (studio.at(time) for time in (0, 1, 2))
    assert [each.cast(*down).parts.tolist() for each in (first, second, third)] == [
        [0, -1, -1],
        [-1, 0, -1],
        [1, -1, 0],
    ]
    assert first.pool is second.pool


def test_draws_flattened_and_distant_parts(tmp_path):
    pose = ops(translate=(5e6, 0, 0), scale=(0.01, 0, 0.01))
    frame = shot(tmp_path, f'def Cube "Flat"\n{{\n{pose}\n}}')
    assert (frame.ids == 0).mean() == pytest.approx(0.86**2, abs=0.04)


def test_a_decal_in_its_walls_plane_is_always_on_top(tmp_path):
    wall = sheet("Decal", (0.25, 0.75), (0.25, 0.75)), sheet("Wall")
    frame = shot(tmp_path, group("Turned", *wall, more=ops(rotateXYZ=(10, 20, 30))), "iso")
    grid = np.array([(x, 0, z, 1) for x in (0.3, 0.5, 0.7) for z in (0.3, 0.5, 0.7)])
    assert {name_at(frame, p[:3]) for p in grid @ frame.snapshot.matrices[0]} == {"Decal"}


def test_the_picture_does_not_depend_on_the_number_of_cores(tmp_path, monkeypatch):
    body = box("A") + 'def Sphere "B"\n{\n}'
    few = shot(tmp_path, body, "iso", (200, 170))
    monkeypatch.setattr("sceneproof.render.renderer.cores", lambda: 64)
    assert np.array_equal(render(few.snapshot, few.camera).color, few.color)


def test_a_scene_with_nothing_to_draw_gives_the_backdrop_and_says_why(tmp_path):
    frame = shot(tmp_path, 'def Volume "Dust" {}', "iso")
    assert frame.ids.max() == -1
    assert frame.snapshot.notes == ["Not drawn: /World/Dust is a volume."]
