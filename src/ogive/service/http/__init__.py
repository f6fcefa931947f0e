"""The HTTP application: routes, middleware and the bodies of requests."""
