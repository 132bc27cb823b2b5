"""Upper bounds: strategies that look for a hyperplane with few errors."""
