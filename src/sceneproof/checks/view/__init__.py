"""Checks of what is seen. They import the renderer only when they run, since it is slow to load."""

from sceneproof.checks.view.legible import Legible
from sceneproof.checks.view.mapping import TextureFit
from sceneproof.checks.view.visible import Visible

CHECKS = (Visible, Legible, TextureFit)
