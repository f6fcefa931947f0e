"""What every layer stands on: errors, settings, random draws, compiled code and workers."""
