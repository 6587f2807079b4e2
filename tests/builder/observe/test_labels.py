from itertools import combinations

import numpy as np
import pytest
from builder.observe.blocks import Blocks

from sceneproof.builder.observe import painter
from sceneproof.builder.observe.overlays import annotate


@pytest.mark.parametrize("seed", range(2))
def test_thirty_objects_are_all_named_and_no_name_covers_another(tmp_path, monkeypatch, seed):
    blocks, random, made = Blocks(tmp_path), np.random.default_rng(seed), []
    for number, (x, y) in enumerate(np.ndindex(6, 5)):
        size = random.uniform(0.15, 0.5, 3)
        name = f"{('chair', 'watering_can', 'x' * 50)[number % 3]}_copy_{number}"
        blocks.add(name, size, (0.7 * x, 0.7 * y, size[2] / 2), rotation=(0, 0, 37 * number))
    blocks.add("new", (1, 1, 1), placed=False)
    monkeypatch.setattr(painter, "annotate", lambda *given: made.extend(annotate(*given)))
    painter.Painter(blocks.library).draw(blocks.state(), "123", ())
    assert {name for labels in made for name in labels.boxes} == blocks.items.keys() - {"new"}
    for labels, width in zip(made, (740, 536), strict=True):
        boxes = np.array([*labels.boxes.values()])
        assert boxes.min() >= 0 and (boxes[:, 2:] <= (width, 556)).all()
        assert not any(
            (a[:2] < b[2:]).all() and (b[:2] < a[2:]).all() for a, b in combinations(boxes, 2)
        )


def test_a_pile_of_copies_has_one_label(tmp_path, monkeypatch):
    blocks, made = Blocks(tmp_path), []
    for number, x in enumerate([0, 0.11, 0.22, 0.33, 0.44, 0.55, 2]):
        blocks.add(f"can_copy_{number}", (0.1, 0.1, 0.1), (x, 0, 0.05))
    state = blocks.state()
    items = {name: it.model_copy(update={"kind": "can"}) for name, it in state.items.items()}
    monkeypatch.setattr(painter, "annotate", lambda *given: made.extend(annotate(*given)))
    painter.Painter(blocks.library).draw(state.model_copy(update={"items": items}), "123", ())
    named = {name for labels in made for name in labels.boxes}
    assert len(named) == 2
    assert "can_copy_6" in named
