"""Every tolerance of the kernel. Lengths are metres unless they are called a share."""

WELD_SHARE = 1e-6
"""Points nearer than this share of a mesh's size are one point."""

FLOAT32_SHARE = 2.4e-7
"""Two steps of float32 rounding, as a share of a coordinate's magnitude."""

FLAT_SHARE = 1e-7
"""A shell thinner on average than this share of its size encloses nothing."""

FOLD_COSINE = 0.999
"""Faces that leave an edge in directions this alike are folded onto each other."""

BACK_TO_BACK_ANGLE = 1e-4
"""Faces that leave an edge within this many radians of each other coincide."""

NEGLIGIBLE_SHARE = 1e-12
"""What float64 rounding can leave of a quantity that should be zero, as a share of its terms."""

TOUCH = 1e-9
"""Surfaces this near are touching."""

SLACK = 1e-6
"""Added to every contact tolerance, so that exact contact survives rounding."""

STALL_SHARE = 1e-3
"""A step of GJK that loses less than this share of the distance may only be rounding."""

SLIVER_SINE = 1e-10
"""A triangle or a pair of edges with an angle this small has no normal worth trusting."""

PARALLEL_COSINE = 1 - 1e-12
"""Unit directions this alike are one direction."""

LEDGE = 1e-3
"""Plans that overlap by less than this give no support."""

UPRIGHT_SINE = 1e-6
"""A face this near to vertical is a wall: it faces neither up nor down."""

STEP = 0.01
"""What a traveller rolls over: paint, a rug, a lip between two tiles."""

SEAM = 0.003
"""Floor tiles this near to each other abut."""

ON_FLOOR = 0.25
"""How far above or below the floor the end of a passage may be given."""

STEEPEST_FLOOR_COSINE = 0.7
"""A face steeper than about 45 degrees is not floor."""

NARROWEST_PASSAGE = 0.01
"""Anything narrower is blocked."""

FIT_SHARE = 1e-6
"""A fit has settled when its misses change by less than this share of the largest."""

SAME_FACE_COSINE = 0.9999
"""Normals this alike are not worth trying separately as ways out of an overlap."""

LIKE_SHARE = 0.03
"""Variances or radii that differ by less than this share may be equal but for a remesh."""
