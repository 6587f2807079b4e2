"""Curves and points as solids: their segments, their exact boxes and their meshes."""
