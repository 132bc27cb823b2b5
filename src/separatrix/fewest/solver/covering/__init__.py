"""Lower bounds by packing sets of rows that no hyperplane gets all right."""
