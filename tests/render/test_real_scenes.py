"""Every scene of the corpus, which lies beside the repository and is not part of it."""

import csv

import numpy as np
import pytest
from support import CORPUS

from sceneproof.acceptance.opening import load_scene
from sceneproof.render.renderer import Renderer, render
from sceneproof.render.views import view

TABLE = CORPUS / "corpus.tsv"
LINES = TABLE.read_text(encoding="utf-8").splitlines() if TABLE.is_file() else []
SCENES = list(csv.DictReader((line for line in LINES if line[:1] != "#"), delimiter="\t"))

pytestmark = pytest.mark.skipif(not SCENES, reason="the corpus is absent")


@pytest.mark.parametrize("scene", SCENES, ids=lambda scene: scene["root"].rpartition("/")[2])
def test_draws_all_of_it_in_frame_and_reads_every_material(scene):
    snapshot = Renderer(load_scene(CORPUS / scene["root"], CORPUS)).at(0.0)
    broken = 8 if scene["root"].endswith("pointsTypes.usda") else 0
    assert len(snapshot.parts) == int(scene["gprims"]) - broken
    assert not [each.what for bound in snapshot.materials.bindings for each in bound.fallbacks]
    drawn = render(snapshot, view(snapshot, size=(160, 120)), quality="draft").ids >= 0
    assert drawn[1:-1, 1:-1].sum() == drawn.sum()
    rows, columns = np.nonzero(drawn)
    assert max(np.ptp(rows) / 120, np.ptp(columns) / 160) > 0.7
