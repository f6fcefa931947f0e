"""A design, its one step, and the ways to run it: sessions, simulation and scoring."""
