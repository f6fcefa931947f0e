"""The trapezoid rule on a lattice, for two to six traits."""
