"""The views of a regression."""
