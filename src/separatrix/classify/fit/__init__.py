"""The views of a `Fit`."""
