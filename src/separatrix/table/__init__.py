"""From the caller's table to the reduced problem that solvers and the checker work on.

`reading` is the way in for all that a caller may pass, and says how its parts fit together.
"""
