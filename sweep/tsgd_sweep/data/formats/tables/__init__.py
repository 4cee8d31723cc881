"""Tables from CSV, Excel and Parquet files.

`reading.table_of` gives named, typed columns. `features` makes a data set of them.
"""
