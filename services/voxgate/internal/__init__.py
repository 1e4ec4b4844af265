"""The workers' API."""
