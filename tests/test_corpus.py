"""Real scenes from usd-wg/assets. They lie beside the repository, and are not part of it."""

import csv
import io
import json

import numpy as np
import pytest
from rich.console import Console
from support import CORPUS

import sceneproof
from sceneproof.acceptance.opening import load_scene
from sceneproof.geometry.boxes import union
from sceneproof.inspection.inspect import inspect_scene
from sceneproof.inspection.terminal import print_inspection
from sceneproof.scene.placement import cage_boxes_of
from sceneproof.scene.shapes import Surface

TABLE = CORPUS / "corpus.tsv"
LINES = TABLE.read_text(encoding="utf-8").splitlines() if TABLE.is_file() else []
SCENES = list(csv.DictReader((line for line in LINES if line[:1] != "#"), delimiter="\t"))

# How many subjects each rule finds at fault. Every other delivery rule must find none.
FAULTS = {
    "DrawModes.usd": {"stage": 1, "openusd": 1},
    "ExternalReferenceBadTargetTest.usda": {"bindings": 1},
    "RoughnessTest.usdz": {"openusd": 7, "materials": 2},
    "all_files.usda": {"surfaces": 24},
    "TextureTransformTest.usd": {"openusd": 9},
    "scaled_extent.usda": {"extents": 2, "surfaces": 2},
    "inverse_extent.usda": {"extents": 1, "surfaces": 1},
    "pointsTypes.usda": {"meshes": 8, "surfaces": 8, "openusd": 14},
}

pytestmark = [
    pytest.mark.skipif(not SCENES, reason="the corpus is absent"),
    pytest.mark.parametrize("scene", SCENES, ids=lambda scene: scene["root"].rpartition("/")[2]),
]


def test_the_delivery_rules_find_the_known_faults_alone(scene):
    result = sceneproof.check(scene["root"], bundle_root=CORPUS)
    assert result.verdict in ("UNSCOPED", "REJECT"), result.error
    assert not [row.id for row in result.requirements if row.status == "ERROR"]
    found = {
        row.id.removeprefix("delivery."): row.subjects.failed
        for row in result.requirements
        if row.id.startswith("delivery.") and row.status not in ("PASS", "NO_SUBJECTS")
    }
    assert found == FAULTS.get(scene["root"].rpartition("/")[2], {})


def test_inspect_agrees_with_the_table(scene):
    seen, text = inspect_scene(CORPUS / scene["root"], CORPUS), io.StringIO()
    print_inspection(seen, Console(file=text, width=120))
    assert len(text.getvalue().splitlines()) < 180
    found = json.loads(seen.model_dump_json())
    assert found["gprims"] == int(scene["gprims"])
    if scene["bounds_min_m"]:
        bounds = np.array([scene[key].split() for key in ("bounds_min_m", "bounds_max_m")], float)
        # The table gives the bounds of cages, which hold their limit surfaces.
        loaded = load_scene(CORPUS / scene["root"], CORPUS)
        parts = [part for part in loaded.visible_parts if isinstance(part.shape, Surface)]
        assert union(cage_boxes_of(parts, 0.0)) == pytest.approx(bounds, rel=1e-6, abs=1e-6)
        is_rounded = any(part.shape.cage is not part.shape for part in parts)
        inset = (np.array(found["bounds"]) - bounds) * [[1], [-1]]
        rounding = 1e-6 * max(np.abs(bounds).max(), 1)
        assert inset.min() >= -rounding
        assert inset.max() <= (np.ptp(bounds, axis=0).max() / 5 if is_rounded else rounding)
