"""The rules that every delivery must meet, whatever it is for."""

from sceneproof.basics.statuses import Severity
from sceneproof.checks.delivery.bindings import check_bindings
from sceneproof.checks.delivery.colliders import check_colliders
from sceneproof.checks.delivery.content import check_content
from sceneproof.checks.delivery.extents import check_extents
from sceneproof.checks.delivery.files import check_scene_files
from sceneproof.checks.delivery.meshes import check_meshes
from sceneproof.checks.delivery.openusd import check_openusd
from sceneproof.checks.delivery.physics import check_physics
from sceneproof.checks.delivery.stage import check_stage
from sceneproof.checks.delivery.surfaces import check_surfaces
from sceneproof.checks.delivery.units import check_units
from sceneproof.checks.outcome import Rule

RULES: tuple[Rule, ...] = (
    Rule(
        "delivery.files",
        "Every file that the scene needs is in the bundle, whole and portable",
        Severity.REQUIRED,
        check_scene_files,
    ),
    Rule("delivery.content", "The scene has visible geometry", Severity.REQUIRED, check_content),
    Rule(
        "delivery.meshes",
        "Every mesh has finite points, and indices and counts that fit them",
        Severity.REQUIRED,
        check_meshes,
    ),
    Rule(
        "delivery.bindings",
        "Every material binding leads to a material",
        Severity.REQUIRED,
        check_bindings,
    ),
    Rule(
        "delivery.physics",
        "Masses, densities and frictions are valid, and joints join bodies that exist",
        Severity.REQUIRED,
        check_physics,
    ),
    Rule(
        "delivery.stage",
        "The stage states its units, up axis, default prim and, if animated, its clock",
        Severity.ADVISORY,
        check_stage,
    ),
    Rule(
        "delivery.units",
        "Referenced assets have the stage's units and up axis, or are corrected",
        Severity.ADVISORY,
        check_units,
    ),
    Rule(
        "delivery.extents",
        "Stored extents agree with the geometry",
        Severity.ADVISORY,
        check_extents,
    ),
    Rule(
        "delivery.surfaces",
        "Meshes have primvars that fit, no zero-area faces, one winding and a stated subdivision",
        Severity.ADVISORY,
        check_surfaces,
    ),
    Rule(
        "delivery.colliders",
        "Every rigid body has a collider close to what is drawn",
        Severity.ADVISORY,
        check_colliders,
    ),
    Rule(
        "delivery.openusd",
        "OpenUSD's own validators report no error",
        Severity.ADVISORY,
        check_openusd,
        background=True,
    ),
)
