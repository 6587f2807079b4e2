"""The materials and textures of subjects."""

from sceneproof.checks.look.material import MaterialCheck, TextureCheck

CHECKS = (MaterialCheck, TextureCheck)
