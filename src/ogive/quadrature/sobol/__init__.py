"""Importance sampling, for any posterior."""
