"""What a kernel model has learnt, term by term."""
