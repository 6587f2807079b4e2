"""The parts language: JSON in, closed meshes out."""
