"""From a file to the arrays that the solvers take.

`formats.read_table` reads any format into a `table.Table` of raw cells. `roles` finds the columns that the
options name, `columns.interpret` says what each holds, `data.coding` or `data.formulas` turns them
into predictors, and `dataset.load_dataset` does all of that for a command's `options.DataOptions`. Every
refusal is an `InputError` that names the command-line option that would help.
"""
