"""The factor-analytic view of a fit: loadings, their rotation, and what they say of the scale."""
