"""The compiled inner loops of the geometry package. Numba is loaded when the first one runs."""
