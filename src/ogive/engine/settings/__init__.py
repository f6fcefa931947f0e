"""The tables of a design that belong to no rule."""
