"""The commands as Python functions, and how their results show themselves.

Each result extends the record of a lower layer, which so knows nothing of plots. The modules that draw, and pandas, are
imported only when a result is asked to show something.
"""
