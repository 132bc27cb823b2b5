"""A frame, a formula or a statsmodels model to one `Data`. `reading.read_data` is the way in."""
