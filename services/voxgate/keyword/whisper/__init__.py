"""Whisper, used to score a known text rather than to transcribe."""
