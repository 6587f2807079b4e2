"""The client for language and vision models. Nothing else in Sceneproof calls one."""
