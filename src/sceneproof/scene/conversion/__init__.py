"""glTF, OBJ and STL deliveries as USD layers, made in memory."""

SUFFIXES = (".gltf", ".glb", ".obj", ".stl")
