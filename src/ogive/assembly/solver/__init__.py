"""Integer programs in variables that are 0 or 1, and their solution."""
