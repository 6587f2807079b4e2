"""Motion as arrays, with bounds that hold between the samples."""
