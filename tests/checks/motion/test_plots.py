"""A failure's curve runs through its interval and shows what was measured."""

import numpy as np
import pytest
from checks.motion.movies import TRIANGLE, mesh, shown
from pytest import approx
from scene.reading import read

from sceneproof.checks.attributes import Attribute
from sceneproof.checks.context import Context
from sceneproof.checks.motion import CHECKS
from sceneproof.checks.states import Active

GROWS = {0: TRIANGLE, 1: TRIANGLE * 2, 3: [*TRIANGLE, *TRIANGLE]}


@pytest.mark.parametrize(
    ("kind", "parameters", "peak"),
    [
        ("position", {"center": [0.5, 0.25, 0], "during": [0, 4]}, np.hypot(0.5, 0.25)),
        ("inside", {"box": [[0, 0, 0], [1, 1, 1]]}, 1),
        ("still", {}, 1),
        ("rigid", {}, np.hypot(2, 1)),
        ("speed", {"max": 0.5}, 1),
    ],
)
def test_a_curve_can_be_plotted_across_changes_of_faces(tmp_path, kind, parameters, peak):
    body = mesh(GROWS, more=shown(on=[0], off=[3.5]))
    context = Context(read(tmp_path, body, seconds=4))
    check = next(each for each in CHECKS if each.kind == kind)(select="/World/A", **parameters)
    (seen,) = check.evaluate(context).measurements
    values = [seen.curve.at(time) for time in np.linspace(*seen.curve.interval, 49).tolist()]
    assert max(value for value in values if value is not None) == approx(peak, abs=1e-3)


STATES = """
def Xform "A" {
    double v.timeSamples = {0: 0, 48: 8, 96: 0}
    bool on.timeSamples = {0: 1, 24: 0, 60: 1}
}
"""


@pytest.mark.parametrize(
    ("check", "values"),
    [
        (Attribute(select="/World/A", name="v", max=5), [0, 4, 8, 4, 0]),
        (Active(select="/World/A", name="on", equals=1), [0, 1.5, 1.5, 0, 0]),
    ],
)
def test_a_state_that_goes_wrong_has_a_curve(tmp_path, check, values):
    (seen,) = check.evaluate(Context(read(tmp_path, STATES, seconds=4))).measurements
    assert [seen.curve.at(time) for time in range(5)] == approx(values)
