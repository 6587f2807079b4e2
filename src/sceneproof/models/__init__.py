"""The one door to a model. Nothing else in Sceneproof talks to one."""
