"""From a design to a points card: the candidate conditions, the risks, the held-out error and the words."""
