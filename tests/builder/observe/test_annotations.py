from itertools import combinations

import numpy as np
import pytest
from builder.observe.stages import BoxStage

from sceneproof.builder.observe import annotations


def labels_of(boxes, monkeypatch):
    """For each viewport, the rectangle of each object's label."""
    real, viewports = annotations.name_objects, []
    monkeypatch.setattr(
        annotations, "name_objects", lambda *it: (real(*it), viewports.extend(it[1]))
    )
    boxes.draw()
    return [viewport.canvas.placer.named for viewport in viewports]


@pytest.mark.parametrize("seed", range(2))
def test_thirty_objects_are_all_named_and_no_name_covers_another(tmp_path, monkeypatch, seed):
    boxes, random = BoxStage(tmp_path), np.random.default_rng(seed)
    for number, (x, y) in enumerate(np.ndindex(6, 5)):
        size = random.uniform(0.15, 0.5, 3)
        name = f"{('chair', 'watering_can', 'x' * 50)[number % 3]}_copy_{number}"
        boxes.add(name, size, (0.7 * x, 0.7 * y, size[2] / 2), yaw=37 * number)
    boxes.add("new", (1, 1, 1), placed=False)
    labels = labels_of(boxes, monkeypatch)
    assert {name for each in labels for name in each} == boxes.objects.keys() - {"new"}
    for each, width in zip(labels, (740, 536), strict=True):
        places = np.array([*each.values()])
        assert places.min() >= 0 and (places[:, 2:] <= (width, 556)).all()
        assert not any(
            (a[:2] < b[2:]).all() and (b[:2] < a[2:]).all() for a, b in combinations(places, 2)
        )


def test_a_pile_of_copies_has_one_label(tmp_path, monkeypatch):
    boxes = BoxStage(tmp_path)
    for number, x in enumerate([0, 0.11, 0.22, 0.33, 0.44, 0.55, 2]):
        boxes.add(f"can_copy_{number}", (0.1, 0.1, 0.1), (x, 0, 0.05))
    named = {name for each in labels_of(boxes, monkeypatch) for name in each}
    assert len(named) == 2
    assert "can_copy_6" in named
