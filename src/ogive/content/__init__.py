"""Questions: their wording, their keys, and the marking of answers."""
