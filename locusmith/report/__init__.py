"""The HTML report: a single page, rendered in the browser from data files loaded on demand.

The Python modules select and downsample the data. The page's JavaScript and CSS are in assets/.
"""
