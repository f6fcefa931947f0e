"""Checks of a calibration against the answers."""
