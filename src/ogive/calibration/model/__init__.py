"""What is to be estimated, and from which answers."""
