"""Delivering tests over HTTP. It needs the extra `server`."""
