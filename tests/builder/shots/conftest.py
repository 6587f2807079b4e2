import pytest

from sceneproof.builder.picture import painter
from sceneproof.builder.picture.layout import Pane
from sceneproof.builder.shots import framing


@pytest.fixture(autouse=True)
def small_pictures(monkeypatch):
    """These tests take many steps, and drawing is most of a step's cost."""
    monkeypatch.setattr(framing, "SIZE", (320, 180))
    monkeypatch.setattr(painter, "panes_for", lambda *arguments: [Pane((0, 48), (400, 300))])
