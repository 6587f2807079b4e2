"""The 3D view: a scene packed for the page, and the scripts that show it."""
