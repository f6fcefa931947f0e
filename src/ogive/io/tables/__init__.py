"""Tables from any container: CSV, workbooks, JSON Lines, Parquet and frames."""
