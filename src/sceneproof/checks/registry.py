"""Every built-in check and rule, by name."""

from sceneproof.checks import (
    attributes,
    baseline,
    delivery,
    inventory,
    look,
    motion,
    physics,
    outside,
    shape,
    space,
    stage,
    states,
    suspects,
    view,
)
from sceneproof.checks.base import Check
from sceneproof.checks.rule import Rule

_ALL: tuple[type[Check], ...] = (
    *shape.CHECKS,
    *baseline.CHECKS,
    *space.CHECKS,
    *motion.CHECKS,
    *physics.CHECKS,
    *look.CHECKS,
    *view.CHECKS,
    *attributes.CHECKS,
    *states.CHECKS,
    *stage.CHECKS,
    *inventory.CHECKS,
    *outside.CHECKS,
)
CHECKS: dict[str, type[Check]] = {check.kind: check for check in _ALL}
RULES: dict[str, Rule] = {rule.id: rule for rule in (*delivery.RULES, *suspects.RULES)}
