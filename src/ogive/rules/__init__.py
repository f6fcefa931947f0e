"""The rules of a test: which item comes next, and when to stop."""
