"""Putting a separately calibrated bank on the scale of another, through their common items."""
