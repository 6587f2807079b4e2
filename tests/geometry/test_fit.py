import numpy as np
import pytest
from geometry.solids import MIRROR, random_move

from sceneproof.geometry.boxes import transform
from sceneproof.geometry.registration import rigid_fit


@pytest.mark.parametrize("spread", [(1, 2, 3), (1, 2, 0), (1, 0, 0), (0, 0, 0)])
def test_a_few_dents_do_not_drag_the_fit(spread):
    rng = np.random.default_rng(0)
    source = rng.normal(size=(40, 3)) * spread
    true = transform(source, random_move(rng, 100))
    dented = true.copy()
    dented[:4] += 0.3
    assert np.allclose(transform(source, rigid_fit(source, dented)), true, atol=1e-6, rtol=0)


def test_never_mirrors():
    source = np.random.default_rng(0).normal(size=(40, 3))
    assert np.linalg.det(rigid_fit(source, transform(source, MIRROR))) == pytest.approx(1)
