"""What a pilot teaches about predicting accuracy: a factor model, and how far off it is."""
