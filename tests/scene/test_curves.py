"""Curves and points as surfaces, against the textbook definitions and closed forms."""

import numpy as np
import pytest
from pxr import Sdf, Usd, UsdGeom, Vt

from sceneproof.geometry.boxes import box_of, transform
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.topology import area_vectors
from sceneproof.scene import swept
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import EMPTY, Unmeasurable

TYPES = {"primvars:widths": "FloatArray", "primvars:widths:indices": "IntArray"}


def shape_of(kind, points, interpolation=None, **attributes):
    """A dict is time samples, at one code a second."""
    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    stage.SetTimeCodesPerSecond(1)
    prim = stage.DefinePrim("/A", kind)
    if kind != "Points" and not isinstance(points, dict):
        attributes.setdefault("curveVertexCounts", [len(points)])
    for name, given in {"points": points, **attributes}.items():
        if name in TYPES:
            prim.CreateAttribute(name, getattr(Sdf.ValueTypeNames, TYPES[name]))
        for time, value in given.items() if isinstance(given, dict) else [(None, given)]:
            is_vectors = name in ("points", "tangents", "normals", "velocities")
            plain = Vt.Vec3fArray.FromNumpy(np.array(value, float)) if is_vectors else value
            prim.GetAttribute(name).Set(plain, Usd.TimeCode.Default() if time is None else time)
    if interpolation:
        name = "primvars:widths" if "primvars:widths" in attributes else "widths"
        prim.GetAttribute(name).SetMetadata("interpolation", interpolation)
    return Scene.of_stage(stage).layout.parts[0].shape


def line(points, widths=(0.2,), interpolation=None, **more):
    return shape_of("BasisCurves", points, interpolation, type="linear", widths=widths, **more)


def volume(form):
    mesh, points = form.tessellated(1e-5)
    corners = points[mesh.triangles]
    return np.einsum("ij,ij->", area_vectors(corners), corners[:, 0]) / 3


def b_spline(knots, points, degree):
    def basis(i, p, t):
        if p == 0:
            return (knots[i] <= t) & (t < knots[i + 1])
        rising = (t - knots[i]) / (knots[i + p] - knots[i] or 1)
        falling = (knots[i + p + 1] - t) / (knots[i + p + 1] - knots[i + 1] or 1)
        return rising * basis(i, p - 1, t) + falling * basis(i + 1, p - 1, t)

    return lambda t: sum(
        basis(i, degree, t * (1 - 1e-13))[:, None] * point for i, point in enumerate(points)
    )


def hermite(points, slopes):
    def at(times):
        i = np.minimum(times.astype(int), len(points) - 2)
        t = (times - i)[:, None]
        ends = points[i] + (3 * t**2 - 2 * t**3) * (points[i + 1] - points[i])
        return ends + t * (1 - t) * ((1 - t) * slopes[i] - t * slopes[i + 1])

    return at


def spline(basis, wrap, points):
    """The curve as a function, and the number of its segments."""
    if basis == "bezier":
        points = np.vstack((points, points[:1])) if wrap == "periodic" else points
        count = len(points) // 3
        return b_spline(np.r_[0, np.repeat(np.arange(count + 1), 3), count], points, 3), count
    if wrap == "periodic":
        points = np.vstack((points, points[:3]))
    elif wrap == "pinned":
        points = np.vstack((2 * points[0] - points[1], points, 2 * points[-1] - points[-2]))
    count = len(points) - 3
    if basis == "bspline":
        return b_spline(np.arange(-3, count + 4), points, 3), count
    slopes = (points[2:] - points[:-2]) / 2
    return hermite(points[1:-1], slopes), count


