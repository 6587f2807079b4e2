"""Parts as solids in place, at one moment or through time. World frame and metres."""
