"""The views of an `Analysis`."""
