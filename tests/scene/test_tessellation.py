"""Triangles are shared only between meshes of one shape."""

import numpy as np

from sceneproof.geometry.mesh import box_mesh
from sceneproof.scene.shapes import PolygonMesh, Polygons
from sceneproof.scene.tessellation import tessellation


def test_a_mesh_that_deformed_into_a_shape_does_not_lend_it_the_triangles_of_its_rest():
    cube = box_mesh(np.array([[0, 0, 0], [1, 1, 1]]))
    faces, mirrored = Polygons(np.full(12, 3), cube.triangles.ravel()), cube.points * (-1, 1, 1)
    deformed = PolygonMesh(faces, mirrored, rest=PolygonMesh(faces, cube.points))
    tessellation(deformed, np.inf)
    assert tessellation(PolygonMesh(faces, mirrored * 2), np.inf)[0].volume < 0
