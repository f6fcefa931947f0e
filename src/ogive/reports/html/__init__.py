"""Reports as HTML, for files and notebooks."""
