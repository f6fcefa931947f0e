"""The results of language models, as evaluation harnesses log them."""
