"""`evaluate`: a model measured on labelled rows that it has not seen."""
