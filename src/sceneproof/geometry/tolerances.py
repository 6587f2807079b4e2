"""Every tolerance of geometry and motion, with its unit and its reason.

Values are metres unless the name or the docstring says otherwise. A *share* is a fraction of
another quantity. Changing a value that a kernel uses recompiles the kernels.
"""

# Floating-point rounding

SLACK = 1e-6
"""Added to every limit, in that limit's unit, so that an exact fit survives rounding."""
ROUNDOFF = 1e-9
"""Computed values this near differ only by float64 rounding. In their own unit, or as a share."""
NEGLIGIBLE_SHARE = 1e-12
"""What float64 rounding can leave of a quantity that should be zero, as a share of its terms."""
FLOAT64_SHARE = 1e-15
"""A few steps of float64 rounding, as a share of a coordinate's magnitude."""
FLOAT32_SHARE = 2.4e-7
"""Two steps of float32 rounding, as a share of a coordinate's magnitude."""
MATRIX_ROUNDING = 1e-6
"""A float32 matrix or quaternion this near to affine, orthogonal or unit length is exactly so."""
TINY = 1e-300
"""The least divisor, so that a zero length gives a zero and no NaN."""
FAR = 1e9
"""Stands in for an infinite length where arithmetic on it must stay finite."""
SINGULAR_CONDITION = 1e12
"""A matrix with a larger condition number is scaled to nothing along some axis."""
COLLAPSED_SCALE = 1e-13
"""A matrix that scales two directions by less than this has no orientation."""

# Meshes

WELD_SHARE = 1e-6
"""Points nearer than this share of a mesh's size are one point."""
COARSEST_WELD_SHARE = 1e-4
"""Of a mesh's size: the widest gap that rounding excuses, or that a seam between meshes has."""
FLAT_HOLE_SHARE = 0.01
"""A hole is flat if its rim keeps to a plane within this share of its radius."""
FLAT_SHARE = 1e-7
"""A shell or triangle thinner than this share of its size has no volume or area in float32."""
THIN_SHARE = 1e-4
"""A mesh thinner than this share of its size may be a sheet, so it is never rescaled for reuse."""
CROSSING_SHARE = 1e-5
"""Of a face's squared radius: the area by which two edges must straddle each other to cross."""
COPLANAR = 2e-5
"""Points this near to a face's plane lie in it: float32 rounding some tens of metres out."""
FOLD_COSINE = 0.999
"""Faces that leave an edge in directions this alike are folded onto each other."""
BACK_TO_BACK_ANGLE = 1e-4
"""Faces that leave an edge within this many radians of each other coincide."""
SLIVER_SINE = 1e-10
"""A triangle or a pair of edges with an angle this small has no normal worth trusting."""
PARALLEL_COSINE = 1 - 1e-12
"""Unit directions this alike are one direction."""
EDGE_ON = 1e-3
"""The sine under which a direction lies in a face's plane, or along its normal."""
NO_UV_AREA = 1e-12
"""In UV space: a triangle with less area shows only a line or a point of its texture."""

# Tessellation of curved shapes

FINEST_TESSELLATION, COARSEST_TESSELLATION = 2e-5, 2e-4
"""The range of a pair query's tessellation error, which is otherwise a tenth of its tolerance."""
TESSELLATION_SHARE = 2e-4
"""The tessellation error as a share of a shape's size, for work that has no tolerance in metres."""
FINEST_COMPARISON = 1e-5
"""Two versions of a shape are compared no finer than this, whatever the tolerance."""

# Contact

TOUCH = 1e-9
"""Surfaces this near are touching."""
CONTACT_DEPTH, CONTACT_DEPTH_SHARE = 1e-3, 0.002
"""Where no tolerance is stated, things rest in contact if they are no deeper in each other than
the first, or than the second as a share of the smaller one's diagonal."""
SUPPORT_GAP = 0.01
"""Where no tolerance is stated, things this near hold each other up, so neither floats."""
RESTING_GAP = 0.003
"""A thing this near above another rests on it, and is carried when that one moves."""
START_CLEARANCE = 1e-5
"""A trial pose starts this far clear of a surface, so that rounding cannot put it inside."""
SAME_FACE_COSINE = 0.9999
"""Normals this alike are not worth trying separately as ways out of an overlap."""
STALL_SHARE = 1e-3
"""A step of GJK that loses less than this share of the distance may only be rounding."""
LEDGE = 1e-3
"""The narrowest ledge: footprints that overlap by less than this give no support."""
UPRIGHT_SINE = 1e-6
"""A face this near to vertical is a wall: it faces neither up nor down."""

# Passages

STEP_HEIGHT = 0.01
"""The height that a vehicle rolls over: paint, a rug, a lip between two tiles."""
SEAM = 0.003
"""Floor tiles this near to each other abut."""
ON_FLOOR = 0.25
"""How far above or below the floor the end of a passage may be given."""
STEEPEST_FLOOR_COSINE = 0.7
"""A face steeper than about 45 degrees is not floor."""
NARROWEST_PASSAGE = 0.01
"""Anything narrower is blocked."""
WIDTH_ROUNDING = 1e-5
"""What float32 rounding of both its sides may take from a passage's width."""

# Fitting

FIT_SHARE = 1e-6
"""A fit has converged when its residuals change by less than this share of the largest."""
LIKE_SHARE = 0.03
"""Variances or radii that differ by less than this share may be equal but for a remesh."""

# Time, in seconds

INSTANT = 1e-9
"""Times nearer than this are one moment: 80 ms at 25 codes a second must land on code 2."""
SHORTEST_INTERVAL = 100 * INSTANT
"""A search does not split an interval this short, since its halves would be single moments."""
TIME_ROUNDING = 1e-6
"""Results give times to the microsecond, so no quantity is read over a shorter interval."""
FIRST_MOMENT_PRECISION = 2e-6
"""How closely the first moment of an event is bracketed."""
JUST_BEFORE = 1e-5
"""A worst value that is the left limit at a jump is reported this much before the jump."""
EVENT_ROUNDING = 1e-4
"""The time of an event is found from positions, which are stored in float32."""
TIME_SLACK = 5e-4
"""The end of a time range, written to the millisecond, still lies in the range."""

# Motion

SMALLEST_JUMP = 2e-5
"""A position that changes by less at a key is continuous there."""
SPEED_ROUNDING_SHARE = 2e-4
"""Of a speed limit: what float32 points add to a speed that is read from frame to frame."""
ANGLE_ROUNDING = 1e-4
"""Degrees: float32 rounding, summed over many keys."""

# How closely a search finds the worst value, once the verdict is certain

PRECISION_SHARE = 0.002
"""Of the value itself. A search stops at this or at its absolute precision, whichever is more."""
DEFAULT_PRECISION = 5e-5
"""In the unit of the quantity searched."""
DISTANCE_PRECISION = 1e-4
"""Of a distance or depth between bodies, each sample of which costs a geometric query."""
FREE_DEPTH_PRECISION = 2e-4
"""Of the free depth in front of a face, each sample of which costs an overlap test."""
DROP_PRECISION = 5e-4
"""Of the height above a support, whose bound is the costliest to prove."""
STRAIN_PRECISION = 2e-5
"""Of the change in a distance between two points of one thing."""
FINEST_PRECISION = 1e-7
"""No length is refined further, and a value must be this much worse to replace an earlier one."""
