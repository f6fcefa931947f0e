"""One trait: the trapezoid rule on a grid that everyone shares."""