def assert_is_tube(form, centres, radii, rng):
    """Against the discs along a finely sampled centre line."""
    tangents = np.gradient(centres, axis=0, edge_order=2)
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True)
    matrix = np.eye(4)
    matrix[:, :3] = rng.normal(size=(4, 3))
    columns = matrix[:3, :3]
    reach = radii[:, None] * np.sqrt((columns**2).sum(axis=0) - (tangents @ columns) ** 2)
    placed = transform(centres, matrix)
    exact = (placed - reach).min(axis=0), (placed + reach).max(axis=0)
    assert form.boxes(matrix[None])[0] == pytest.approx(np.array(exact), abs=2e-5)
    mesh, points = form.tessellated(2e-3)
    assert form.error(2e-3) <= 2e-3
    assert TriMesh(points, mesh.triangles).closed
    middles = points[mesh.triangles].mean(axis=1)[rng.integers(len(mesh.triangles), size=100)]
    nearest = ((centres**2).sum(axis=1) - 2 * middles @ centres.T).argmin(axis=1)
    gaps = np.linalg.norm(middles - centres[nearest], axis=1)
    assert (gaps <= radii[nearest] + 2e-3).all()
    assert np.median(np.abs(gaps - radii[nearest])) < 2e-3
    assert box_of(points) == pytest.approx(form.box, abs=2e-3)


@pytest.mark.parametrize("wrap", ["nonperiodic", "periodic", "pinned"])
@pytest.mark.parametrize("basis", ["bezier", "bspline", "catmullRom"])
def test_properties_of_every_basis_and_wrap(basis, wrap):
    rng = np.random.default_rng(len(basis + wrap))
    is_bezier = basis == "bezier"
    count = (3 if wrap == "periodic" else 4) if is_bezier else 6
    values = np.float32(np.c_[rng.normal(size=(count, 3)), rng.uniform(0.05, 0.08, count)])
    points, widths = values[:, :3], values[:, 3].tolist()
    form = shape_of("BasisCurves", points, basis=basis, wrap=wrap, widths=widths)
    curve, segments = spline(basis, wrap, np.float64(values))
    fine = curve(np.linspace(0, segments, 20_001))
    if is_bezier and wrap == "periodic":  # Its seam is a corner, which discs alone leave open.
        assert (np.abs(form.box - box_of(fine[:, :3])) <= widths[0] / 2 + 0.02).all()
        mesh, points = form.tessellated(1e-3)
        assert TriMesh(points, mesh.triangles).closed
    else:
        assert_is_tube(form, fine[:, :3], fine[:, 3] / 2, rng)


@pytest.mark.parametrize(("order", "is_rational"), [(3, True), (4, False), (4, True), (6, False)])
def test_properties_of_nurbs_curves(order, is_rational):
    rng = np.random.default_rng(order)
    points = np.float64(np.float32(rng.normal(size=(8, 3))))
    weights = rng.uniform(0.5, 2, 8) if is_rational else np.ones(8)
    knots = np.cumsum(rng.uniform(0.5, 1, 8 + order))
    ends = knots[order - 1] + 0.3, knots[8] - 0.2
    given = {"knots": knots.tolist(), "ranges": [ends], "pointWeights": weights.tolist()}
    form = shape_of("NurbsCurves", points, order=[order], widths=[0.06], **given)
    curve = b_spline(knots, np.c_[points, np.ones(8)] * weights[:, None], order - 1)
    fine = curve(np.linspace(*ends, 20_001))
    assert_is_tube(form, fine[:, :3] / fine[:, 3:], np.full(len(fine), 0.03), rng)


def test_hermite_curves_follow_their_tangents():
    rng = np.random.default_rng(0)
    points, tangents = np.float32(rng.normal(size=(2, 3, 3)))
    form = shape_of("HermiteCurves", points, tangents=tangents, widths=[0.04])
    fine = hermite(points, tangents)(np.linspace(0, 2, 20_001))
    assert_is_tube(form, fine, np.full(len(fine), 0.02), rng)


def test_a_tube_ends_flat_however_short_its_segments_are():
    form = line([(x, 0, 0) for x in (0, 0, 0.01, 0.02, 0.99, 1, 1)])
    assert form.box == pytest.approx(np.array([[0, -0.1, -0.1], [1, 0.1, 0.1]]))
    assert volume(form) == pytest.approx(np.pi * 0.01, rel=1e-3)


