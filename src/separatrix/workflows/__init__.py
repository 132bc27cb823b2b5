"""What each command does, from a table to a result. Nothing here prints."""
