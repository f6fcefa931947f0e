"""What studies found: statistics, comparisons, tables, plots and HTML pages."""
