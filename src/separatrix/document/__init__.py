"""A result as blocks, and their renderers for the terminal, the page and the notebook."""
