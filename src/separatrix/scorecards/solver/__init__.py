"""The points card with the fewest errors: a few yes/no conditions, small whole points and a threshold."""
