"""Training of the phone head on Whisper's encoder."""
