"""A scene against the lists of what it should hold."""

from sceneproof.checks.inventory.equipment import Inventory

__all__ = ["CHECKS", "Inventory"]
CHECKS = (Inventory,)
