"""Bodies, colliders and joints are read as records, without any engine."""

import math

import numpy as np
import pytest
from scene.reading import read
from support import box, group, ops

from sceneproof.scene.kinematics import InvalidPhysics
from sceneproof.scene.mechanism import Mechanism

BODY = 'prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]'
HINGE = """def PhysicsRevoluteJoint "Hinge" {
rel physics:body1 = </World/Door/Leaf>
uniform token physics:axis = "Z"
float physics:lowerLimit = 0
float physics:upperLimit = 90
}
"""


def tree_of(folder, joint):
    sign = box("Sign", more="bool physics:collisionEnabled = false")
    sign = sign.replace("\n{", ' (prepend apiSchemas = ["PhysicsCollisionAPI"])\n{', 1)
    door = group("Door", box("Leaf"), sign, meta=BODY, more=ops(translate=(1, 2, 3)))
    return Mechanism(read(folder, door + box("Wall") + joint))


def test_bodies_colliders_and_a_hinge(tmp_path):
    tree = tree_of(tmp_path, HINGE)
    assert list(tree.bodies) == ["/World/Door"] and tree.body_at("/World/Wall") is None
    colliding = [part.path for part in tree.scene.layout.parts if tree.collides(part.prim)]
    assert colliding == ["/World/Door/Leaf"]
    (joint,) = tree.joint_at.values()
    assert (joint.kind, joint.bodies) == ("hinge", ("", "/World/Door"))
    assert np.allclose((joint.anchor, joint.axis), ((1, 2, 3), (0, 0, 1)))
    assert joint.limits == pytest.approx((0, math.pi / 2))
    assert joint.assumptions == ["a joint to the world holds where its body starts"]


def test_a_joint_to_a_missing_body_is_refused(tmp_path):
    tree = tree_of(tmp_path, HINGE.replace("Door/Leaf", "Gate"))
    with pytest.raises(InvalidPhysics, match="/World/Gate, which is not in the scene"):
        tree.joint_at["/World/Hinge"].require_sound()
