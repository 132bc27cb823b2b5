"""A table as the solvers see it: its resolution, its reduction, its cones, and shared numerics."""
