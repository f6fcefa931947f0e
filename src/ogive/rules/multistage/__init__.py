"""Multistage tests: panels of modules, and routing between them."""
