"""Adaptive evaluation of language models, inside the harnesses that run them."""
