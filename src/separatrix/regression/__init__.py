"""`regress` and its result. What differs between kinds of outcome is in `family.py`."""
