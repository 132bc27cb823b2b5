"""One run that bounds n_co or n_overlap: heuristics from above, and two provers from below."""