def test_a_corner_is_round_outside_and_mitred_inside():
    form = line([(-1, -1, 0), (0, 0, 0), (-1, 1, 0)])
    assert form.box[1, 0] == pytest.approx(0.1)
    # Two cylinders, less the quarter of a Steinmetz solid that they share, and a wedge of a ball.
    exact = np.pi * 0.01 * 2 * np.sqrt(2) - 4 / 3 * 1e-3 + np.pi / 3 * 1e-3
    assert volume(form) == pytest.approx(exact, rel=3e-4)


@pytest.mark.parametrize("back", [(0, 0, 0), (0, 0.001, 0), (0.99, 0.01, 0)])
def test_a_hairpin_has_no_spike(back):
    form = line([(0, 0, 0), (1, 0, 0), back])
    assert form.box[1, 0] == pytest.approx(1.1)
    assert box_of(form.tessellated(1e-3)[1]) == pytest.approx(form.box, abs=1e-3)


TWO = {
    "points": [(0, 0, 0), (1, 0, 0), (2, 0, 0), (0, 5, 0), (1, 5, 0)],
    "curveVertexCounts": [3, 2],
}


@pytest.mark.parametrize(
    ("given", "sides"),
    [
        ({"widths": [0.2, 0.4], "interpolation": "uniform"}, (-0.1, 5.2)),
        ({"widths": [0.2, 0.6, 0.2, 0.2, 0.4], "interpolation": "varying"}, (-0.3, 5.2)),
        ({"widths": [0.2, 0], "interpolation": "uniform"}, (-0.1, 0.1)),
        ({"widths": [9], "primvars:widths": [0.2], "interpolation": "constant"}, (-0.1, 5.1)),
        ({"primvars:widths": [0.2, 0.4], "primvars:widths:indices": [1, 0]}, (-0.2, 5.1)),
        ({"widths": []}, (0, 5)),
    ],
)
def test_widths(given, sides):
    assert line(**TWO, **given).box[:, 1] == pytest.approx(sides, abs=2e-5)


def test_normals_make_a_ribbon():
    form = line([(0, 0, 0), (1, 0, 0)], normals=[(0, 0, 1)] * 2)
    assert form.box == pytest.approx(np.array([[0, -0.1, 0], [1, 0.1, 0]]))
    mesh, points = form.tessellated(1e-4)
    assert area_vectors(points[mesh.triangles]).sum(axis=0) == pytest.approx([0, 0, 0.2])


def test_points_are_spheres_and_one_of_no_width_is_none():
    form = shape_of("Points", [(0, 0, 0), (2, 0, 0), (9, 9, 9)], widths=[1, 2, 0])
    assert form.box == pytest.approx(np.array([[-0.5, -1, -1], [3, 1, 1]]))
    assert volume(form) == pytest.approx(np.pi / 6 * 9, rel=1e-3)


def test_a_capped_tessellation_gives_its_true_error(monkeypatch):
    monkeypatch.setattr(swept, "_MOST_MEASURED", 60)
    ball = shape_of("Points", [(0, 0, 0)], widths=[2])
    for form, axes in ((ball, slice(None)), (line([(0, 0, 0), (1, 0, 0)], [2]), slice(1, 3))):
        mesh, points = form.tessellated(1e-4)
        middles = (points[mesh.triangles[:8, 0]] + points[mesh.triangles[:8, 1]]) / 2
        assert len(mesh.triangles) <= 60
        assert 1e-3 < 1 - np.linalg.norm(middles[:, axes], axis=1).min() <= form.error(1e-4)


@pytest.mark.parametrize("given", [{"widths": [0]}, {"points": [(1, 1, 1)] * 2}, {"points": []}])
def test_a_curve_of_no_size_is_no_geometry(given):
    assert line(**{"points": [(0, 0, 0), (1, 0, 0)], **given}) is EMPTY


