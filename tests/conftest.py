from dataclasses import replace

import pytest

from sceneproof.builder.observe import scenery
from sceneproof.render.exposure import Exposure, expose

_COARSENESS = 3


def _coarsely(tracer, camera, roles, studio):
    width, height = camera.size
    small = replace(camera, size=(-(-width // _COARSENESS), -(-height // _COARSENESS)))
    buffers = expose(tracer, small, roles, studio, "draft")
    blown_up = (each.repeat(_COARSENESS, 0).repeat(_COARSENESS, 1) for each in buffers)
    return Exposure(*(each[:height, :width].copy() for each in blown_up))


@pytest.fixture(scope="module", autouse=True)
def coarse_steps(request):
    """Tracing its image is most of what a world's step costs, so it is traced with few rays,
    unless the module sets `FULL_PICTURES`.
    """
    with pytest.MonkeyPatch.context() as patch:
        if not getattr(request.module, "FULL_PICTURES", False):
            patch.setattr(scenery, "expose", _coarsely)
        yield
