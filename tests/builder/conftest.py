import pytest
from builder.driving import action, crate, send, start


@pytest.fixture
def world(tmp_path):
    return start(tmp_path)


@pytest.fixture
def stocked(world):
    """A crate, placed at the centre, after two steps."""
    send(world, crate())
    send(world, action("Place", "crate", [0, 0, 0.15]))
    return world
