"""A calibration's inputs."""
