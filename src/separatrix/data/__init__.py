"""From the caller's table to the reduced problem that solvers and the checker work on."""
