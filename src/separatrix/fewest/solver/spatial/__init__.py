"""Lower bounds by spatial branch and bound over boxes of hyperplanes."""
