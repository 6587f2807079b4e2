"""Every tolerance of the kernel. Lengths are metres unless they are called a share."""

WELD_SHARE = 1e-6
"""Points nearer than this share of a mesh's size are one point."""

FLOAT32_SHARE = 2.4e-7
"""Two steps of float32 rounding, as a share of a coordinate's magnitude."""

FLAT_SHARE = 1e-7
"""A shell thinner on average than this share of its size encloses nothing."""

FOLD_COSINE = 0.999
"""Faces that leave an edge in directions this alike are folded onto each other."""

NEGLIGIBLE_SHARE = 1e-12
"""What float64 rounding can leave of a quantity that should be zero, as a share of its terms."""
