import pytest
from scene.reading import read
from support import box

from sceneproof.collision.clashes import object_clashes


def objects(tmp_path, *boxes):
    return [[part] for part in read(tmp_path, "".join(boxes)).layout.parts]


def test_each_clash_comes_once_and_resting_contact_is_none(tmp_path):
    things = objects(
        tmp_path,
        box("Base"),
        box("OnTop", (0, 0, 1), (1, 1, 2)),
        box("Sunk", (0.9, 0.2, 0.2), (2, 0.8, 0.8)),
    )
    (clash,) = object_clashes(things, things)
    assert (clash.subject, clash.target) == (0, 2)
    assert clash.depth == pytest.approx(0.1, abs=1e-6)
    assert clash.overlap.move == pytest.approx([-0.1, 0, 0], abs=1e-6)
    assert not clash.is_duplicate


def test_some_objects_among_all_meet_the_others_but_not_themselves(tmp_path):
    things = objects(tmp_path, box("A"), box("Copy"), box("Far", (5, 0, 0), (6, 1, 1)))
    (clash,) = object_clashes(things[1:], things)
    assert (clash.subject, clash.target, clash.is_duplicate) == (0, 0, True)


@pytest.mark.parametrize(("size", "count"), [(0.5, 1), (10, 0)])
def test_large_objects_may_be_deeper_in_each_other(tmp_path, size, count):
    second = box("B", (size - 0.005, 0, 0), (2 * size, size, size))
    things = objects(tmp_path, box("A", high=(size, size, size)), second)
    assert len(list(object_clashes(things, things))) == count
