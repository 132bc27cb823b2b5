"""The fewest errors of any rule on at most k columns: each subset is asked whether it beats the best so far."""
