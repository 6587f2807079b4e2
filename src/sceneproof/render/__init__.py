"""A scene and a camera to colour, object-id and depth buffers, with labels and axes on top."""
