"""The fewest errors of any linear rule, and its kin: n_overlap, depth, short rules and `analyze`."""
