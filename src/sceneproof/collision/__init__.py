"""Distance, contact and overlap among a scene's parts, at one moment or through time.

World frame, metres.
"""
