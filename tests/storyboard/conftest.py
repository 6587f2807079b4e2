import pytest
from builder.conftest import world  # noqa: F401 - a fixture.

from sceneproof.builder.observe import step_image
from sceneproof.storyboard import drawing


@pytest.fixture(autouse=True)
def small_pictures(monkeypatch):
    """These tests take many steps, and drawing is most of a step's cost."""
    monkeypatch.setattr(drawing, "SIZE", (320, 180))
    monkeypatch.setattr(step_image, "_panes", lambda *_: [((0, 48), (400, 300))])
