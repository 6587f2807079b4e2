import numpy as np
import pytest
from geometry.solids import (
    FRAMES,
    MM,
    ball,
    body,
    box,
    channel,
    circle,
    level_sheet,
    lump,
    placed,
    prism,
    random_move,
    shift,
    tube,
    turn,
)

from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.distance import nearest
from sceneproof.geometry.overlap import overlaps
from sceneproof.geometry.support import Deviation, contacts_of
from sceneproof.geometry.sweep import (
    Sweep,
    drop,
    greatest_gap,
    least_gap,
    never_overlaps,
    never_sinks,
)

CUBE = box((0, 0, 0), (1, 1, 1))
BELT = box((-5, -1, -1), (5, 2, 0))
WHEEL = body(prism(circle(0.3, 64), -0.05, 0.05), at=turn(0, 90)).pieces[0]
MOMENTS = np.linspace(0, 1, 41)


def sweep(mesh, start=None, end=None, frame="as built"):
    first = placed(body(mesh, at=start), FRAMES[frame])
    return Sweep(first, first if end is None else body(mesh, at=end @ FRAMES[frame]))


def at(moving, moment):
    ends = zip(moving.start.pieces, moving.end.pieces, strict=True)
    return Body(Piece(a.mesh, a.points + moment * (b.points - a.points)) for a, b in ends)


def stays_supported(a, b, up, error, tolerance):
    deviations = Deviation(error, error, error), Deviation()
    contacts = contacts_of(a, b, up, (-tolerance, tolerance), deviations)
    is_free = never_sinks(a, b, up, error, error, tolerance)
    return is_free and any(len(each.places) for each in contacts)


def greatest(a, b):
    return greatest_gap(a, b, nearest(at(a, 0.5), at(b, 0.5)))


def spinning_wheel(degrees):
    ends = (placed(Body([WHEEL]), turn(1, angle) @ shift(z=0.3)) for angle in (0, degrees))
    return Sweep(*ends), 0.3 * (1 - np.cos(np.radians(degrees / 2)))


@pytest.mark.parametrize("seed", range(25))
def test_bounds_hold_at_every_moment(seed):
    rng = np.random.default_rng(seed)
    starts = [body(lump(rng), CUBE, at=random_move(rng, 2)) for _ in "ab"]
    a, b = (
        Sweep(
            start, placed(start, turn(seed % 3, rng.normal(0, 8)) @ shift(*rng.normal(0, 0.3, 3)))
        )
        for start in starts
    )
    distances = [nearest(at(a, moment), at(b, moment)).distance for moment in MOMENTS]
    assert min(distances) - 0.1 <= least_gap(a, b, np.inf) <= min(distances) + 1e-9
    assert greatest(a, b) >= max(distances) - 1e-9


@pytest.mark.parametrize("frame", FRAMES)
def test_translation_is_exact(frame):
    passing = sweep(CUBE, shift(-9, 1.3, 1.4), shift(9, 1.3, 1.4), frame)
    assert least_gap(passing, sweep(CUBE, frame=frame), 9) == pytest.approx(0.5, abs=1e-8)
    assert least_gap(passing, sweep(CUBE, frame=frame), 0.2) == 0.2
    convoy = [sweep(CUBE, shift(x), shift(x + 50), frame) for x in (0, 1.25)]
    assert least_gap(*convoy, 9) == pytest.approx(0.25, abs=1e-8)
    assert greatest(*convoy) == pytest.approx(0.25, abs=1e-8)


def test_tunnelling_is_seen():
    shot, wall = sweep(ball(0.01), shift(z=-9), shift(z=9)), sweep(level_sheet((-1, -1), (1, 1)))
    assert least_gap(shot, wall, 1) == 0
    assert not never_overlaps(shot, wall, 0, MM)


