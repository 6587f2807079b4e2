"""Queries on triangle meshes and their motion. Float64 metres, row-vector matrices, and no USD.

A `TriMesh` is posed as a `Piece`, and the pieces of one thing make a `Body`, which is what the
queries take. `motion` gives transforms with bounds between their keys, `search` proves limits
over time, and `kernels` holds the compiled inner loops.
"""
