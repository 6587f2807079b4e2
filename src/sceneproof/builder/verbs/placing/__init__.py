"""The verbs in which code does the arithmetic."""

from sceneproof.builder.verbs.base import Action

VERBS: tuple[type[Action], ...] = ()
