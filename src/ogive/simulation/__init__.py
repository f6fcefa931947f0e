"""Running a design on many simulated or recorded examinees."""
