"""Where the agent's camera stands."""

VIEWS: dict[str, tuple[float, float]] = {
    "front": (0, 12),
    "back": (180, 12),
    "left": (-90, 12),
    "right": (90, 12),
    "top": (0, 90),
    "iso": (30, 32),
    "front_left": (-45, 32),
    "front_right": (45, 32),
    "back_left": (-135, 32),
    "back_right": (135, 32),
}
"""Azimuth and elevation."""
