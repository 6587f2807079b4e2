"""A scene as rigid bodies in MuJoCo. World frame, metres, kilograms, seconds and radians."""
