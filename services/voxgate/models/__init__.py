"""Fetching, verifying, converting and loading models."""
