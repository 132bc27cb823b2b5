"""A file to a frame, and CSV out.

`formats` chooses a reader, which returns raw `Cells`. `columns` gives each column a type, and `frames` makes
the frame. All that is particular to files ends here: it comes out as types, notes and a `Provenance`.
"""
