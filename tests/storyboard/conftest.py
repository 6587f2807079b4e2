import pytest
from builder.conftest import world  # noqa: F401 - a fixture.

from sceneproof.builder.observe import painter
from sceneproof.builder.observe.layout import Pane
from sceneproof.storyboard import framing


@pytest.fixture(autouse=True)
def small_pictures(monkeypatch):
    """These tests take many steps, and drawing is most of a step's cost."""
    monkeypatch.setattr(framing, "SIZE", (320, 180))
    monkeypatch.setattr(painter, "panes_for", lambda *arguments: [Pane((0, 48), (400, 300))])
