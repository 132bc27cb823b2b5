"""The fewest errors of any rule on at most k columns, by a search of each subset."""
