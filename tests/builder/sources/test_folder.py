"""The owner's folder gives the right file or none."""

import pytest
import trimesh

from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.descriptions import matching_files
from sceneproof.builder.assets.sources import Sources
from sceneproof.builder.assets.supply import find_asset

FILES = (
    "chair.glb SM_OfficeChair_02.usd table_lamp.obj soup-can.gltf toy_car.glb barrel_blue.glb "
    "forklift/scene.gltf Shelf/Shelf.usda Shelf/payload.usda Stool_Bar.usdz crate.txt .old/bed.glb"
)


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("a wooden chair", "chair.glb"),
        ("Chairs", "chair.glb"),
        ("a chair, 90 cm tall", "chair.glb"),
        ("a black office chair with wheels", "SM_OfficeChair_02.usd"),
        ("a can of soup", "soup-can.gltf"),
        ("a small table lamp", "table_lamp.obj"),
        ("a barrel", "barrel_blue.glb"),
        ("a yellow forklift", "forklift/scene.gltf"),
        ("shelves for books", "Shelf/Shelf.usda"),
        ("a bar stool", "Stool_Bar.usdz"),
        ("a red barrel", None),
        ("a table", None),
        ("a table with a lamp", None),
        ("a cushion for a chair", None),
        ("a chair cushion", None),
        ("a car", None),
        ("a crate", None),
        ("a bed", None),
        ("…", None),
    ],
)
def test_matching(tmp_path, description, expected):
    for name in FILES.split():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    if expected:
        assert matching_files(description, tmp_path)[0] == tmp_path / expected
    else:
        with pytest.raises(InputError, match="has nothing of that name"):
            matching_files(description, tmp_path)


def test_a_damaged_file_is_told_and_the_next_used(tmp_path):
    (tmp_path / "wooden_crate.glb").write_bytes(b"junk")
    trimesh.creation.box([1, 2, 3]).export(tmp_path / "crate.obj")
    notes = []
    asset = find_asset("a wooden crate", Sources(tmp_path), notes.append)
    assert asset.origin == "library"
    assert "wooden_crate.glb cannot be read" in notes[0]
    assert notes[0].endswith("(1 × 3 × 2 m) is the asset folder's crate.obj.")


def test_a_near_miss_is_named_for_the_agent(tmp_path):
    for name in ("toy_car.glb", "bench.glb"):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match=r'\(it holds "toy car"\). Give `parts`'):
        find_asset("a car", Sources(tmp_path))