@pytest.mark.parametrize(
    ("kind", "given", "reason"),
    [
        ("BasisCurves", {}, "cubic bezier curve of 3 points"),
        ("BasisCurves", {"type": "linear", "widths": [1, 2]}, "has 2 widths"),
        ("BasisCurves", {"type": "linear", "widths": [np.nan]}, "widths that are not finite"),
        ("NurbsCurves", {"order": [2], "knots": [0, 1]}, "2 knots, where"),
        ("NurbsCurves", {"order": [2], "knots": [0, 0, 2, 1, 3]}, "knots that decrease"),
        ("HermiteCurves", {}, "0 tangents"),
        ("Points", {"widths": [1, 2]}, "2 widths for 3 points"),
    ],
)
def test_arrays_that_do_not_fit_are_named(kind, given, reason):
    shape = shape_of(kind, np.eye(3), **given)
    assert isinstance(shape, Unmeasurable)
    assert shape.broken
    assert reason in shape.reason


@pytest.mark.parametrize("seed", range(3))
def test_properties_of_moving_curves(seed):
    rng = np.random.default_rng(seed)
    points = np.arange(4)[:, None] * (1, 0, 0) + rng.normal(size=(3, 4, 3)) * 0.3
    points /= 8
    kind = {"type": "linear"} if seed else {"basis": "catmullRom", "wrap": "pinned"}
    widths = {0: [0.002], 2: [0.006]}
    moving = dict(enumerate(points))
    shape = shape_of("BasisCurves", moving, curveVertexCounts=[4], widths=widths, **kind)
    shape = shape.within(5e-5)
    still = shape_of("BasisCurves", points[:2].mean(axis=0), widths=[0.003], **kind)
    assert shape.at(0.5).box == pytest.approx(still.box, abs=1e-6)
    assert box_of(shape.points_at(0.5)) == pytest.approx(still.box, abs=3e-4)
    assert shape.points_at(1.0, before=True) == pytest.approx(shape.points_at(1.0), abs=1e-9)
    path = np.array([shape.points_at(time) for time in np.linspace(0, 0.999, 38)])
    rates = shape.rates(np.zeros(1), np.ones(1))
    assert np.linalg.norm(np.diff(path, axis=0), axis=2).max() / 0.027 <= rates.speed[0]
    for gap in (1, 4, 18):
        off = path[gap:-gap] - (path[: -2 * gap] + path[2 * gap :]) / 2
        allowed = rates.acceleration[0] * (2 * gap * 0.027) ** 2 / 8 + 5e-5
        assert np.linalg.norm(off, axis=2).max() <= allowed


def test_particles_are_born_and_move_by_their_velocities():
    points = {0: np.empty((0, 3)), 1: [(0, 0, 0)], 2: [(5, 0, 0), (6, 0, 0)]}
    velocities = {0: np.empty((0, 3)), 1: [(0, 0, 2)], 2: [(0, 0, 0)] * 2}
    shape = shape_of("Points", points, velocities=velocities, widths=[0.2])
    assert [shape.present.at(time) for time in (0.5, 1.0)] == [False, True]
    assert shape.breaks.tolist() == [1, 2]
    assert shape.at(1.5).box.mean(axis=0) == pytest.approx([0, 0, 1])


def test_a_patch_is_bounded_by_its_points_at_all_times_and_a_volume_by_its_extent():
    patch = shape_of("NurbsPatch", {0: np.eye(3), 1: -np.eye(3)})
    assert patch.box.tolist() == [[-1] * 3, [1] * 3]
    assert shape_of("NurbsPatch", {0: np.eye(3)}, pointWeights=[1, -1, 1]).box is None
    stage = Usd.Stage.CreateInMemory()
    UsdGeom.Boundable(stage.DefinePrim("/A", "Volume")).CreateExtentAttr([(0, 0, 0), (1, 2, 3)])
    stage.DefinePrim("/B", "Volume")
    bounded, unbounded = (part.shape.box for part in Scene.of_stage(stage).layout.parts)
    assert (bounded[1].tolist(), unbounded) == ([1, 2, 3], None)
