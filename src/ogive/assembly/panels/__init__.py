"""Assembling multistage panels and parallel forms as one integer program."""
