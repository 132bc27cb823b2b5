"""The strict checker: a plain twin of the fast one, in exact arithmetic, from the caller's own table.

It shares the file format with the rest of the package, and nothing else. Every inequality is between integers
or fractions. Floating point only finds hints, and a bad hint can only make a true proof fail.

Read `table`, then `claims`, then the module for each kind of proof.
docs/internals/proofs.md has the definitions.
"""
