"""Voiceprints, and scores against them."""
