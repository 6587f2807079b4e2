"""Arrays in, numbers out: float64 metres, row-vector matrices, and nothing of USD."""
