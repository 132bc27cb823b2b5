"""One likelihood to a file."""
