"""What each command does. A workflow takes a table and options, returns a result, and prints nothing.

The workflows are `analyze`, `compare`, `fit`, `predict` and `verify`. The other modules are their parts.
"""
