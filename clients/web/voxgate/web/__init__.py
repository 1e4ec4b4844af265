"""The local page and its backend."""
