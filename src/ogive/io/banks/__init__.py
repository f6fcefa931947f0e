"""Item banks, in Ogive's layout and other programs'."""
