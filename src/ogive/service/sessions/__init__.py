"""Running stored sessions, and reporting on them."""
