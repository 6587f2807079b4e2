"""The values that prims carry."""

from sceneproof.checks.attributes.attribute import Attribute

CHECKS = (Attribute,)
