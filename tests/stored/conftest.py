from dataclasses import replace

import pytest

from sceneproof.checks.base import Check
from sceneproof.checks.registry import RULES


@pytest.fixture
def first_versions(monkeypatch):
    """Checks and rules at format 1's versions. Nothing but a new version may change a hash."""
    monkeypatch.setattr(Check, "version", 1)
    for name, rule in RULES.items():
        monkeypatch.setitem(RULES, name, replace(rule, version=1))
