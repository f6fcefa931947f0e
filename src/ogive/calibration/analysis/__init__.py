"""The statistics of a technical report: item and model fit, dimensionality and DIF."""
