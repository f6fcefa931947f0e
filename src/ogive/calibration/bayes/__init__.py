"""Empirical Bayes: a prior learned from the bank, and items that allow for their own error."""
