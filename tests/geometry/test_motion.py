"""Proofs of PASS rest on these bounds, so dense sampling must never exceed them."""

import numpy as np
import pytest
from scene.soundness import assert_sound

from sceneproof.geometry.boxes import transform
from sceneproof.geometry.motion import rotations
from sceneproof.geometry.motion.pose import IDENTITY, Chain, Pose, relative_poses
from sceneproof.geometry.motion.steps import (
    ConstantAcceleration,
    Fixed,
    Lerp,
    Slerp,
    embedded,
    scalings,
    translations,
)
from sceneproof.geometry.motion.timeline import ALWAYS, NEVER, Schedule, Span
from sceneproof.geometry.motion.track import Track

RIGID = ("placed", "shift", "spin", "slerp", "sag")
KINDS = (*RIGID, "skewed", "scale", "matrix")


def random_step(rng, kind):
    keys = np.sort(rng.uniform(-0.2, 2.2, rng.integers(2, 5)))

    def sides(*shape, spread=1.0):
        leaving = rng.normal(0, spread, (len(keys), *shape))
        arriving = leaving.copy()
        jumps = rng.random(len(keys)) < 0.2
        arriving[jumps] = rng.normal(0, spread, arriving[jumps].shape)
        return leaving, arriving

    def affine(rows):
        return embedded(rows[..., :3, :]) @ translations(rows[..., 3, :])

    if kind == "placed":
        linear = rotations.from_vectors(rng.normal(size=3)) * rng.choice([-1, 0.5, 1, 2])
        return Fixed(affine(np.vstack((linear, rng.normal(size=3)))))
    if kind == "skewed":
        return Fixed(affine(rng.normal(size=(4, 3))))
    if kind == "spin":
        return Slerp.about(rng.integers(3), keys, *sides(spread=8))
    if kind == "slerp":
        return Slerp.through(keys, *sides(4))
    if kind == "sag":
        return ConstantAcceleration(keys, rng.normal(0, 5, (len(keys) - 1, 3)))
    build, shape = {"shift": (translations, (3,)), "scale": (scalings, (3,))}.get(
        kind, (affine, (4, 3))
    )
    return Lerp.through(keys, *map(build, sides(*shape)))


def random_steps(rng, kinds, most):
    return [random_step(rng, kind) for kind in rng.choice(kinds, rng.integers(1, most + 1))]


@pytest.mark.parametrize("seed", range(60))
def test_no_chain_outruns_its_bounds(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(rng.choice([1, 5, 80]), 3)) + rng.normal(size=3)
    pose = Pose.of(random_steps(rng, KINDS, 1 + seed % 5))
    assert_sound(Track(points, pose, Span(0.0, 2.0)))


@pytest.mark.parametrize("seed", range(30))
def test_another_frame_keeps_distances_and_bounds(seed):
    rng = np.random.default_rng(seed)
    shared = random_steps(rng, RIGID if seed % 3 else KINDS, 3)
    chains = [Chain((*random_steps(rng, RIGID if seed % 2 else KINDS, 3), *shared)) for _ in "ab"]
    points, times = rng.normal(size=(2, 4, 3)), rng.uniform(0, 2, 40)

    def distances(movers):
        a, b = (transform(p, m.matrices(times)) for p, m in zip(points, movers, strict=True))
        return np.linalg.norm(a - b, axis=2)

    poses = relative_poses(*chains)
    assert distances(poses) == pytest.approx(distances(chains), rel=1e-9)
    assert_sound(Track(points[0], poses[0], Span(0.0, 2.0)))


@pytest.mark.parametrize("kind", KINDS)
def test_a_step_and_its_inverse_cancel(kind):
    step, times = random_step(np.random.default_rng(1), kind), np.linspace(-1, 3, 41)
    product = step.matrices(times) @ step.inverse().matrices(times)
    assert np.abs(product - IDENTITY).max() < 1e-9


def test_the_inverse_of_a_changing_scale_claims_no_bound():
    step = random_step(np.random.default_rng(0), "scale").inverse()
    track = Track(np.ones((1, 3)), Pose.of([step]), Span(0.0, 2.0))
    assert np.isinf(track.rates.speed).all()
    assert track.chord_error_over(0.0, 2.0) == np.inf


def test_parts_that_move_together_stand_still_under_a_float32_rotation():
    rng = np.random.default_rng(0)
    rounded = rotations.from_vectors(rng.normal(size=3)).astype(np.float32)
    shared = (random_step(rng, "spin"), Fixed(embedded(rounded.astype(np.float64))))
    assert not any(pose.moves for pose in relative_poses(Chain(shared), Chain(shared)))


def test_a_wheel_is_bounded_by_its_true_speed():
    angles = np.array([0, 4 * np.pi])
    wheel = Pose.of([Slerp.about(2, np.array([0.0, 2.0]), angles, angles)])
    rates = Track(np.array([[0.5, 0, 7]]), wheel, Span(0.0, 2.0)).rates
    assert rates.speed == pytest.approx([np.pi])
    assert rates.acceleration == pytest.approx([2 * np.pi**2])


def test_schedules_combine():
    early = Schedule.of(np.array([0.0, 2.0]), [True, False])
    late = Schedule.of(np.array([0.0, 1.0]), [False, True])
    both = early & late
    assert [both.at(time) for time in (0.5, 1, 1.5, 2)] == [False, True, True, False]
    assert both.ever(Span(0.0, 1.0))
    assert not both.ever(Span(0.0, 1.0, open=True))
    assert (early & ALWAYS, early & NEVER) == (early, NEVER)
