"""Findings in words and tables, which the terminal, notebooks and HTML reports all show."""
