"""The verdict for the families beside the binomial, and its account in each one's own terms."""
