"""The views of a workflow's result, in a folder or a module named after the workflow.

`as_text.lines` is what a command prints, `as_json.record` what --json prints, and `as_html.page` what
--report writes. A report section is a function that returns a `Section`: write it in that workflow's
`as_html`, or in `sections` if reports share it, and list it in the `sections` of `as_html.page`.
"""
