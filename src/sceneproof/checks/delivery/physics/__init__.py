"""The delivery rules for physics. They need no engine."""
