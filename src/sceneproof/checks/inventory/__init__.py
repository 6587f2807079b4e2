"""A scene against the lists of what it should hold."""

from sceneproof.checks.inventory.equipment import InventoryCheck

__all__ = ["CHECKS", "InventoryCheck"]
CHECKS = (InventoryCheck,)
