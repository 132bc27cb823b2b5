"""Lower bounds on n_co as sums over disjoint blocks of rows."""
