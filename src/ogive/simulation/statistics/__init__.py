"""A study's statistics, which merge block by block."""
