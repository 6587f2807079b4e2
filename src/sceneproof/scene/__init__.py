"""A USD stage as a read-only scene.

Start at `scene.Scene`. Its `layout` lists every drawn part with a shape and a pose, `selection`
picks subjects from it, and `kinematics` reads its rigid bodies and joints.
"""
