import gc
import os
import re
from dataclasses import replace
from pathlib import Path

# Before NumPy loads. The tests already fill every core, so BLAS's threads would only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest

from sceneproof.builder.observe import staged_scene, step_image
from sceneproof.render.renderer import Frame, render

_COARSENESS = 3


def _coarsely(snapshot, camera, **options):
    width, height = camera.size
    small = replace(camera, size=(-(-width // _COARSENESS), -(-height // _COARSENESS)))
    frame = render(snapshot, small, quality="draft", **options)
    buffers = frame.color, frame.ids, frame.depth, frame.solid_ids
    blown_up = (each.repeat(_COARSENESS, 0).repeat(_COARSENESS, 1) for each in buffers)
    return Frame(snapshot, camera, *(each[:height, :width].copy() for each in blown_up))


@pytest.fixture(scope="module", autouse=True)
def coarse_steps(request):
    """Tracing its image is most of what a world's step costs, so it is traced with few rays,
    unless the module sets `FULL_PICTURES`.
    """
    with pytest.MonkeyPatch.context() as patch:
        if not getattr(request.module, "FULL_PICTURES", False):
            patch.setattr(staged_scene, "render", _coarsely)
            patch.setattr(step_image, "render", _coarsely)
        yield


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    lines = (Path(__file__).parent / "slow.txt").read_text(encoding="utf-8").splitlines()
    slow = re.compile("|".join(line for line in lines if not line.startswith("#")))
    for item in items:
        if slow.search(item.nodeid):
            item.add_marker("slow")


def pytest_collection_finish():
    """Thousands of collected tests make every pass of the garbage collector slow."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
