"""Results for people to read: text, data frames, plots and HTML pages."""
