"""Linear programmes, linear systems and Newton steps, for every solver."""
