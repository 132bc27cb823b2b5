"""`check_separation`, its result, and the sentences that explain it."""
