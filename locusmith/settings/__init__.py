"""User-facing settings, each declared once with its default and help text.

A field's name is also its command-line flag, its key in studies.yaml and its keyword of `run()`.
`GROUPS` in each module maps the settings classes of a run to their headings in --help.
"""
