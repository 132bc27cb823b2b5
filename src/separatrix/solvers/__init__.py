"""The algorithms. They take a reduced problem or plain arrays, and print nothing."""