@pytest.mark.parametrize("frame", FRAMES)
def test_sliding_contact_stays_contact(frame):
    parcel, belt = sweep(CUBE, shift(-4), shift(-1), frame), sweep(BELT, frame=frame)
    assert greatest(parcel, belt) < 1e-8
    assert never_overlaps(parcel, belt, 0, 0)
    assert never_overlaps(parcel, belt, 0.9 * MM, MM)
    assert not never_overlaps(parcel, belt, 1.1 * MM, MM)


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("tolerance", [0, MM])
def test_exact_fits_are_proved_in_one_call(frame, tolerance):
    piston = sweep(prism(circle(0.5, 32), 0, 0.3), None, shift(z=0.7), frame)
    assert never_overlaps(piston, sweep(tube(0.5, 1, 0, 1), frame=frame), 0, tolerance)
    drawer = sweep(CUBE, None, shift(z=0.6), frame)
    assert never_overlaps(drawer, sweep(channel(), frame=frame), 0, tolerance)


def test_a_spinning_wheel_is_proved_in_steps_of_degrees():
    wheel, stray = spinning_wheel(6)
    assert never_overlaps(wheel, sweep(BELT), stray, MM)
    assert stays_supported(wheel, sweep(BELT), 2, stray, 0.01)


def test_enclosure_persists():
    grain, block = sweep(ball(0.1), shift(-3, 0, -0.5), shift(3, 0, -0.5)), sweep(BELT)
    assert greatest(grain, block) == 0
    assert not never_overlaps(grain, block, 0, MM)


def test_a_sheet_that_passes_over_its_duplicate_is_not_proved():
    rug = level_sheet((0, 0), (1, 1))
    assert not never_overlaps(sweep(rug, shift(-0.5), shift(0.5)), sweep(rug), 0, MM)
    assert never_overlaps(sweep(rug, shift(0.2), shift(0.5)), sweep(rug), 0, MM)


def test_a_proof_of_staying_out_is_never_contradicted():
    rng = np.random.default_rng(0)
    slot, proved = sweep(channel()), 0
    for _ in range(60):
        ends = [
            turn(2, rng.normal(0, 0.02)) @ shift(*rng.normal(0, 0.4 * MM, 2), z) for z in (0, 0.5)
        ]
        drawer = sweep(box((0, 0, 0), (0.9995, 0.5, 1)), *ends)
        if never_overlaps(drawer, slot, 0, MM):
            proved += 1
            assert not any(overlaps(at(drawer, moment), slot.start, MM) for moment in MOMENTS[::5])
    assert 15 < proved < 60


def test_a_proof_of_support_is_never_contradicted():
    rng = np.random.default_rng(0)
    ledges = body(box((-2, -1, -1), (0, 2, 0)), box((1.2, -1, -1), (3, 2, 0)))
    proved = 0
    for _ in range(150):
        x = rng.uniform(-2, 2)
        ends = [
            turn(1, rng.normal(0, 0.2)) @ shift(x + rng.normal(0, 0.4), 0, rng.normal(0, 0.005))
            for _ in "ab"
        ]
        parcel = sweep(CUBE, *ends)
        if stays_supported(parcel, Sweep(ledges, ledges), 2, 0, 0.01):
            proved += 1
            heights = [drop(at(parcel, moment), ledges, 2, 0.01).height for moment in MOMENTS[::4]]
            assert np.abs(heights).max() <= 0.01 + 1e-5
    assert 20 < proved < 150


@pytest.mark.parametrize(
    ("z", "held"), [(0, True), (0.009, True), (-0.008, True), (0.011, False), (-0.011, False)]
)
def test_support_has_a_tolerance_both_ways(z, held):
    parcel = sweep(CUBE, shift(-4, 0, z), shift(-2, 0, z))
    assert stays_supported(parcel, sweep(BELT), 2, 0, 0.01) == held


def test_hanging_and_sliding_along_a_wall_are_not_support():
    for y, z in ((0, -2), (2, -0.5)):
        assert not stays_supported(
            sweep(CUBE, shift(0, y, z), shift(1, y, z)), sweep(BELT), 2, 0, 0.01
        )
