"""The rules that every delivery must meet, whatever it is for."""

from sceneproof.checks.delivery.animation import check_animation
from sceneproof.checks.delivery.bindings import check_bindings
from sceneproof.checks.delivery.files import check_openusd, check_scene_files
from sceneproof.checks.delivery.instances import check_instances
from sceneproof.checks.delivery.materials import check_materials
from sceneproof.checks.delivery.meshes import check_content, check_extents, check_meshes
from sceneproof.checks.delivery.physics.colliders import check_colliders
from sceneproof.checks.delivery.physics.joints import check_joints
from sceneproof.checks.delivery.physics.masses import check_masses
from sceneproof.checks.delivery.physics.values import check_physics, check_schemas
from sceneproof.checks.delivery.stage import check_stage, check_units
from sceneproof.checks.delivery.surfaces import check_surfaces
from sceneproof.checks.delivery.variants import check_variants

RULES = (
    check_scene_files,
    check_content,
    check_meshes,
    check_bindings,
    check_physics,
    check_stage,
    check_units,
    check_extents,
    check_surfaces,
    check_materials,
    check_instances,
    check_animation,
    check_variants,
    check_colliders,
    check_joints,
    check_masses,
    check_schemas,
    check_openusd,
)
