"""Item selection: the criteria, and the search for the best item."""
