"""Tables from CSV, Excel and Parquet files.

`reading.read_table` gives named, typed columns. `features` makes a data set of them.
"""
