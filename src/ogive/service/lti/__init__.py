"""LTI 1.3: launches from learning platforms, and the grades that go back to them."""
