"""Content blueprints, held by shadow tests."""
