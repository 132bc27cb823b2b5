"""Model formulas, such as `y ~ age + site * log(dose)`.

`parsing` splits one into its sides, and `model` has formulaic evaluate the right side on the caller's rows.
A formula is Python code, so it only ever comes from the caller and never from a file. To code new rows,
`freezing` turns what was learnt into a `fitted.FittedFormula`: plain data that `transforms` can apply.
"""
