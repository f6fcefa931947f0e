"""People's answers, in any layout."""
